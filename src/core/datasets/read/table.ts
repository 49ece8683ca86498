import { parse } from 'csv-parse/sync'
import { UserError } from '../../errors.ts'
import { columnKey, countNewlines, type FileRecord } from './fields.ts'

const DELIMITERS = [',', ';', '\t', '|']
/** In a file of one column, a comma is just a comma. */
const NO_DELIMITER = '\0'
const HEADER_WITHIN_LINES = 30

interface Dialect {
  delimiter: string
  /** Typed by hand, with a space after each delimiter. Otherwise a leading space belongs to the text. */
  isPadded: boolean
}

interface Header extends Dialect {
  names: string[]
  line: number
}

interface TableRow {
  line: number
  cells: string[]
  raw: string
}

/** Reads CSV or TSV. The header is the first row that names the most known columns, and what is above it is a title. */
export function readTable(file: string, text: string, isKnownColumn: (name: string) => boolean): FileRecord[] {
  const lines = text.split('\n')
  const header = findHeader(lines.slice(0, HEADER_WITHIN_LINES), isKnownColumn)
  if (!header) return []
  const known = header.names.filter(isKnownColumn).map(columnKey)
  const twice = known.find((key, index) => known.indexOf(key) !== index)
  if (twice) throw new UserError(`${file}:${header.line} has two columns named "${twice}". Rename one of them.`)

  const { rows, unclosedAt } = parseRows(lines.slice(header.line).join('\n'), header, header.line + 1)
  if (unclosedAt) throw new UserError(`${file}:${unclosedAt} opens a quote that never closes. Close or remove it.`)
  return rows.filter(({ cells }) => !cells.every(isBlank)).map((row) => toRecord(row, header.names))
}

function findHeader(lines: string[], isKnownColumn: (name: string) => boolean): Header | undefined {
  const candidates = lines.flatMap((text, index) =>
    [NO_DELIMITER, ...DELIMITERS].map((delimiter) => {
      const dialect = { delimiter, isPadded: text.includes(`${delimiter} `) }
      const names = parseRows(text, dialect, 1).rows[0]?.cells.map((cell) => cell.trim()) ?? []
      return { ...dialect, names, line: index + 1, known: new Set(names.filter(isKnownColumn).map(columnKey)).size }
    }),
  )
  const mostKnown = Math.max(...candidates.map(({ known }) => known))
  if (mostKnown > 0) return candidates.find(({ known }) => known === mostKnown)
  // Nothing is recognised. The first row with several cells at least gives the user the names to map.
  const widths = candidates.map(({ names }) => Math.min(2, names.filter((name) => name).length))
  return candidates.find((_, index) => widths[index] > 0 && widths[index] === Math.max(...widths))
}

function parseRows(
  text: string,
  { delimiter, isPadded }: Dialect,
  firstLine: number,
): { rows: TableRow[]; unclosedAt?: number } {
  const rows: TableRow[] = []
  let line = firstLine
  const keep = (found: unknown) => {
    const { record: cells, raw } = found as { record: string[]; raw: string }
    rows.push({ line, cells, raw })
    line += 1 + countNewlines(cells.join(''))
    return null
  }
  try {
    const lenient = { relax_column_count: true, relax_quotes: true, ltrim: isPadded }
    parse(text, { delimiter, record_delimiter: '\n', raw: true, on_record: keep, ...lenient })
    return { rows }
  } catch {
    return { rows, unclosedAt: line }
  }
}

function toRecord({ line, cells, raw }: TableRow, names: string[]): FileRecord {
  if (cells.slice(names.length).some((cell) => !isBlank(cell))) {
    return { line, problem: `it has ${cells.length} cells for ${names.length} columns; put its text in quotes` }
  }
  // The parser keeps an opening quote whose partner it never found, along with the rows that it swallowed.
  if (cells.some((cell) => cell.startsWith('"') && cell.includes('\n')) && !raw.includes('"""')) {
    return { line, problem: `a quote is left open, as far as line ${line + countNewlines(cells.join(''))}` }
  }
  if (names.every((name, index) => name === (cells[index] ?? '').trim())) {
    return { line, problem: 'it repeats the header' }
  }
  if (cells.some((cell) => /^\[\{'(role|content)':/.test(cell))) {
    return { line, problem: 'its messages are written as Python, not JSON; save the table as JSON Lines' }
  }
  const named = names.flatMap((name, index) => (name ? [[name, cellValue(cells[index] ?? '')]] : []))
  return { line, fields: Object.fromEntries(named) }
}

/** A cell is text, unless it is empty or holds messages as JSON. */
function cellValue(cell: string): unknown {
  if (isBlank(cell)) return null
  try {
    return /^\s*[[{]/.test(cell) && cell.includes('"role"') ? JSON.parse(cell) : cell
  } catch {
    return cell
  }
}

function isBlank(cell: string): boolean {
  return cell.trim() === ''
}
