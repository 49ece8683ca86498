import { UserError } from '../../core/errors.ts'
import { inFigures, LIMITS } from '../../core/limits.ts'
import { graphemes } from '../drawing/lines.ts'
import { printableWithTabs } from '../text.ts'

/** Text being typed, and a cursor in it. The cursor never rests inside a grapheme. */
export class Editor {
  text = ''
  cursor = 0

  constructor(private readonly multiline = false) {}

  set(text: string): void {
    this.text = text
    this.cursor = text.length
  }

  insert(text: string): void {
    if (this.text.length + text.length > LIMITS.typedCharacters)
      throw new UserError(
        `That is over ${inFigures(LIMITS.typedCharacters)} characters, so it was left out. Paste less.`,
      )
    const safe = printableWithTabs(text)
    this.replace(
      this.cursor,
      this.cursor,
      this.multiline ? safe : safe.replace(/(?<!\n)\n+$/, '').replace(/[\n\t]/g, ' '),
    )
  }

  /** Moves the cursor to one of the positions below. */
  moveTo(position: number): void {
    this.cursor = position
  }

  /** Deletes between the cursor and one of the positions below. */
  deleteTo(position: number): void {
    this.replace(Math.min(this.cursor, position), Math.max(this.cursor, position), '')
  }

  get left(): number {
    return (
      this.cursor - (graphemes(this.text.slice(this.lineStart, this.cursor)).at(-1)?.length ?? Math.sign(this.cursor))
    )
  }

  get right(): number {
    const next = graphemes(this.text.slice(this.cursor, this.lineEnd))[0]
    return Math.min(this.text.length, this.cursor + (next?.length ?? 1))
  }

  get wordStart(): number {
    const before = this.text.slice(0, this.cursor).trimEnd()
    return Math.max(...[' ', '\t', '\n'].map((space) => before.lastIndexOf(space))) + 1
  }

  get lineStart(): number {
    return this.startOfLineAt(this.cursor)
  }

  get lineEnd(): number {
    return this.endOfLineAt(this.cursor)
  }

  get above(): number {
    return this.lineStart === 0 ? 0 : this.sameColumn(this.startOfLineAt(this.lineStart - 1))
  }

  get below(): number {
    return this.lineEnd === this.text.length ? this.lineEnd : this.sameColumn(this.lineEnd + 1)
  }

  private sameColumn(start: number): number {
    const column = graphemes(this.text.slice(this.lineStart, this.cursor)).length
    return (
      start +
      graphemes(this.text.slice(start, this.endOfLineAt(start)))
        .slice(0, column)
        .join('').length
    )
  }

  private startOfLineAt(position: number): number {
    return this.text.slice(0, position).lastIndexOf('\n') + 1
  }

  private endOfLineAt(position: number): number {
    const end = this.text.indexOf('\n', position)
    return end < 0 ? this.text.length : end
  }

  private replace(from: number, to: number, text: string): void {
    this.text = this.text.slice(0, from) + text + this.text.slice(to)
    this.cursor = from + text.length
  }
}
