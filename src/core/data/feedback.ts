import type { Message, Row } from '../contracts/index.ts'
import { ballotsOf, settle } from '../store/ballots.ts'
import { type Answer, type FeedbackStore, PERSON, type Rating, SCALES } from '../store/feedback.ts'
import { isHeldOut } from './held-out-votes.ts'
import type { IsWanted } from './narrowing.ts'

/** A preference for each pair that has a winner, then ratings scaled to run from 0 to 1. */
export function feedbackRows(feedback: FeedbackStore, isWanted?: IsWanted): Row[] {
  return [...eachFeedbackRow(feedback, isWanted)]
}

/** One at a time, since each has its own list of all the messages before it. */
export function* eachFeedbackRow(feedback: FeedbackStore, isWanted: IsWanted = () => true): Generator<Row> {
  for (const ballot of ballotsOf(feedback.votes())) {
    const settled = settle(ballot.filter(isWanted))
    if (!settled) continue
    const { prompt, role, winner, loser, votes, backers } = settled
    const [chosen, rejected] = [winner, loser].map(replyOf)
    const note = votes.flatMap((vote) => vote.note ?? []).join('\n')
    const sources = backers.map(({ id }) => id)
    const split = votes.find((vote) => vote.split)?.split
    const marks = {
      ...(split && { split }),
      ...(note && { note }),
      ...(ballot.some(isHeldOut) && { isHeldOut: true }),
      ...(winner.model === PERSON && { isCorrection: true }),
    }
    yield { kind: 'preference', prompt, role, chosen, rejected, sources, ...marks }
  }
  for (const rating of feedback.ratings().filter((each) => !each.isChoice && isWanted(each))) {
    const { id, prompt, split, role, answer, note } = rating
    const marks = { ...(split && { split }), ...(note && { note }) }
    yield { kind: 'rating', prompt, role, completion: replyOf(answer), score: scoreOf(rating), sources: [id], ...marks }
  }
}

/** From 0 to 1. */
export function scoreOf({ scale, value }: Rating): number {
  const { worst, best } = SCALES[scale]
  return (value - worst) / (best - worst)
}

/** Whatever the user rated or voted on trains, in any split, unless the vote was cast to measure something. */
export function forTraining(row: Row): Row {
  return row.isHeldOut ? row : { ...row, split: 'train' }
}

function replyOf({ text, toolCalls, finish }: Answer): Message[] {
  return [
    {
      role: 'assistant',
      content: text,
      ...(toolCalls && { toolCalls }),
      ...(finish !== 'stop' && { unfinished: true }),
    },
  ]
}
