import { correctTurn, editable, type Fork } from '../../core/app/sessions/fork.ts'
import { rateTurn } from '../../core/app/sessions/rate.ts'
import { turnsOf } from '../../core/contracts/journal.ts'
import type { Rating, Scale, Vote } from '../../core/store/feedback.ts'
import { PERSON } from '../../core/store/feedback.ts'
import type { App } from '../app/app.ts'
import { ratingName } from '../text/transcript.ts'

/** A rating, a correction or a vote, and where it can be seen. */
interface Given {
  id: string
  name: string
  /** A fork's vote belongs to both of its sides. */
  sessions: string[]
  turn: string
}

function asGiven(rating: Rating): Given {
  return { id: rating.id, name: ratingName(rating), sessions: [rating.session], turn: rating.turn }
}

/** Rating and correcting the selected reply, saying why, and taking that back. */
export class SessionRatings {
  private given: Given[] = []

  constructor(private readonly app: App) {}

  /** What was last given to the selected reply, or else in this window to another reply of the session in view. */
  get undoable(): Given | undefined {
    const { current, reply } = this.app.sessions
    if (!current || !reply) return undefined
    const here = this.given.filter(({ sessions }) => sessions.includes(current.record.id))
    const stored = this.app.backlog.ratingsIn(current.record)?.(reply.id)
    return here.findLast(({ turn }) => turn === reply.id) ?? (stored && asGiven(stored)) ?? here.at(-1)
  }

  rate(scale: Scale, value: number): void {
    const { current, reply } = this.app.sessions
    if (current && reply)
      this.given.push(asGiven(rateTurn(this.app.workbench.workspace, current.record, reply, scale, value)))
  }

  correct(): void {
    const { app } = this
    const { current, reply } = app.sessions
    if (!current || !reply) return
    const text = app.host.edit(editable(reply))
    const { fork, vote } = correctTurn(app.workbench.workspace, current.record, reply, text)
    app.sessions.forked(fork, vote, true)
    app.say('Your version is kept as the better of a pair. A branch goes on from it.')
  }

  writeNote(): void {
    const { app, undoable } = this
    if (!undoable) return
    const { feedback } = app.workbench.workspace
    const initial = feedback.fates()(undoable.id)?.judgement.note ?? ''
    app.openForm({
      title: `Note on your ${undoable.name}`,
      verb: 'keep',
      fields: () => [{ name: 'note', help: 'What is good or bad about the reply.', initial, placeholder: 'none' }],
      submit({ note }) {
        feedback.note(undoable.id, note)
        app.say(note ? 'The note is saved.' : 'It has no note now.')
      },
    })
  }

  undo(): void {
    const { app, undoable } = this
    const { current } = app.sessions
    if (!current || !undoable) return
    app.workbench.workspace.feedback.undo(undoable.id)
    this.given = this.given.filter(({ id }) => id !== undoable.id)
    current.cursor.select(undoable.turn)
    const number = turnsOf(current.record).findIndex(({ id }) => id === undoable.turn) + 1
    app.say(`Your ${undoable.name} of reply ${number} is undone.`)
  }

  remember({ parent, branch, alternative }: Fork, { id }: Vote): void {
    const name = alternative.model === PERSON ? 'vote for the correction' : 'vote on the fork'
    this.given.push({ id, name, sessions: [parent.id, branch.id], turn: alternative.id })
  }
}
