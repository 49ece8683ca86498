import { UserError } from '../../core/base/errors.ts'
import { inFigures, LIMITS } from '../../core/base/limits.ts'
import { graphemes } from '../text/lines.ts'
import { printableWithTabs } from '../text/printable.ts'

/** A name, a filter or a note. Each is searched or checked whole at every key. */
const LONGEST_LINE = 10_000
/** No grapheme or word is looked for further from the cursor than this, so a key takes no longer in a long text. */
const REACH = 2000
const WORD = /[\p{L}\p{N}\p{M}_]/u

/** Text being typed, and a cursor in it. The cursor never rests inside a grapheme. */
export class Editor {
  text = ''
  cursor = 0

  constructor(private readonly multiline = false) {}

  set(text: string): void {
    this.text = text
    this.cursor = text.length
  }

  /** For what comes back from the user's own editor, which ends it with a newline. */
  replaceAll(text: string): void {
    const checked = new Editor(this.multiline)
    checked.insert(text.replace(/\r?\n$/, ''))
    this.set(checked.text)
  }

  insert(text: string): void {
    const most = this.multiline ? LIMITS.typedCharacters : LONGEST_LINE
    if (this.text.length + text.length > most)
      throw new UserError(`That is over ${inFigures(most)} characters, so it was left out. Paste less.`)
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
    return this.cursor - (this.before.at(-1)?.length ?? 0)
  }

  get right(): number {
    return this.cursor + (this.after[0]?.length ?? 0)
  }

  get wordLeft(): number {
    return this.cursor - throughWord(this.before.reverse(), WORD)
  }

  get wordRight(): number {
    return this.cursor + throughWord(this.after, WORD)
  }

  get afterSpace(): number {
    return this.cursor - throughWord(this.before.reverse(), /\S/)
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

  private get before(): string[] {
    return graphemes(this.text.slice(Math.max(0, this.cursor - REACH), this.cursor))
  }

  private get after(): string[] {
    return graphemes(this.text.slice(this.cursor, this.cursor + REACH))
  }

  private sameColumn(start: number): number {
    const { before } = this
    const column = before.length - 1 - before.lastIndexOf('\n')
    const line = graphemes(this.text.slice(start, Math.min(this.endOfLineAt(start), start + 2 * REACH)))
    return start + line.slice(0, column).join('').length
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

/** The length of what comes before the first word, and of that word. */
function throughWord(all: string[], inWord: RegExp): number {
  const start = all.findIndex((each) => inWord.test(each))
  const end = all.findIndex((each, index) => index > start && !inWord.test(each))
  return (start < 0 || end < 0 ? all : all.slice(0, end)).join('').length
}
