import { isNarrow } from '../drawing/lines.ts'

/** A character, and the parameters of the SGR sequence that styles it. */
type Cell = [character: string, style: string]

const CSI = '\x1b['
const BLANK: Cell = [' ', '']
/** Moving the cursor costs about as much as writing this many cells again. */
const JUMP_CELLS = 6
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
  let update = ''
  let cursor = -Infinity
  let style = ''
  for (let column = 0; column < Math.max(old.length, fresh.length); column++) {
    const [was, is] = [old[column] ?? BLANK, fresh[column] ?? BLANK]
    if (was[0] === is[0] && was[1] === is[1]) continue
    if (column - cursor > JUMP_CELLS) {
      update += `${CSI}${row + 1};${column + 1}H`
      cursor = column
    }
    for (; cursor <= column; cursor++) {
      const [character, wanted] = fresh[cursor] ?? BLANK
      if (wanted !== style) update += `${CSI}${wanted && `0;${wanted}`}m`
      style = wanted
      update += character
    }
  }
  return style ? `${update}${CSI}m` : update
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
    for (const character of piece.slice(end + 1)) cells.push([character, style])
  }
  return cells
}
