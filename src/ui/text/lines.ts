import stringWidth from 'string-width'
import { keyLabel } from './key-names.ts'
import { printable } from './printable.ts'
import { keyName, plain, type Style } from './style.ts'

/** Text in which each character is one cell wide. Nearly every line is, and measuring the rest is slow. */
const NARROW = /^[ -~·•…–—←-↓─-▟●○✓✗‹›⠀-⣿]*$/
// biome-ignore lint/suspicious/noControlCharactersInRegex: it is about them
const STYLES = /\x1b\[[\d;]*m/g
/** Making the first one takes a while, and most screens need none. */
let segmenter: Intl.Segmenter | undefined
/** A segmenter takes time with the square of a text's length, so it is given this many characters at once. */
const PIECE = 1000

export function graphemes(text: string): string[] {
  if (NARROW.test(text)) return [...text]
  segmenter ??= new Intl.Segmenter()
  const all: string[] = []
  for (let start = 0; start < text.length; ) {
    const found = Array.from(segmenter.segment(text.slice(start, start + PIECE)), ({ segment }) => segment)
    // The last may be half a character, which may belong to the one before.
    if (start + PIECE < text.length && found.length > 2) found.length -= 2
    all.push(...found)
    start += found.join('').length
  }
  return all
}

export function isNarrow(line: string): boolean {
  return NARROW.test(line.replace(STYLES, ''))
}

export function widthOf(text: string): number {
  const bare = text.replace(STYLES, '')
  if (NARROW.test(bare)) return bare.length
  return bare.length <= PIECE ? stringWidth(bare) : graphemes(bare).reduce((sum, each) => sum + stringWidth(each), 0)
}

/** Cuts a line, styled or not, that is wider than `width`. */
export function clip(line: string, width: number, position: 'start' | 'end' = 'end'): string {
  if (line.length > PIECE && position === 'end' && widthOf(line.slice(0, PIECE)) > 2 * width)
    return clip(line.slice(0, PIECE), width) + (line.slice(PIECE / 2).match(STYLES) ?? []).join('')
  if (widthOf(line) <= width) return line
  if (width > 0 && NARROW.test(line))
    return position === 'end' ? `${line.slice(0, width - 1)}…` : `…${line.slice(line.length - width + 1)}`
  return width > 0 ? clipStyled(line, width, position) : ''
}

/** Every style stays exactly as it was written, so that each is still closed, and a frame still knows it for its own. */
function clipStyled(line: string, width: number, position: 'start' | 'end'): string {
  const inOrder = (pieces: string[]) => (position === 'end' ? pieces : pieces.reverse())
  const parts = line.split(new RegExp(`(${STYLES.source})`))
  let room = width - 1
  const kept = inOrder(parts.flatMap((part, index) => (index % 2 ? part : graphemes(part)))).map((piece) => {
    if (piece.match(STYLES)) return piece
    if (room < 0) return ''
    room -= widthOf(piece)
    return room < 0 ? '…' : piece
  })
  return inOrder(kept).join('')
}

/** Cuts or pads a line to exactly `width`. */
export function fit(line: string, width: number): string {
  const clipped = clip(line, width)
  return clipped + ' '.repeat(Math.max(0, width - widthOf(clipped)))
}

/** `left` and `right` at the two ends of a line. `left` gives way. */
export function spread(left: string, right: string, width: number): string {
  return right === '' ? fit(left, width) : `${fit(left, Math.max(0, width - widthOf(right) - 1))} ${right}`
}

/** Any text, from a model or a file, made safe and put on one line. */
export function oneLine(text: string): string {
  return printable(text).replace(/\s+/g, ' ').trim()
}

/** Any text, from a model or a file, made safe and broken into lines no wider than `width`. */
export function wrap(text: string, width: number, style: Style = plain): string[] {
  return printable(text)
    .split('\n')
    .flatMap((line) => breakLine(line, width).map((part) => style(part.trimEnd())))
}

/** For what a command printed: a line that is too long goes on under its last column. */
export function wrapColumns(text: string, width: number, style: Style = plain): string[] {
  return printable(text)
    .split('\n')
    .flatMap((line) => {
      const [lead = ''] = /^.* {2}/.exec(line.slice(0, width / 2)) ?? []
      const indent = widthOf(lead)
      return breakLine(line.slice(lead.length), width - indent).map((part, row) =>
        style(((row ? ' '.repeat(indent) : lead) + part).trimEnd()),
      )
    })
}

/** Breaks after spaces where it can. Joined, the parts are the line again, so a part may end in one space too many. */
export function breakLine(line: string, width: number): string[] {
  if (NARROW.test(line)) return breakNarrowLine(line, Math.max(1, width))
  const parts: string[] = []
  let part = ''
  let used = 0
  for (const grapheme of graphemes(line)) {
    const size = grapheme.length === 1 && grapheme < '\x7f' ? 1 : widthOf(grapheme)
    while (used + size > width + (grapheme === ' ' ? 1 : 0) && part !== '') {
      const cut = part.lastIndexOf(' ') + 1 || part.length
      parts.push(part.slice(0, cut))
      part = part.slice(cut)
      used = widthOf(part)
    }
    part += grapheme
    used += size
  }
  return [...parts, part]
}

/** The same many times faster, where a line's length is its width. */
function breakNarrowLine(line: string, width: number): string[] {
  const parts: string[] = []
  let start = 0
  while (line.length - start > width + (line.endsWith(' ') ? 1 : 0)) {
    const cut = line.slice(start, start + width + 1).lastIndexOf(' ') + 1 || width
    parts.push(line.slice(start, start + cut))
    start += cut
  }
  return [...parts, line.slice(start)]
}

/** Advice in the app's own words, in which a key is written `n`. */
export function advice(text: string, width: number): string[] {
  return wrap(text, width).map((line) => line.replace(/`([^`]+)`/g, (_, key) => keyName(keyLabel(key))))
}

const layouts = new WeakMap<object, { how: string; layout: unknown }>()

/** Every frame draws the same things again, so the layout of `subject` is kept for as long as `how` stays the same. */
export function keptLayout<Layout>(subject: object, how: string, layOut: () => Layout): Layout {
  if (layouts.get(subject)?.how !== how) layouts.set(subject, { how, layout: layOut() })
  return layouts.get(subject)?.layout as Layout
}

/** Aligns rows into columns. */
export function table(rows: string[][]): string {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => widthOf(row[column] ?? ''))))
  const pad = (cell: string, column: number) => cell + ' '.repeat(Math.max(0, (widths[column] ?? 0) - widthOf(cell)))
  return rows.map((row) => row.map(pad).join('  ').trimEnd()).join('\n')
}
