/** Proposes the trainer that fits the feedback. Each trainer says for itself what it can use. */
import { UserError } from '../../../base/errors.ts'
import { addTo } from '../../../base/group-by.ts'
import { hashOf } from '../../../base/hash.ts'
import type {
  Fit,
  Input,
  ModelSource,
  RatingRow,
  Row,
  RowCounts,
  RowTraits,
  Trainer,
} from '../../../contracts/index.ts'
import { GOOD_SCORE } from '../../../data/example.ts'
import { eachFeedbackRow } from '../../../data/feedback.ts'
import { type Data, dataText, FEEDBACK, partsOf } from '../../../data/names.ts'
import { paced } from '../../../data/pace.ts'
import { questionData } from '../../../data/questions.ts'
import { RowFile } from '../../../data/row-file.ts'
import { pairingOptions } from '../../../train/options.ts'
import { preferencesIn } from '../../../train/pairing.ts'
import { startOf } from '../../names/policies.ts'
import type { Project } from '../../names/resolver.ts'
import type { Workbench } from '../../workbench.ts'
import { openParts, type Part } from './sources.ts'

export interface Proposal extends Required<Omit<Fit, 'why'>> {
  trainer: string
  /** Why, as a sentence. */
  line: string
}

type Subject = { model?: string; data?: Data }

const NO_FEEDBACK = 'There is no feedback to learn from yet. Rate replies, or vote in Review.'

const PAIRING = { minGap: pairingOptions.minGap.parse(undefined), maxPairs: pairingOptions.maxPairs.parse(undefined) }

export async function countData(workbench: Workbench, data: Data = FEEDBACK): Promise<RowCounts> {
  // Opening the feedback as a run does would copy all of it.
  if (String(data) === FEEDBACK) return countRows([eachFeedbackRow(workbench.workspace.feedback)])
  return countRows((await openParts(workbench, data)).map(({ rows }) => rows))
}

async function countRows(sources: (Iterable<Row> | RowFile)[]): Promise<RowCounts> {
  const counts: RowCounts = { pairs: 0, corrections: 0, good: 0, bad: 0, examples: 0, notes: 0 }
  const byPrompt = new Map<string, RatingRow[]>()
  const corrected = new Set<string>()
  function countLone({
    kind,
    score = 1,
    hasReference,
  }: Pick<RowTraits, 'kind' | 'score'> & { hasReference?: boolean }): void {
    if (kind === 'preference') counts.pairs++
    else if (kind !== 'rating') counts.examples += Number(kind === 'completion' || hasReference === true)
    else if (score >= GOOD_SCORE) counts.good++
    else if (score <= 1 - GOOD_SCORE) counts.bad++
  }
  function count(row: Row): void {
    if (row.isHeldOut) return
    if (questionData(row)) counts.questions = (counts.questions ?? 0) + 1
    if ('note' in row && row.note) counts.notes++
    if (row.kind === 'rating') addTo(byPrompt, hashOf(row.prompt), { ...row, prompt: [] })
    else if (row.kind === 'preference' && row.isCorrection) {
      counts.corrections++
      corrected.add(hashOf(row.prompt))
    } else countLone({ kind: row.kind, hasReference: row.kind === 'prompt' && Boolean(row.reference) })
  }
  // A large file is counted from its index, so the pairs that its ratings make go unseen.
  for (const rows of sources) await (rows instanceof RowFile ? paced(rows.traits, countLone) : paced(rows, count))
  await paced(byPrompt, ([prompt, ratings]) => {
    const made = ratings.length > 1 ? preferencesIn(ratings, PAIRING).length : 0
    counts.pairs += made
    // A thumb down beside a correction is the same feedback twice, and the correction says more.
    const lone = corrected.has(prompt) ? ratings.filter(({ score }) => score >= GOOD_SCORE) : ratings
    if (made === 0) for (const { score } of lone) countLone({ kind: 'rating', score })
  })
  return counts
}

/** The trainers that say what they can use, and can teach this model. The best comes first. */
export function proposals(project: Project, counts: RowCounts, { model, data = FEEDBACK }: Subject): Proposal[] {
  const subject = String(partsOf(data)) === FEEDBACK ? 'your feedback' : dataText(data)
  const fitting = project.plugins.trainers.flatMap((trainer) => {
    const start = trainer.fits && startIfAble(project, model ?? project.config.defaultModel, trainer)
    const fit = start && trainer.fits?.(counts, start)
    if (!fit) return []
    const line = fit.count > 0 ? `${trainer.name} fits ${subject}: ${fit.why}.` : NO_FEEDBACK
    return { trainer: trainer.name, count: fit.count, isEnough: fit.count > 0 && fit.isEnough !== false, line }
  })
  // One that still needs more is proposed only if most of the feedback is of its kind.
  const weightOf = ({ count, isEnough }: Proposal) => (isEnough ? count : count / 2)
  return fitting.sort((a, b) => weightOf(b) - weightOf(a))
}

function startIfAble(project: Project, model: string, trainer: Trainer): ModelSource | undefined {
  try {
    return startOf(project, model, trainer)
  } catch (error) {
    if (error instanceof UserError) return undefined
    throw error
  }
}

/** For a request that names no trainer. */
export async function proposeTrainer(
  workbench: Workbench,
  request: Subject & { rewards?: string[] },
): Promise<Proposal> {
  const { data, rewards = [] } = request
  const named = (input: Input) =>
    workbench.plugins.trainers.flatMap(({ name, uses }) => (uses.includes(input) ? name : [])).join(', ')
  if (rewards.length > 0) throw new UserError(`Name the trainer that is to learn from the reward: ${named('rewards')}.`)
  const [best] = proposals(workbench, await countData(workbench, data), request)
  if (best?.count) return best
  if (best && data === undefined) throw new UserError(`${NO_FEEDBACK} Or give --data, or name a trainer.`)
  throw new UserError(`No trainer fits ${dataText(data ?? FEEDBACK)} and this model. Name one: ${named('data')}.`)
}

/** Adds to a trainer's refusal the one that would take these rows and this model, unless it is that one itself. */
export async function withBetterFit(
  project: Project,
  refusal: UserError,
  { trainer, parts, ...subject }: Subject & { trainer: string; parts: Part[] },
): Promise<UserError> {
  const counts = await countRows(parts.map(({ rows }) => rows))
  const ready = proposals(project, counts, subject).filter(({ isEnough }) => isEnough)
  if (ready.length === 0 || ready.some((each) => each.trainer === trainer)) return refusal
  return new UserError(`${refusal.message} But ${ready[0].line}`, { cause: refusal })
}
