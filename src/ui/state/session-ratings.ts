import type { Turn } from '../../core/contracts/index.ts'
import { correctTurn, editable } from '../../core/sessions/correct.ts'
import { rateTurn } from '../../core/sessions/rate.ts'
import type { Rating, Scale } from '../../core/store/feedback.ts'
import type { App } from './app.ts'

type Given = Pick<Rating, 'id' | 'session'>

/** Rating and correcting the selected reply, and taking that back. */
export class SessionRatings {
  private readonly given: Given[] = []

  constructor(private readonly app: App) {}

  /** The last rating or correction given in this window, or else the one on the selected reply. */
  get undoable(): Given | undefined {
    const { reply } = this.app.sessions
    return this.given.at(-1) ?? (reply && this.ratingOf?.(reply))
  }

  /** Finds the ratings of the current session's replies, once the feedback has been read. */
  get ratingOf(): ((turn: Turn) => Rating | undefined) | undefined {
    const { app } = this
    const { current } = app.sessions
    if (!current || !app.backlog.hasStores) return undefined
    const find = app.workbench.workspace.feedback.ratingsIn(current.record.id)
    return ({ id }) => find(id)
  }

  rate(scale: Scale, value: number): void {
    const { current, reply } = this.app.sessions
    if (current && reply) this.given.push(rateTurn(this.app.workbench, current.record, reply, scale, value))
  }

  correct(): void {
    const { app } = this
    const { current, reply } = app.sessions
    if (!current || !reply) return
    const text = app.host.edit(editable(reply))
    const { fork, vote } = correctTurn(app.workbench, current.record, reply, text)
    app.sessions.forked(fork, vote, true)
    app.say('Your version is kept as the better of a pair. A branch goes on from it.')
  }

  undo(): void {
    const rating = this.undoable
    if (!rating) return
    this.app.workbench.workspace.feedback.undo(rating.id)
    this.given.pop()
    this.app.sessions.list.select(rating.session)
    this.app.say('Rating undone.')
  }

  remember(given: Given): void {
    this.given.push(given)
  }
}
