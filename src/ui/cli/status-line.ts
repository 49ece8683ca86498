import type { Activity } from '../../core/workbench.ts'
import { printable } from '../text.ts'

const BAR_WIDTH = 20
/** Into a file or a pipe, progress is a line now and then. */
const LOG_EVERY_MS = 5000

/** Progress on stderr: one line that is rewritten on a terminal. */
export class StatusLine {
  private shown = false
  private loggedAt = 0

  /** A line that stays. */
  say(text: string): void {
    this.clear()
    process.stderr.write(`${printable(text)}\n`)
  }

  /** A line that the next one replaces. */
  show(text: string): void {
    const { stderr } = process
    if (stderr.isTTY) {
      stderr.write(`\r\x1b[K${printable(text).slice(0, (stderr.columns || 80) - 1)}`)
      this.shown = true
    } else if (Date.now() - this.loggedAt >= LOG_EVERY_MS) {
      this.loggedAt = Date.now()
      this.say(text)
    }
  }

  report({ text, done, total, unit }: Activity): void {
    if (done === undefined || !total) this.say(text)
    else if (done >= total) this.clear()
    else {
      const count = unit === 'bytes' ? `${Math.round(done / 1e6)}/${Math.round(total / 1e6)} MB` : `${done}/${total}`
      this.show(`${bar(done / total)} ${count}  ${text}`)
    }
  }

  clear(): void {
    if (this.shown) process.stderr.write('\r\x1b[K')
    this.shown = false
  }
}

export function bar(share: number): string {
  return '━'.repeat(Math.round(Math.min(1, share) * BAR_WIDTH)).padEnd(BAR_WIDTH, '─')
}
