/**
 * Turns traces into preferences. A pair is two traces of one task. Both are set under one prompt, so that they share a
 * context even where their personas differ. It is each side's in turn: a persona that was shown only its mistakes would
 * learn to do the opposite of whatever it did.
 */

import { isDeepStrictEqual } from 'node:util'
import { Failure, UserError } from '../../base/errors.ts'
import { groupBy } from '../../base/group-by.ts'
import { asStored } from '../../base/secrets.ts'
import type { PreferenceRow } from '../../contracts/index.ts'
import { addRows, checkDatasetName, textOf } from '../../data/import.ts'
import { type Exchange, exchangesOf } from '../../episodes/exchanges.ts'
import type { PairingOptions } from '../../train/options.ts'
import type { Project } from '../names/resolver.ts'
import { readTraces, type Trace } from './stored.ts'

export interface PairRequest extends PairingOptions {
  traces: string
  /** The dataset to make. */
  name: string
  /** Keep as many pairs for each right answer, where there are only a few different ones. */
  balance: boolean
}

export type Paired = {
  name: string
  /** The model that made the traces, unless a baseline did. */
  model?: string
  pairs: number
  /** Pairs kept for each right answer, where they were balanced, and how many that left out. */
  labels?: Record<string, number>
  surplus: number
  /** Traces with no reward, or in which the role was not asked exactly once. */
  unusable: number
}

/** `label` is the right answer, and `said` the label that its own answer opens with. */
type Side = Exchange & { reward: number; task: string; label?: string; said?: string }
type Pair = { chosen: Side; rejected: Side; gap: number; shared: number; apart: number }

export const PAIRING = { minGap: 0.1, maxPairs: 2, balance: true }

const MOST_LABELS = 10

export async function pairTraces(project: Project, request: PairRequest): Promise<Paired> {
  const { workspace } = project
  const { name } = request
  checkDatasetName(workspace, name, 'preference')
  const traces = readTraces(project.workspace, request.traces)
  const whole = traces.flatMap(sideOf)
  const labels = [...new Set(whole.map(({ label }) => label))]
  const hasLabels = labels.length > 1 && labels.length <= MOST_LABELS
  const sides = hasLabels ? whole.map((side) => withLabel(side, labels)) : whole
  const found = groupBy(sides, ({ task }) => task).flatMap((group) => pairsAmong(group, request))
  const isBalanced = request.balance && hasLabels
  const byLabel = isBalanced ? labels.map((label) => found.filter(({ chosen }) => chosen.label === label)) : [found]
  const each = Math.min(...byLabel.map(({ length }) => length))
  if (each === 0) {
    const lacking = found.length > 0 ? ` whose answer is ${labels[byLabel.findIndex(({ length }) => !length)]}` : ''
    throw new Failure(
      `No task${lacking} has traces whose rewards differ by ${request.minGap}. Collect more tasks or more --samples.`,
    )
  }
  const rows = byLabel.flatMap((pairs) => pairs.toSorted(byWorth).slice(0, each).map(rowOf))
  const made = new Set(rows.map((row) => textOf(asStored(row))))
  addRows(workspace, name, rows, (earlier) => {
    for (const row of earlier)
      if (!made.has(textOf(row)))
        throw new UserError(`${name} holds other pairs, and together they would not be balanced. Choose another name.`)
  })
  const [{ policy, episode }] = traces
  const { baselines = {} } = project.plugins.environment(episode.environment)
  return {
    name,
    model: Object.hasOwn(baselines, policy) ? undefined : policy,
    pairs: rows.length,
    labels: isBalanced ? Object.fromEntries(labels.map((label) => [label, each])) : undefined,
    surplus: found.length - rows.length,
    unusable: traces.length - sides.length,
  }
}

function sideOf({ episode, role, reward }: Trace): Side[] {
  const exchanges = exchangesOf(episode, role)
  if (reward === null || exchanges.length !== 1) return []
  return [{ ...exchanges[0], reward, task: episode.task.id, label: episode.task.reference }]
}

function withLabel(side: Side, labels: Side['label'][]): Side {
  const answer = side.completion.at(-1)?.content ?? ''
  const opens = (label?: string) => label && answer.startsWith(label) && /^(\W|$)/.test(answer.slice(label.length))
  return { ...side, said: labels.find(opens) }
}

/** Each trace is rejected at most once. */
function pairsAmong(sides: Side[], { minGap, maxPairs }: PairingOptions): Pair[] {
  const pairs = sides.flatMap((rejected) => {
    const rivals = sides
      .filter(({ completion }) => !isDeepStrictEqual(completion, rejected.completion))
      .map((chosen) => ({ chosen, rejected, gap: chosen.reward - rejected.reward, ...likenessOf(chosen, rejected) }))
    return rivals
      .filter(({ gap }) => gap > 0 && gap >= minGap - 1e-9)
      .sort(byWorth)
      .slice(0, 1)
  })
  return pairs.sort(byWorth).slice(0, maxPairs)
}

/** The widest gap first. After that, the less two traces differ, the plainer it is what made one better. */
function byWorth(a: Pair, b: Pair): number {
  return b.gap - a.gap || a.apart - b.apart || b.shared - a.shared
}

/** In messages. */
function likenessOf(a: Side, b: Side): Pick<Pair, 'shared' | 'apart'> {
  const parting = a.completion.findIndex((message, at) => !isDeepStrictEqual(message, b.completion[at]))
  const alike = parting < 0 ? a.completion.length : parting
  const apart = a.completion.length + b.completion.length - 2 * alike
  return { shared: Number(isDeepStrictEqual(a.prompt, b.prompt)) + alike, apart }
}

function rowOf({ chosen, rejected }: Pair, index: number): PreferenceRow {
  const { prompt, role } = index % 2 ? chosen : rejected
  // Where the label alone made the difference, pushing down the words after it would only teach the model to ramble.
  const isCut = chosen.said === chosen.label && rejected.said !== undefined && rejected.said !== chosen.said
  const side = ({ completion, said }: Side) =>
    isCut && said ? completion.with(-1, { role: 'assistant', content: said, unfinished: true }) : completion
  return { kind: 'preference', role, prompt, chosen: side(chosen), rejected: side(rejected) }
}
