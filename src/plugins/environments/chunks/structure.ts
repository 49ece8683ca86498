/** Reads a document's outline: its sections, its code, and where in its file an offset lies. */
import type { Document } from 'reins'

export type Span = { start: number; end: number }

/** Between a document's title and the headings under it. */
export const UNDER = ' › '
const LONGEST_HEADING = 120

export class Structure {
  private readonly outline: Required<Document>['outline']
  private readonly codeStarts: number[]

  constructor(private readonly document: Document) {
    this.outline = document.outline ?? {}
    this.codeStarts = this.outline.code?.map(({ start }) => start) ?? []
  }

  get hasHeadings(): boolean {
    return Boolean(this.outline.headings?.length)
  }

  /** Each page, or each heading with what follows it. A heading with nothing under it joins the next. */
  sections(): (Span & { title: string })[] {
    const { title, text } = this.document
    const { pages, headings = [] } = this.outline
    if (pages) return pages.map((start, at) => ({ title, start, end: pages[at + 1] ?? text.length }))
    const sections: (Span & { title: string })[] = []
    let above: { name: string; level: number }[] = []
    let [start, bodyStart] = [0, 0]
    function close(end: number): void {
      const names = above.flatMap(({ name }) => (name && name !== title ? name : [])).slice(-2)
      sections.push({ title: [title, ...names].join(UNDER), start, end })
      start = end
    }
    for (const { level, ...heading } of headings) {
      if (/[\p{L}\p{N}]/u.test(text.slice(bodyStart, heading.start))) close(heading.start)
      const name = text
        .slice(heading.start, heading.end)
        .replace(/\s+/g, ' ')
        .replace(/ ?[¶#]$/, '')
      above = [...above.filter((each) => each.level < level), { name: name.slice(0, LONGEST_HEADING), level }]
      bodyStart = heading.end
    }
    close(text.length)
    return sections
  }

  codeAt(offset: number): Span | undefined {
    const code = this.outline.code?.[countUpTo(this.codeStarts, offset) - 1]
    return code && offset < code.end ? code : undefined
  }

  placeOf(offset: number): { file?: string; line?: number; page?: number } {
    const { file, lines, pages } = this.outline
    return {
      ...(file && { file }),
      ...(lines && { line: countUpTo(lines, offset) }),
      ...(pages && { page: countUpTo(pages, offset) }),
    }
  }
}

/** How many of the sorted numbers are at most `limit`. */
function countUpTo(sorted: number[], limit: number): number {
  let [low, high] = [0, sorted.length]
  while (low < high) {
    const middle = (low + high) >> 1
    if (sorted[middle] <= limit) low = middle + 1
    else high = middle
  }
  return low
}
