/** Cuts documents into chunks, which never cross a heading or a page's end, nor a paragraph's unless it is short. */
import type { Document } from 'reins'
import { type Span, Structure } from './structure.ts'
import { type Table, tablesIn } from './tables.ts'

export type Chunk = {
  /** Its document's, and then the headings above it. */
  title: string
  text: string
  document: number
  /** Counts through all the documents. The chunks of one paragraph share it. */
  paragraph: number
  /** Where `text` lies in its document, but for a table's header that was put before it. */
  start: number
  end: number
  /** Where it starts, if it was read from a file. */
  file?: string
  line?: number
  page?: number
}

/** The gap after a sentence. A full stop after a lone capital marks an initial. */
const SENTENCE_END = /(?<=[.!?।۔؟։።]["'”’)\]]?)(?<!\b\p{Lu}\.)\s+(?!\p{Ll})|(?<=[。！？။។])|\n/gu

/** A table's header is repeated in each of its chunks, up to so many characters. */
const LONGEST_HEADER = 1000

/** A block of code stays whole up to this many times the size of a chunk. */
const WHOLE_CODE = 3
const CODE_BREAKS = [/\n\n(?=\S)/g, /\n\s*\n/g, /\n/g]

export function chunksOf(documents: Document[], size: number): Chunk[] {
  let paragraphs = 0
  return documents.flatMap((source, document) => {
    const { text } = source
    const structure = new Structure(source)
    return structure.sections().flatMap(({ title, ...section }) =>
      paragraphsOf(text, section, size, structure).flatMap((span) => {
        const paragraph = paragraphs++
        const tables = tablesIn(text.slice(span.start, span.end))
        const tableAt = (at: number) =>
          structure.codeAt(at)
            ? undefined
            : tables.find(({ start, end }) => start <= at - span.start && at - span.start < end)
        return cut(text, span, size, structure, tableAt).flatMap((piece) => {
          const part = text.slice(piece.start, piece.end)
          const own = part.trim()
          if (!own) return []
          const start = piece.start + part.search(/\S/)
          const header = tableAt(start)?.header.slice(0, LONGEST_HEADER)
          const place = { document, paragraph, start, end: start + own.length, ...structure.placeOf(start) }
          return { title, text: header ? `${header}\n${own}` : own, ...place }
        })
      }),
    )
  })
}

const isShort = ({ start, end }: Span, size: number) => end - start <= WHOLE_CODE * size

/** Split at blank lines. One shorter than half a chunk, such as a heading, joins the next, and so does one that leads into code. */
function paragraphsOf(text: string, section: Span, size: number, structure: Structure): Span[] {
  const spans: Span[] = []
  let { start } = section
  for (const { index, 0: gap } of text.slice(section.start, section.end).matchAll(/\n\s*\n/g)) {
    const [at, next] = [section.start + index, section.start + index + gap.length]
    const code = structure.codeAt(next)
    if (at - start < size / 2 || (code && (isShort(code, size) || /\s/.test(text[next])))) continue
    spans.push({ start, end: at })
    start = at
  }
  // A scrap at the end of a section has nothing after it to join.
  const last = structure.hasHeadings && section.end - start < size / 2 ? spans.pop() : undefined
  return [...spans, { start: last?.start ?? start, end: section.end }]
}

/** Into the number of near-equal parts that comes closest to `size`, so that no scrap is left at the end. */
function cut(
  text: string,
  { start, end }: Span,
  size: number,
  structure: Structure,
  tableAt: (at: number) => Table | undefined,
): Span[] {
  const spans: Span[] = []
  let from = start
  for (let parts = Math.round((end - from) / size); parts > 1; parts = Math.round((end - from) / size)) {
    const ideal = Math.round((end - from) / parts)
    const window = text.slice(from, from + Math.round(ideal * 1.5))
    const own = structure.codeAt(from + ideal) ? CODE_BREAKS : tableAt(from + ideal) ? [/\n/g] : []
    let length: number | undefined
    for (const boundary of [...own, SENTENCE_END, /\s/g]) length ??= nearest(window, boundary, ideal)
    let to = from + (length ?? wholeCharacters(window, ideal))
    const code = structure.codeAt(to)
    if (code && isShort(code, size)) to = code.start - from > size ? code.start : Math.min(end, code.end)
    spans.push({ start: from, end: to })
    from = to
  }
  return [...spans, { start: from, end }]
}

function nearest(window: string, boundary: RegExp, ideal: number): number | undefined {
  return Array.from(window.matchAll(boundary), ({ index }) => index)
    .filter((index) => index >= ideal / 2)
    .sort((a, b) => Math.abs(a - ideal) - Math.abs(b - ideal))[0]
}

function wholeCharacters(window: string, length: number): number {
  return (window.codePointAt(length - 1) ?? 0) > 0xffff ? length + 1 : length
}

/** A chunk as retrievers and the answering model read it. */
export function withTitle({ title, text }: Document): string {
  return title ? `${title}: ${text}` : text
}

/** With this estimate, budgets need no tokenizer and are the same for every model. */
export const BYTES_PER_TOKEN = 4

/** An episode that was stored without `bytes` counted characters, and is replayed as it was played. */
export function tokensOf(chunk: Document & { bytes?: number }): number {
  return Math.ceil((chunk.bytes ?? withTitle(chunk).length) / BYTES_PER_TOKEN)
}
