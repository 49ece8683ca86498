import { ratablesOf } from '../../core/app/sessions/rate.ts'
import type { Role, Turn } from '../../core/contracts/index.ts'
import type { SessionRecord } from '../../core/store/sessions.ts'
import { type Move, Scroll } from './scroll.ts'

/** A session as lines, and which of them each reply covers. */
export interface Layout {
  lines: string[]
  replies: { id: string; first: number; last: number }[]
}

const SCROLL_STEP = 3

/** Where the user is in a session: scrolled how far, and on which reply. At first it follows the newest. */
export class TranscriptCursor {
  readonly scroll = new Scroll()
  /** The selected reply's id, unless it is simply the latest. */
  reply?: string
  private following = true
  private replies: Layout['replies'] = []

  window({ lines, replies }: Layout, height: number): string[] {
    this.replies = replies
    return this.scroll.window(lines, height, this.following ? lines.length - 1 : undefined)
  }

  /** The reply that a rating would go to: the selected one, or else the latest. */
  replyIn(record: SessionRecord, roles?: Record<string, Role>): Turn | undefined {
    const turns = ratablesOf(record, roles)
    return turns.find(({ id }) => id === this.reply) ?? turns.at(-1)
  }

  follow(): void {
    this.following = true
    this.reply = undefined
  }

  select(id: string): void {
    const index = this.replies.findIndex((reply) => reply.id === id)
    if (index < 0) return
    const isLatest = index === this.replies.length - 1
    this.scroll.reveal(this.replies[index].last)
    this.reply = isLatest ? undefined : id
    this.following &&= isLatest
  }

  /** Scrolls by a line, and leaves the selection alone. */
  roll(by: 1 | -1): void {
    this.scroll.by(by)
    this.following = !this.reply && this.scroll.atEnd
  }

  /** Up and down go from reply to reply, but first scroll through whatever of one is out of view. */
  move(move: Move): void {
    const { scroll, replies } = this
    let index = this.reply ? replies.findIndex(({ id }) => id === this.reply) : replies.length - 1
    const inView = ({ first, last }: Layout['replies'][number]) => last >= scroll.top && first <= scroll.bottom
    if (move === 'up' || move === 'down') {
      const by = move === 'up' ? -1 : 1
      const [current, next] = [replies[index], replies[index + by]]
      if (!next || (by < 0 ? current.first < scroll.top : current.last > scroll.bottom)) scroll.by(by * SCROLL_STEP)
      else {
        index += by
        for (const row of by < 0 ? [next.first, next.last] : [next.last, next.first]) scroll.reveal(row)
      }
    } else {
      scroll.move(move)
      if (move === 'first') index = 0
      if (move === 'last') index = replies.length - 1
    }
    // A rating goes to the selected reply, so it should be one that can be seen.
    if (replies[index] && !inView(replies[index]) && replies.some(inView)) index = replies.findLastIndex(inView)
    const latest = index === replies.length - 1
    this.reply = latest ? undefined : replies[index]?.id
    this.following = latest && scroll.atEnd
  }
}
