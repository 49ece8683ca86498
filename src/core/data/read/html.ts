import { Parser } from 'htmlparser2'
import { BadRow } from '../../base/errors.ts'
import { LIMITS } from '../../base/limits.ts'
import type { Document, Outline } from '../../contracts/index.ts'

const words = (text: string) => new Set(text.split(' '))
/** Not `form`, which some sites wrap the whole page in. */
const NOT_CONTENT = words(
  'script style noscript template svg canvas iframe object audio video nav menu aside footer dialog button select textarea',
)
const NOT_CONTENT_ROLES = words('navigation banner contentinfo complementary search menu menubar dialog alertdialog')
const PARAGRAPHS = words('p h1 h2 h3 h4 h5 h6 ul ol dl table pre blockquote section article main header figure hr')
const LINES = words('div li dt dd tr br caption figcaption address details summary form fieldset')
/** A header inside one of these is the text's own, and not the site's. */
const SECTIONS = words('article main section')
const CELLS = words('td th')
/** From the weakest to the strongest. Of those that meet between two words, the strongest is written. */
const GAPS = ['', ' ', ' | ', '\n', '\n\n']

/** What a reader would take from a page: its paragraphs, lists and tables, without its scripts, menus and other boilerplate. */
export function readHtml(html: string): Document {
  const { title, text } = readOutlined(html)
  return { title, text }
}

/** The same with its outline. In a page that was made from another file, this attribute gives a tag's line there. */
export function readOutlined(html: string, lineAttribute = ''): Required<Document> {
  const open: string[] = []
  const parts: string[] = []
  let [title, gap, hiddenFrom] = ['', 0, Number.POSITIVE_INFINITY]
  let [openSections, length, line, counted] = [0, 0, 1, 0]
  const outline = { lines: [], headings: [], code: [] } as Required<Pick<Outline, 'lines' | 'headings' | 'code'>>
  /** The outermost heading or block of code that is open. It starts with its first text. */
  let block: { depth: number; start?: number } | undefined
  const countLines = () => {
    for (; counted < parser.startIndex; counted++) if (html[counted] === '\n') line++
  }
  const widen = (to: string) => {
    gap = Math.max(gap, GAPS.indexOf(to))
  }
  const atEdgeOf = (name: string) => {
    if (open.length <= hiddenFrom) widen(gapAround(name, open))
  }
  const write = (text: string, onLine: number) => {
    const before = parts.length > 0 ? GAPS[gap] : ''
    parts.push(before, text)
    if (block) block.start ??= length + before.length
    while (outline.lines.length < onLine) outline.lines.push(length + before.length)
    length += before.length + text.length
    gap = 0
  }

  const parser: Parser = new Parser({
    onopentag(name, attributes) {
      countLines()
      if (lineAttribute && attributes[lineAttribute]) line = Number(attributes[lineAttribute])
      if (/^(h[1-6]|pre)$/.test(name)) block ??= { depth: open.length }
      if (open.length < hiddenFrom && isBoilerplate(name, attributes, openSections > 0)) hiddenFrom = open.length
      // The parser's time grows with the square of the depth.
      if (open.push(name) > LIMITS.htmlDepth) throw new BadRow(`its HTML is nested more than ${LIMITS.htmlDepth} deep`)
      if (SECTIONS.has(name)) openSections++
      atEdgeOf(name)
    },
    onclosetag(name) {
      // A page that is cut off inside a tag closes one that never opened.
      if (open.at(-1) !== name) return
      atEdgeOf(name)
      open.pop()
      if (block?.depth === open.length) {
        const { start } = block
        if (start !== undefined && name === 'pre') outline.code.push({ start, end: length })
        else if (start !== undefined) outline.headings.push({ start, end: length, level: Number(name[1]) })
        block = undefined
      }
      if (SECTIONS.has(name)) openSections--
      if (open.length === hiddenFrom) hiddenFrom = Number.POSITIVE_INFINITY
    },
    ontext(text) {
      if (open.length > hiddenFrom) return
      if (open.at(-1) === 'title') {
        title += text
        return
      }
      countLines()
      const isCode = open.at(-1) === 'pre' || open.at(-2) === 'pre'
      for (const [down, piece] of text.split(/(?<=\n)/).entries()) {
        if (isCode) write(piece, line + down)
        else {
          if (/^\s/.test(piece)) widen(' ')
          if (piece.trim()) write(squeezed(piece), line + down)
          if (/\s/.test(piece.at(-1) ?? '')) widen(' ')
        }
      }
    },
  })
  parser.end(html)
  return { title: squeezed(title), ...tidied(parts.join(''), outline) }
}

/** Without space at the ends, or more than one blank line in a row. */
function tidied(
  raw: string,
  { lines = [], headings = [], code = [] }: Outline,
): Pick<Required<Document>, 'text' | 'outline'> {
  const lead = raw.length - raw.trimStart().length
  const body = raw.trim()
  const text = body.replace(/\n{3,}/g, '\n\n')
  const cuts = Array.from(body.matchAll(/\n{3,}/g), ({ index, 0: run }) => ({ at: index + 2, size: run.length - 2 }))
  /** For offsets that come in order. */
  function mover(): (offset: number) => number {
    let [next, gone] = [0, 0]
    return (offset) => {
      for (; next < cuts.length && cuts[next].at + cuts[next].size <= offset - lead; next++) gone += cuts[next].size
      return Math.max(0, Math.min(text.length, Math.min(offset - lead, cuts[next]?.at ?? Infinity) - gone))
    }
  }
  function moved<Span extends { start: number; end: number }>(spans: Span[]): Span[] {
    const move = mover()
    return spans.map((span) => ({ ...span, start: move(span.start), end: move(span.end) }))
  }
  return { text, outline: { lines: lines.map(mover()), headings: moved(headings), code: moved(code) } }
}

function gapAround(name: string, open: string[]): string {
  if (CELLS.has(name)) return ' | '
  if (!PARAGRAPHS.has(name) && !LINES.has(name)) return ''
  // A table's row stays on one line, whatever its cells are wrapped in.
  if (CELLS.has(open.at(-2) ?? '')) return ' '
  return PARAGRAPHS.has(name) ? '\n\n' : '\n'
}

function isBoilerplate(name: string, attributes: Record<string, string>, isInSection: boolean): boolean {
  // Some pages hide all of themselves until a script has run.
  if (name === 'html' || name === 'body') return false
  return (
    NOT_CONTENT.has(name) ||
    NOT_CONTENT_ROLES.has(attributes.role) ||
    (name === 'header' && !isInSection) ||
    ('hidden' in attributes && attributes.hidden !== 'until-found') ||
    /display\s*:\s*none/i.test(attributes.style ?? '')
  )
}

function squeezed(text: string): string {
  return text.replace(/\s+/g, ' ').trim()
}
