import { correctTurn, editable, type Fork } from '../../core/app/sessions/fork.ts'
import { ratablesOf, rateTurn } from '../../core/app/sessions/rate.ts'
import type { Rating, Scale, Vote } from '../../core/store/feedback.ts'
import { PERSON } from '../../core/store/feedback.ts'
import type { Shell } from '../shell/shell.ts'
import { ratingName } from '../text/transcript.ts'
import type { SessionsTab } from './state.ts'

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

  constructor(
    private readonly shell: Shell,
    private readonly tab: SessionsTab,
  ) {}

  /** What was last given to the selected reply, or else in this window to another reply of the session in view. */
  get undoable(): Given | undefined {
    const { current, reply } = this.tab
    if (!current || !reply) return undefined
    const here = this.given.filter(({ sessions }) => sessions.includes(current.record.id))
    const stored = this.shell.backlog.ratingsIn(current.record)?.(reply.id)
    return here.findLast(({ turn }) => turn === reply.id) ?? (stored && asGiven(stored)) ?? here.at(-1)
  }

  rate(scale: Scale, value: number): void {
    const { current, reply } = this.tab
    if (current && reply)
      this.given.push(asGiven(rateTurn(this.shell.workbench.workspace, current.record, reply, scale, value)))
  }

  correct(): void {
    const { shell } = this
    const { current, reply } = this.tab
    if (!current || !reply) return
    const text = shell.host.edit(editable(reply))
    const { fork, vote } = correctTurn(shell.workbench.workspace, current.record, reply, text)
    this.tab.forked(fork, vote, true)
    shell.say('Your version is kept as the better of a pair. A branch goes on from it.')
  }

  writeNote(): void {
    const { shell, undoable } = this
    if (!undoable) return
    const { feedback } = shell.workbench.workspace
    const initial = feedback.fates()(undoable.id)?.judgement.note ?? ''
    shell.openForm({
      title: `Note on your ${undoable.name}`,
      verb: 'keep',
      fields: () => [{ name: 'note', help: 'What is good or bad about the reply.', initial, placeholder: 'none' }],
      submit({ note }) {
        feedback.note(undoable.id, note)
        shell.say(note ? 'The note is saved.' : 'It has no note now.')
      },
    })
  }

  undo(): void {
    const { shell, undoable } = this
    const { current } = this.tab
    if (!current || !undoable) return
    shell.workbench.workspace.feedback.undo(undoable.id)
    this.given = this.given.filter(({ id }) => id !== undoable.id)
    current.cursor.select(undoable.turn)
    const number =
      ratablesOf(current.record, this.tab.environment?.roles).findIndex(({ id }) => id === undoable.turn) + 1
    shell.say(`Your ${undoable.name} of reply ${number} is undone.`)
  }

  remember({ parent, branch, alternative }: Fork, { id }: Vote): void {
    const name = alternative.model === PERSON ? 'vote for the correction' : 'vote on the fork'
    this.given.push({ id, name, sessions: [parent.id, branch.id], turn: alternative.id })
  }
}
