import type { SessionRecord } from '../../core/store/sessions.ts'
import type { Editor } from '../kit/editor.ts'

const MOST = 200

/** Goes through the messages that have been sent, and back to the draft, which is never lost. */
export class History {
  /** The draft, then the messages from the newest. */
  private texts: string[] = []
  private at = 0

  constructor(private readonly editor: Editor) {}

  /** `sessions` are newest first. */
  older(sessions: () => SessionRecord[]): void {
    if (this.at === 0) this.texts = ['', ...sentIn(sessions())]
    this.goTo(this.at + 1)
  }

  newer(): void {
    this.goTo(this.at - 1)
  }

  /** After a message from it has been sent, the draft comes back. */
  finish(): void {
    this.editor.set(this.at > 0 ? this.texts[0] : '')
    this.at = 0
  }

  private goTo(at: number): void {
    if (this.texts[at] === undefined) return
    this.texts[this.at] = this.editor.text
    this.at = at
    this.editor.set(this.texts[at])
  }
}

function sentIn(sessions: SessionRecord[]): Set<string> {
  const texts = new Set<string>()
  for (const { journal } of sessions.slice(0, MOST))
    for (const entry of journal.toReversed()) if (entry.kind === 'input' && texts.size < MOST) texts.add(entry.text)
  return texts
}
