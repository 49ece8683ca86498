import type { Message, Row } from '../contracts/index.ts'
import { outcomeOf } from '../review/tally.ts'
import { type Answer, type FeedbackStore, SCALES } from '../store/feedback.ts'

/** Decisive votes as preferences, then ratings scaled to run from 0 to 1. */
export function feedbackRows(feedback: FeedbackStore): Row[] {
  const preferences = feedback.votes().flatMap((vote): Row[] => {
    const outcome = outcomeOf(vote)
    if (!outcome) return []
    const { id, prompt, role } = vote
    const [chosen, rejected] = [outcome.winner, outcome.loser].map(replyOf)
    return [{ kind: 'preference', prompt, role, chosen, rejected, sources: [id] }]
  })
  const ratings = feedback.ratings().map(({ id, prompt, role, answer, scale, value }): Row => {
    const { worst, best } = SCALES[scale]
    const score = (value - worst) / (best - worst)
    return { kind: 'rating', prompt, role, completion: replyOf(answer), score, sources: [id] }
  })
  return [...preferences, ...ratings]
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
