/** POST /v1/feedback: a rating, a note and a correction from the user's own app. */
import { z } from 'zod'
import { UserError } from '../../base/errors.ts'
import { turnsOf } from '../../contracts/journal.ts'
import { GOOD_SCORE } from '../../data/example.ts'
import { checked, Refusal } from '../../episodes/api/call.ts'
import { PERSON, type Rating, type Vote } from '../../store/feedback.ts'
import type { Workspace } from '../../store/workspace.ts'
import { correctTurn, editable } from '../sessions/fork.ts'
import { rateTurn } from '../sessions/rate.ts'
import type { Recorder } from './recorder.ts'

const Body = z.strictObject({
  id: z.string(),
  score: z.number().min(0).max(1),
  note: z.string().nullish(),
  correction: z.string().nullish(),
})

export function takeFeedback(workspace: Workspace, recorder: Recorder | undefined, body: unknown): object {
  if (!recorder) throw new UserError('Replies are not being kept, so they cannot be rated. Serve with --record.')
  const { id: given, score, note, correction } = checked(Body, body)
  const id = given.replace(/^(chatcmpl-|resp_|msg_)/, '')
  const record =
    recorder.recent.get(id) ??
    workspace.sessions.listOnce().findLast(({ journal }) => journal.some((entry) => entry.id === id))
  const turn = record && turnsOf(record).find((each) => each.id === id)
  if (!turn)
    throw new Refusal(404, 'not_found', `No recorded reply has the id ${given}. Give the id of a reply that has ended.`)
  const rating = rateTurn(workspace, record, turn, Number.isInteger(score) ? 'thumbs' : 'share', score)
  if (note) workspace.feedback.note(rating.id, note)
  // A form may send its text back untouched.
  const written = correction?.trim() ?? ''
  const isCorrected = written !== '' && written !== editable(turn).trim()
  // An app sends its form again when its user changes their mind.
  if (isCorrected || score >= GOOD_SCORE)
    for (const vote of correctionsOf(workspace, rating)) workspace.feedback.undo(vote.id)
  if (isCorrected) correctTurn(workspace, record, turn, written)
  return { id: given, session: record.id, score, corrected: isCorrected }
}

/** Those that the same rater has made of the rated reply. */
function correctionsOf({ feedback, sessions }: Workspace, { session, turn, by, answer, prompt }: Rating): Vote[] {
  const alike = feedback.votes().filter((vote) => {
    const [original, written] = vote.shown
    const isOfAnswer = vote.by === by && written.model === PERSON && original.text === answer.text
    return isOfAnswer && vote.prompt.at(-1)?.content === prompt.at(-1)?.content
  })
  if (alike.length === 0) return []
  const branches = sessions.listOnce().filter(({ forkOf }) => forkOf?.session === session && forkOf.turn === turn)
  return alike.filter(({ origin }) => branches.some(({ id }) => id === origin?.session))
}
