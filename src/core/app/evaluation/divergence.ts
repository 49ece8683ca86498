/** KL divergence from a reference model, estimated on the scored samples, and the frontier of reward against it. */

import { UserError } from '../../base/errors.ts'
import { sum } from '../../base/statistics.ts'
import type { Decoding, Episode, ModelSource } from '../../contracts/index.ts'
import { turnsOf } from '../../contracts/journal.ts'
import { findResult, RunFolder } from '../../store/runs/folder.ts'
import type { Workspace } from '../../store/workspace.ts'
import { modelSource } from '../names/policies.ts'
import type { Project } from '../names/resolver.ts'
import type { Result } from './evaluate.ts'

/**
 * The model that the last run among `policies` started from. There is none for greedy or top-p decoding,
 * whose samples do not come from the distribution that their log-probabilities describe.
 */
export function referenceModelOf(
  workspace: Workspace,
  policies: string[],
  { temperature, topP }: Decoding,
): ModelSource | undefined {
  if (temperature === 0 || topP < 1) return undefined
  const spec = policies.map((policy) => findResult(workspace, policy)?.spec).findLast((each) => each?.model)
  return spec && new RunFolder(workspace, spec.name).startingModel()
}

/** Each episode's log p(policy) - log p(reference), in nats (the k1 estimate), or nothing if the two cannot be compared. */
export async function divergences(
  project: Project,
  reference: ModelSource,
  policy: string,
  episodes: Episode[],
  role: string,
): Promise<(number | undefined)[]> {
  const sampled = episodes.map((episode) =>
    turnsOf(episode, role).flatMap((turn) => (turn.sampled?.tokens.length ? turn.sampled : [])),
  )
  const all = sampled.flat()
  const source = all.length > 0 ? localSource(project, policy) : undefined
  if (source?.base !== reference.base) return []
  if (!source.adapterPath && !reference.adapterPath) return sampled.map(() => 0)

  const { openLanguageModel } = await import('../../models/language-model.ts')
  const { sequenceOf } = await import('../../models/forward/replies.ts')
  // In the precision that the policy played in, which need not be the one that it was trained in.
  const model = await openLanguageModel({ ...reference, precision: undefined })
  const sequences = all.map(sequenceOf)
  const present = sequences.filter((each) => each !== undefined)
  const underReference = await model.logProbs(present, all[0].temperature)
  // The reference is held to the same constraints, so a forced token is certain under both.
  const references = sequences.map((sequence) => (sequence ? sum(underReference.shift() ?? []) : 0))
  return sampled.map((turns) =>
    turns.length > 0 ? sum(turns.map(({ logProbs }) => sum(logProbs) - (references.shift() ?? 0))) : undefined,
  )
}

export function localSource(project: Project, policy: string): ModelSource | undefined {
  try {
    return modelSource(project, policy)
  } catch (error) {
    if (error instanceof UserError) return undefined
    throw error
  }
}

export interface Point {
  policy: string
  /** The run, for a checkpoint written as `run@step`. */
  series: string
  kl: number
  reward: number
  /** No other policy has as much reward for as little KL. */
  optimal: boolean
}

/** The results that have a KL, on the plane of reward against KL. */
export function frontierOf(results: Result[]): Point[] {
  const points = results
    .filter(({ metrics }) => metrics.kl && Number.isFinite(metrics.reward?.mean))
    .map(({ policy, metrics: { kl, reward } }) => ({
      policy,
      series: policy.split('@')[0],
      kl: kl.mean,
      reward: reward.mean,
    }))
  return points.map((point) => {
    const beats = ({ kl, reward }: typeof point) =>
      kl <= point.kl && reward >= point.reward && (kl < point.kl || reward > point.reward)
    return { ...point, optimal: !points.some(beats) }
  })
}
