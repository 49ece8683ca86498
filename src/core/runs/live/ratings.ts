/** The feedback that a live run learns from. */
import { createHash } from 'node:crypto'
import type { Row } from '../../contracts/index.ts'
import { feedbackRows } from '../../datasets/feedback.ts'
import { splitOfJudged } from '../../datasets/split.ts'
import type { FeedbackStore, Rating, Vote } from '../../store/feedback.ts'
import type { RunSpec } from '../folder.ts'
import { isSampleOf } from '../samples.ts'

/**
 * The rows that stand now and that someone has judged since the run was made, oldest first within their kind. A row is
 * known by what it says, so a second rater who agrees changes nothing, and one who overturns it takes it away.
 * Held-out prompts are left out, or a blind comparison on them would measure the run on what it was taught.
 */
export function ratingsSince(
  feedback: FeedbackStore,
  { name, createdAt }: Pick<RunSpec, 'name' | 'createdAt'>,
  role: string,
): Map<string, Row> {
  // Its own samples are of training tasks, however its environment splits them.
  const isOnOwnSample = (each: Rating | Vote) =>
    each.kind === 'vote' ? each.origin?.run === name : isSampleOf(name, each.session)
  const recent = new Set(
    [...feedback.votes(), ...feedback.ratings()]
      .filter((each) => each.at >= createdAt && (isOnOwnSample(each) || splitOfJudged(each) === 'train'))
      .map(({ id }) => id),
  )
  const rows = recent.size > 0 ? feedbackRows(feedback) : []
  const own = rows.filter((row) => (row.role ?? role) === role && row.sources?.some((id) => recent.has(id)))
  return new Map(own.map((row) => [keyOf(row), row]))
}

function keyOf(row: Row): string {
  const said = JSON.stringify({ ...row, sources: undefined, note: undefined })
  return createHash('sha256').update(said).digest('base64url').slice(0, 16)
}
