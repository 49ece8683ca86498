import { TokenReader } from '../../core/app/tokens/reader.ts'
import { clamp, Scroll } from '../kit/scroll.ts'
import type { Shell } from '../shell/shell.ts'

/** A run's training examples, one at a time. */
export class TokensMode {
  readonly kind = 'tokens'
  readonly scroll = new Scroll()
  readonly reader: TokenReader
  withIds = false

  constructor(
    readonly shell: Shell,
    readonly run: string,
  ) {
    this.reader = new TokenReader(shell.workbench, run)
    this.reader.subscribe(() => shell.host.changed())
  }

  step(by: number): void {
    this.show(clamp(this.reader.wanted + by, 1, this.reader.size?.total ?? 1))
  }

  /** To the next or the previous example that was left out. */
  jump(by: 1 | -1): void {
    const { survey, wanted, surveyed, size } = this.reader
    const { leftOut } = survey
    const nearest = by > 0 ? leftOut.find((each) => each > wanted) : leftOut.findLast((each) => each < wanted)
    const isKnown = surveyed >= (by > 0 ? (size?.total ?? Infinity) : wanted)
    if (nearest !== undefined) this.show(nearest)
    else if (isKnown) this.shell.say(`No ${by > 0 ? 'later' : 'earlier'} example was left out.`)
    else this.shell.say(`None so far, with ${surveyed} of the examples read.`)
  }

  close(): void {
    this.reader.close()
    this.shell.mode = undefined
  }

  private show(number: number): void {
    this.scroll.top = 0
    this.reader.show(number)
  }
}
