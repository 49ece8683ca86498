import { parse } from 'csv-parse/sync'
import { UserError } from '../../base/errors.ts'
import { inMegabytes, LIMITS } from '../../base/limits.ts'
import { type Cutter, columnKey, countNewlines, type FileRecord, type IsKnownColumn } from './fields.ts'
import { unguarded } from './formula-guard.ts'
import { nested } from './literal.ts'

const DELIMITERS = [',', ';', '\t', '|']
/** In a file of one column, a comma is just a comma. */
const NO_DELIMITER = '\0'
const HEADER_WITHIN_LINES = 30
const LIKE_MESSAGES = /^\s*\[\s*\{\s*["'](role|content)["']\s*:/
/** The columns with which `eval` and `score` begin their tables. All cells in those are plain text, and guarded. */
const OWN_HEADER = /^(?:task,policy,sample|line),(?:.*,)?question,answer(?:,|$)/

interface Dialect {
  delimiter: string
  /** Typed by hand, with a space after each delimiter. Otherwise a leading space belongs to the text. */
  isPadded: boolean
}

interface Heading {
  names: string[]
  line: number
}

type Header = Heading & Dialect

interface TableRow {
  line: number
  cells: string[]
  /** As a text file has it. */
  raw?: string
}

/** Reads CSV or TSV. The header is the first row that names the most known columns, and what is above it is a title. */
export function tableCutter(file: string, start: string, isKnownColumn: IsKnownColumn): Cutter {
  const header = headerOf(file, start, isKnownColumn)
  return (text, line, next) => {
    if (!header) return { records: [], rest: '', line }
    // Half a line of JSON shows itself, but half a line of a table would pass for a row.
    const end = next === 'end' ? text.length : text.lastIndexOf('\n') + 1
    const firstLine = Math.max(line, header.line + 1)
    const body = withoutLines(text.slice(0, end), firstLine - line)
    const { rows, unclosedAt } = parseRows(body, header, firstLine)
    const restLine = unclosedAt ?? line + countNewlines(text.slice(0, end))
    const rest = withoutLines(text, restLine - line)
    if (rest.length > LIMITS.tableRowBytes && (unclosedAt || next === 'more')) {
      const most = inMegabytes(LIMITS.tableRowBytes)
      throw new UserError(
        `${file}:${restLine} starts a row of over ${most}. Close its quote, or save it as JSON Lines.`,
      )
    }
    if (unclosedAt && next === 'end')
      throw new UserError(`${file}:${unclosedAt} opens a quote that never closes. Close or remove it.`)
    const records = rows.filter(({ cells }) => !cells.every(isBlank)).map((row) => toRecord(row, header.names))
    return { records, rest, line: restLine }
  }
}

/** Nothing for a blank file. */
function headerOf(file: string, start: string, isKnownColumn: IsKnownColumn): Header | undefined {
  if (isBlank(start)) return undefined
  const lines = start
    .split('\n', HEADER_WITHIN_LINES)
    .map((line) => (line.length > LIMITS.tableHeaderCharacters ? '' : line))
  const header = findHeader(lines, isKnownColumn)
  if (!header) {
    throw new UserError(
      `${file} has no header. Name its columns within ${HEADER_WITHIN_LINES} lines, on one of at most ${LIMITS.tableHeaderCharacters} characters.`,
    )
  }
  refuseTwins(file, header, isKnownColumn)
  return header
}

function refuseTwins(file: string, { names, line }: Heading, isKnownColumn: IsKnownColumn): void {
  const known = names.filter(isKnownColumn).map(columnKey)
  const twice = known.find((key, index) => known.indexOf(key) !== index)
  if (twice) throw new UserError(`${file}:${line} has two columns named "${twice}". Rename one of them.`)
}

/** Reads a table that is in cells already, as a sheet is. */
export function gridRecords(file: string, rows: string[][], isKnownColumn: IsKnownColumn): FileRecord[] {
  const header = likeliest(headingsOf(rows), isKnownColumn)
  if (!header) return []
  refuseTwins(file, header, isKnownColumn)
  // Notes beside a table have no heading, and shift nothing as a stray comma would.
  return rows.flatMap((cells, at) =>
    at < header.line || header.names.every((name, column) => !name || isBlank(cells[column] ?? ''))
      ? []
      : toRecord({ line: at + 1, cells }, header.names),
  )
}

export function knownInHeader(rows: string[][], isKnownColumn: IsKnownColumn): number {
  return Math.max(0, ...headingsOf(rows).map((heading) => countKnown(heading, isKnownColumn)))
}

function headingsOf(rows: string[][]): Heading[] {
  return rows
    .slice(0, HEADER_WITHIN_LINES)
    .map((cells, at) => ({ names: cells.map((cell) => cell.trim()), line: at + 1 }))
}

function countKnown({ names }: Heading, isKnownColumn: IsKnownColumn): number {
  return new Set(names.filter(isKnownColumn).map(columnKey)).size
}

function withoutLines(text: string, count: number): string {
  let start = 0
  for (let left = count; left > 0; left--) start = text.indexOf('\n', start) + 1 || text.length
  return text.slice(start)
}

function findHeader(lines: string[], isKnownColumn: IsKnownColumn): Header | undefined {
  const candidates = lines.flatMap((text, index) =>
    [NO_DELIMITER, ...DELIMITERS.filter((delimiter) => text.includes(delimiter))].map((delimiter) => {
      const dialect = { delimiter, isPadded: text.includes(`${delimiter} `) }
      const names = parseRows(text, dialect, 1).rows[0]?.cells.map((cell) => cell.trim()) ?? []
      return { ...dialect, names, line: index + 1 }
    }),
  )
  return likeliest(candidates, isKnownColumn)
}

function likeliest<Each extends Heading>(candidates: Each[], isKnownColumn: IsKnownColumn): Each | undefined {
  const known = candidates.map((heading) => countKnown(heading, isKnownColumn))
  if (Math.max(...known) > 0) return candidates[known.indexOf(Math.max(...known))]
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
    const limits = { max_record_size: LIMITS.tableRowBytes }
    parse(text, { delimiter, record_delimiter: '\n', raw: true, on_record: keep, ...lenient, ...limits })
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
  if (raw && cells.some((cell) => cell.startsWith('"') && cell.includes('\n')) && !raw.includes('"""')) {
    return { line, problem: `a quote is left open, as far as line ${line + countNewlines(cells.join(''))}` }
  }
  if (names.every((name, index) => name === (cells[index] ?? '').trim())) {
    return { line, problem: 'it repeats the header' }
  }
  const isOwn = OWN_HEADER.test(names.join())
  const values = cells.map((cell) => (isOwn ? unguarded(cell) || null : cellValue(cell)))
  if (!isOwn && values.some((value) => typeof value === 'string' && LIKE_MESSAGES.test(value))) {
    return { line, problem: 'its list of messages is broken or cut short; save the table as JSON Lines' }
  }
  // Of two columns with one name, the first that is filled counts.
  const named = new Map<string, unknown>()
  for (const [index, name] of names.entries()) if (name) named.set(name, named.get(name) ?? values[index] ?? null)
  return { line, fields: Object.fromEntries(named), size: (raw ?? cells.join()).length }
}

/** A cell is text, unless it is empty or holds messages. */
function cellValue(cell: string): unknown {
  if (isBlank(cell)) return null
  return /["']role["']/.test(cell) ? nested(cell) : cell
}

function isBlank(cell: string): boolean {
  return cell.trim() === ''
}
