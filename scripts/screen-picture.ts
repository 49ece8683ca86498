/** Draws what a terminal emulator shows as SVG: one frame, or several that take turns. */
import type { IBufferCell, Terminal } from '@xterm/headless'

export const THEMES = {
  dark: { background: '#0d1117', foreground: '#d5d9e2' },
  light: { background: '#ffffff', foreground: '#24292f' },
}
type Theme = typeof THEMES.dark

export interface Frame {
  shapes: string
  seconds: number
}

const CELL = { width: 9, height: 18 }
const MARGIN = 14

/** Lines, bars and dots are drawn as shapes, since many fonts lack them or leave gaps between them. */
const STROKES: Record<string, string> = {
  '─': 'm0 9h9',
  '━': 'm0 8h9m-9 1h9m-9 1h9',
  '│': 'm4.5 0v18',
  '┤': 'm4.5 0v18m0-9h-4.5',
  '├': 'm4.5 0v18m0-9h4.5',
  '┬': 'm0 9h9m-4.5 0v9',
  '┴': 'm0 9h9m-4.5 0v-9',
  '┼': 'm0 9h9m-4.5-9v18',
  '└': 'm4.5 0v9h4.5',
  '╭': 'm9 9q-4.5 0-4.5 4.5v4.5',
  '╮': 'm0 9q4.5 0 4.5 4.5v4.5',
  '╰': 'm4.5 0v4.5q0 4.5 4.5 4.5',
  '╯': 'm4.5 0v4.5q0 4.5-4.5 4.5',
}
/** The column and row of each of a braille character's eight bits. */
const DOTS = ['00', '01', '02', '10', '11', '12', '03', '13'].map((place) => [...place].map(Number))

/** Reins uses only the cube of the 256 colours. */
function colourOf(cell: IBufferCell): string | undefined {
  if (!cell.isFgPalette()) return undefined
  const levels = [36, 6, 1].map((size) => Math.floor((cell.getFgColor() - 16) / size) % 6)
  return `rgb(${levels.map((level) => level && 55 + 40 * level)})`
}

export function shapesOf({ buffer, rows, cols }: Terminal, { background, foreground }: Theme): string {
  /** The paths by their attributes, and the characters of each row by theirs. */
  const paths = new Map<string, string>()
  const texts = new Map<string, { xs: number[]; text: string }>()
  const addPath = (attributes: string, path: string) => paths.set(attributes, (paths.get(attributes) ?? '') + path)

  function draw(cell: IBufferCell, x: number, y: number): void {
    const character = cell.getChars()
    const colour = colourOf(cell) ?? foreground
    const opacity = cell.isDim() ? ' opacity=".55"' : ''
    const fill = `fill="${colour}"${opacity}`
    if (cell.isInverse()) addPath(fill, `M${x} ${y}h9v18h-9z`)
    if (cell.isUnderline()) addPath(fill, `M${x} ${y + 16}h9v1h-9z`)

    if (STROKES[character]) addPath(`fill="none" stroke="${colour}"${opacity}`, `M${x} ${y}${STROKES[character]}`)
    else if (character === '▌') addPath(fill, `M${x} ${y}h4v18h-4z`)
    else if (/[▁-█]/.test(character))
      addPath(fill, `M${x} ${y + 18}h9v-${(character.charCodeAt(0) - 0x2580) * 2.25}h-9z`)
    else if (/[⠀-⣿]/.test(character)) {
      const dots = DOTS.filter((_, bit) => character.charCodeAt(0) & (1 << bit))
      for (const [column, row] of dots) addPath(fill, `M${x + 1 + column * 4.5} ${y + 1 + row * 4.5}h2.5v2.5h-2.5z`)
    } else if (character.trim()) {
      const face = `${cell.isBold() ? ' font-weight="bold"' : ''}${cell.isItalic() ? ' font-style="italic"' : ''}`
      const attributes = `y="${y + 14}" ${cell.isInverse() ? `fill="${background}"` : fill}${face}`
      const { xs, text } = texts.get(attributes) ?? { xs: [], text: '' }
      texts.set(attributes, { xs: [...xs, x], text: text + character.replace('&', '&amp;').replace('<', '&lt;') })
    }
  }

  for (let row = 0; row < rows; row++)
    for (let column = 0; column < cols; column++) {
      const cell = buffer.active.getLine(row)?.getCell(column)
      if (cell) draw(cell, MARGIN + column * CELL.width, MARGIN + row * CELL.height)
    }
  return [
    ...Array.from(paths, ([attributes, path]) => `<path ${attributes} d="${path}"/>`),
    ...Array.from(texts, ([attributes, { xs, text }]) => `<text x="${xs.join(' ')}" ${attributes}>${text}</text>`),
  ].join('')
}

/** A viewer that does not animate shows the first frame. */
export function pictureOf(
  frames: Frame[],
  { rows, cols }: Pick<Terminal, 'rows' | 'cols'>,
  { background }: Theme,
): string {
  const [width, height] = [cols * CELL.width + 2 * MARGIN, rows * CELL.height + 2 * MARGIN]
  const total = frames.reduce((sum, { seconds }) => sum + seconds, 0)
  let elapsed = 0
  const groups = frames.map(({ shapes, seconds }, index) => {
    const times = [0, elapsed, elapsed + seconds].map((time) => (time / total).toFixed(4)).join(';')
    elapsed += seconds
    const turn = `<animate attributeName="visibility" values="hidden;visible;hidden" keyTimes="${times}" dur="${total}s" calcMode="discrete" repeatCount="indefinite"/>`
    return `<g visibility="${index ? 'hidden' : 'visible'}">${frames.length > 1 ? turn : ''}${shapes}</g>`
  })
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="15">`,
    `<rect width="100%" height="100%" rx="8" fill="${background}"/>`,
    ...groups,
    '</svg>\n',
  ].join('\n')
}
