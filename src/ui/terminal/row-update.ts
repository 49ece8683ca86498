import { isNarrow } from '../text/lines.ts'

/** A character, and the parameters of the SGR sequence that styles it. */
type Cell = [character: string, style: string]

const CSI = '\x1b['
const BLANK: Cell = [' ', '']
/** A jump costs as much as writing this many cells again, and erasing with the jump after it as much as this many spaces. */
const JUMP_CELLS = 4
const ERASE_CELLS = 8
/** Underline, inverse and backgrounds. In any other style a space is just blank. */
const SHOWS_ON_A_SPACE = /(^|;)(?<!38;5;)(4|7|4\d|10\d)(;|$)/
/** The SGR parameters that end others. */
const ENDS: Record<string, RegExp> = {
  0: /./,
  22: /^[12]$/,
  23: /^3$/,
  24: /^4$/,
  27: /^7$/,
  39: /^[39]\d/,
  49: /^(4|10)\d/,
}

/** What to send so that a row that shows `before` shows `after`. */
export function rowUpdate(row: number, before: string | undefined, after: string): string {
  if (after === before) return ''
  // Terminals disagree on the width of emoji and the like, so in such a row no column is certain.
  if (before === undefined || !isNarrow(before) || !isNarrow(after)) return `${CSI}${row + 1}H${CSI}2K${after}${CSI}m`
  const [old, fresh] = [cellsOf(before), cellsOf(after)]
  const width = Math.max(old.length, fresh.length)
  const pen = new Pen(row, fresh)
  for (let column = 0; column < width; column++) {
    const [was, is] = [old[column] ?? BLANK, fresh[column] ?? BLANK]
    if (was[0] === is[0] && was[1] === is[1]) continue
    pen.goTo(column)
    let stale = 0
    for (let end = column; end < width && (fresh[end] ?? BLANK) === BLANK; end++)
      if ((old[end] ?? BLANK) !== BLANK) stale = end + 1 - column
    if (stale > ERASE_CELLS) {
      pen.erase(stale)
      column += stale - 1
    } else pen.write(is)
  }
  return pen.finish()
}

/** Writes a row from left to right in few bytes. */
class Pen {
  private sent = ''
  private column?: number
  private style = ''

  constructor(
    private readonly row: number,
    private readonly cells: Cell[],
  ) {}

  goTo(column: number): void {
    if (this.column === undefined) this.sent += `${CSI}${this.row + 1};${column + 1}H`
    else if (column > this.column) {
      const gap = column - this.column
      const between = gap < JUMP_CELLS ? this.cells.slice(this.column, column) : []
      const isCheap = between.length === gap && between.every((cell) => cell[0] <= '~' && this.suits(cell))
      this.sent += isCheap ? between.map(([character]) => character).join('') : `${CSI}${gap}C`
    }
    this.column = column
  }

  write(cell: Cell): void {
    this.take(cell)
    this.sent += cell[0]
    this.column = (this.column ?? 0) + 1
  }

  erase(count: number): void {
    this.take(BLANK)
    this.sent += `${CSI}${count}X`
  }

  finish(): string {
    return this.style ? `${this.sent}${CSI}m` : this.sent
  }

  private suits(cell: Cell): boolean {
    return cell === BLANK ? !SHOWS_ON_A_SPACE.test(this.style) : cell[1] === this.style
  }

  private take(cell: Cell): void {
    if (this.suits(cell)) return
    const [, style] = cell
    this.sent += `${CSI}${style && this.style ? '0;' : ''}${style}m`
    this.style = style
  }
}

function cellsOf(line: string): Cell[] {
  const cells: Cell[] = []
  let active: string[] = []
  for (const [index, piece] of line.split(CSI).entries()) {
    const end = index === 0 ? -1 : piece.indexOf('m')
    if (index > 0) {
      const code = piece.slice(0, end) || '0'
      active = ENDS[code] ? active.filter((each) => !ENDS[code].test(each)) : [...active, code]
    }
    const style = active.join(';')
    const space: Cell = SHOWS_ON_A_SPACE.test(style) ? [' ', style] : BLANK
    for (const character of piece.slice(end + 1)) cells.push(character === ' ' ? space : [character, style])
  }
  return cells
}
