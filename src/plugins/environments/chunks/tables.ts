/** Finds tables in plain text, so that each of their chunks can have the header. */

/** `start` is where the table's first line ends. */
export type Table = { header: string; start: number; end: number }

/** Two rows of cells, and all up to a blank line. A row with one cell filled has no bar, and does not end its table. */
const FROM_TWO_ROWS = /(?:^(?=.*[|\t]).+\r?\n){2}(?:(?=.*\S).+(?:\r?\n|$))*/gm
const CELL_END = /[|\t]/
const RULE = /^(?=.*-)[ |:-]+$/
/** Lines of a list or of code can have a bar each too. */
const NOT_A_HEADER = /^\s|^[-*+] |[`;{]|(?:^|[|\t])[^|\t]{60}/
const AT_MOST_A_CAPTION = /(?:^|\n\r?\n)(?:.*\r?\n){0,2}$/

/** Markdown's, those that were read from HTML, and those whose cells are parted by tabs. */
export function tablesIn(text: string): Table[] {
  return Array.from(text.matchAll(FROM_TWO_ROWS)).flatMap(({ index, 0: block }) => {
    const lines = block.split('\n')
    const rows = lines.slice(0, lines.findLastIndex((line) => CELL_END.test(line)) + 1)
    const [first, second] = rows.slice(0, 2).map((row) => row.trimEnd())
    const isRuled = RULE.test(second)
    const isMostlyCells = rows.filter((row) => CELL_END.test(row)).length > 0.75 * rows.length
    const opensParagraph = AT_MOST_A_CAPTION.test(text.slice(Math.max(0, index - 200), index))
    if (!isRuled && (NOT_A_HEADER.test(first) || !isMostlyCells || !opensParagraph)) return []
    const header = (isRuled ? `${first}\n${second}` : first).replace(/ +/g, ' ').replace(/-{4,}/g, '---')
    return { header: header.trim(), start: index + first.length, end: index + rows.join('\n').length }
  })
}
