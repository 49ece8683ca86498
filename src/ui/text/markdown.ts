/**
 * Draws Markdown's headings, lists, quotes, tables, bold and code. Each line keeps its place and its indent, since a
 * reply may be code with no fence, and a mark that may be arithmetic or part of a name stays as it is.
 */
import markdownIt from 'markdown-it'
import { sum } from '../../core/base/statistics.ts'
import { highlight } from './highlight.ts'
import { breakLine, fit, widthOf, wrap } from './lines.ts'
import { printable } from './printable.ts'
import { accent, bold, dim, italic, plain, type Style, underline } from './style.ts'

type Span = { text: string; style: Style }

const FENCED = /^([ \t]*```([\w+-]*)(?![\w+-]).*)\n([\s\S]*?)(?:\n([ \t]*```.*)|(?![\s\S]))/gm
const TABLE_RULE = /^(?=.*\|)(?=.*-)[-|: ]+$/
/** A longer line is no prose, and a frame must not wait for it. */
const LONGEST_PARSED = 5000
const NARROWEST_CELL = 6

let parser: ReturnType<typeof markdownIt> | undefined

/** With `isRaw`, only the code in fences is highlighted. That also works while a fence is still open. */
export function markdownLines(message: string, width: number, isRaw = false): string[] {
  const text = printable(message)
  const prose = (part: string) => (isRaw ? wrap(part, width) : proseLines(part.split('\n'), width))
  const fence = (line?: string) => (line ? wrap(line, width, dim) : [])
  const parts: string[][] = []
  let from = 0
  for (const { 0: whole, 1: opening, 2: language, 3: code, 4: closing, index } of text.matchAll(FENCED)) {
    if (index > from) parts.push(prose(text.slice(from, index - 1)))
    parts.push(fence(opening), highlight(code, language, width), fence(closing))
    from = index + whole.length + 1
  }
  if (from <= text.length) parts.push(prose(text.slice(from)))
  return parts.flat()
}

function proseLines(source: string[], width: number): string[] {
  const parts: string[][] = []
  for (let at = 0; at < source.length; at++) {
    const rule = source[at + 1] ?? ''
    if (source[at].includes('|') && rule.length < LONGEST_PARSED && TABLE_RULE.test(rule)) {
      const rows = [source[at++]]
      while (source[at + 1]?.includes('|')) rows.push(source[++at])
      parts.push(tableLines(rows, width) ?? wrap(rows.toSpliced(1, 0, rule).join('\n'), width))
    } else parts.push(blockLines(source[at], width))
  }
  return parts.flat()
}

function blockLines(line: string, width: number): string[] {
  const [marks, hashes] = /^(#{1,6}) +(?=\S)/.exec(line) ?? []
  if (marks) return broken(spansOf(line.slice(marks.length), hashes.length < 3 ? headline : bold), width)
  const [lead = '', indent, mark] = /^( {0,12})([-*]|\d{1,3}[.)]|>) +(?=\S)/.exec(line) ?? []
  if (!lead || lead.length > width / 2) return broken(spansOf(line), width)
  const first = `${indent}${mark === '>' ? dim('│') : mark.replace(/[-*]/, '•')} `
  const rest = mark === '>' ? first : ' '.repeat(widthOf(first))
  return broken(spansOf(line.slice(lead.length)), width - widthOf(first)).map(
    (part, row) => (row ? rest : first) + part,
  )
}

const headline: Style = (text) => bold(underline(text))
const inlineCode: Style = (text) => (process.env.NO_COLOR ? underline : accent)(text)

function spansOf(line: string, base: Style = plain): Span[] {
  if (!/[*`]/.test(line) || line.length > LONGEST_PARSED) return [{ text: line, style: base }]
  parser ??= markdownIt('zero').enable(['backticks', 'emphasis'])
  const spans: Span[] = []
  /** A mark that stays as text has no style. */
  const open: (Style | undefined)[] = []
  const add = (text: string, style = open.findLast(Boolean) ?? base) => text && spans.push({ text, style })
  const tokens = parser.parseInline(line, {})[0].children ?? []
  for (const [at, { type, content, markup, nesting, level }] of tokens.entries()) {
    if (nesting === 0) add(content, type === 'code_inline' ? inlineCode : undefined)
    else if (nesting < 0) add(open.pop() ? '' : markup)
    else {
      const end = tokens.findIndex((token, index) => index > at && token.level === level)
      const isText =
        markup.startsWith('_') ||
        /[\w)\]/.=]$/.test(spans.at(-1)?.text ?? '') ||
        /^[/,.;)\]]/.test(tokens[at + 1].content) ||
        (markup === '*' && /^[\w(]/.test(tokens[end + 1]?.content ?? ''))
      if (isText) add(markup)
      open.push(isText ? undefined : markup !== '**' ? italic : base === plain ? bold : base)
    }
  }
  return spans
}

/** Styles go on after the lines are broken, so that none runs past a line's end. */
function broken(spans: Span[], width: number): string[] {
  let end = 0
  return breakLine(spans.map(({ text }) => text).join(''), width).map((part) => {
    const [from, to] = [end, end + part.trimEnd().length]
    end += part.length
    let start = 0
    const pieces = spans.map(({ text, style }) => {
      const piece = text.slice(Math.max(0, from - start), Math.max(0, to - start))
      start += text.length
      return style(piece)
    })
    return pieces.join('')
  })
}

/** Nothing, if it has too many columns for the width. */
function tableLines(source: string[], width: number): string[] | undefined {
  const rows = source.map((line, row) =>
    line
      .trim()
      .replace(/^\||(?<!\\)\|$/g, '')
      .split(/(?<!\\)\|/)
      .map((cell) => spansOf(cell.trim().replaceAll('\\|', '|'), row === 0 ? bold : plain)),
  )
  const count = rows.reduce((most, { length }) => Math.max(most, length), 0)
  const room = width - 3 * (count - 1)
  if (room < NARROWEST_CELL * count) return undefined
  const sizeOf = (cell: Span[] = []) => Math.min(room, sum(cell.map(({ text }) => widthOf(text))))
  const widths = Array.from({ length: count }, (_, at) =>
    rows.reduce((most, row) => Math.max(most, sizeOf(row[at])), 1),
  )
  while (sum(widths) > room) widths[widths.indexOf(Math.max(...widths))]--

  const [head, ...body] = rows.map((row) => {
    const cells = widths.map((size, at) => broken(row[at] ?? [], size))
    return Array.from({ length: Math.max(...cells.map(({ length }) => length)) }, (_, line) =>
      cells.map((cell, at) => fit(cell[line] ?? '', widths[at])).join(dim(' │ ')),
    )
  })
  return [...head, dim(widths.map((size) => '─'.repeat(size)).join('─┼─')), ...body.flat()]
}
