import { BadRow, UserError } from '../base/errors.ts'
import type { DataRecord, FormatContext, Message, Row } from '../contracts/index.ts'
import { type Columns, fieldsOf, type Mapping, MOST_MAPPINGS } from './columns.ts'
import { refuseGuessing, refuseUnscaled, WHICH_IS_WHICH, whyNoPreference } from './doubts.ts'
import { BESIDE, BESIDE_FIELDS, IN_PROMPT, MEDIA, ROLE_COLUMN, refuseMedia } from './formats/beside.ts'
import { Cells } from './formats/cells.ts'
import type { Layout } from './formats/layout.ts'
import { stepsOf } from './formats/sources.ts'
import { listed, noRows, refuseManyBadRows } from './problems.ts'
import { columnKey, type Fields, type FileRecord, isFields, type Problem } from './read/fields.ts'
import { isRow } from './stored.ts'

/** How much of a file decides its format. */
const SAMPLE_BYTES = 8 * 2 ** 20
const SAMPLE_RECORDS = 50_000
/** A cap for files whose columns' names are data, and so differ from row to row. */
const MOST_NAMES = 10_000
const FEW_VALUES = 4

type Sound = Exclude<FileRecord, Problem>

interface Findings {
  format: string
  /** One for each row that was skipped. */
  problems: Problem[]
  unusedColumns: string[]
}

/** Turns a file's records into rows as they come, in the format that most of the first ones have. */
export class Recogniser {
  private format?: Layout
  private sample: Sound[] = []
  private sampleSize = 0
  /** The fields in use that are no format's own. */
  private readonly besides = new Set([ROLE_COLUMN])
  /** Rows may differ in which of a field's names they use. */
  private readonly mappings = new Set<Mapping>()
  private rowCount = 0
  private readonly held: Row[] = []
  /** The records of a format that reads them all at once, with their lines. */
  private readonly gathered = new Map<DataRecord, number>()
  /** Those of `BESIDE` that the format does not read itself. */
  private added: string[] = []
  private readonly problems: Problem[] = []
  /** Each column's first few different values. */
  private readonly values = new Map<string, Set<unknown>>()
  private readonly collections: FormatContext['collections'] = new Map()

  constructor(
    private readonly file: string,
    private readonly columns: Columns,
    private readonly given: Pick<FormatContext, 'scale' | 'folder'>,
  ) {}

  /** The rows that this record makes ready. */
  add(record: FileRecord): Row[] {
    if ('problem' in record) {
      this.skip(record)
      return []
    }
    const columns = Object.keys(record.fields)
    const changed = columns.filter((name) => this.isNewValue(name, record.fields[name]))
    if (this.format) {
      const rows = this.read(this.format, record, columns)
      // A label, or the first bad one, may come after the sample.
      for (const name of this.format.isOpen ? changed : []) {
        const records = Array.from(this.values.get(name) ?? [], (value) => ({ [name]: value }))
        this.doubt(
          this.format,
          records,
          rows,
          this.leftOver(this.format, columns).filter((each) => each === name),
        )
      }
      return this.release(rows)
    }
    this.sample.push(record)
    this.sampleSize += record.size ?? 0
    const isEnough = this.sampleSize >= SAMPLE_BYTES || this.sample.length >= SAMPLE_RECORDS
    return isEnough ? this.release(this.settle()) : []
  }

  /** The rows that were still waiting. Throws if the file gave none at all. */
  end(): Row[] {
    const rows = this.sample.length > 0 ? this.settle() : []
    const skip = (record: DataRecord, problem: string) => this.skip({ line: this.gathered.get(record) ?? 0, problem })
    const joined = this.format?.readAll?.([...this.gathered.keys()], skip) ?? []
    this.rowCount += joined.length
    if (this.rowCount === 0) throw noRows(this.file, this.findings().problems)
    return this.held.splice(0).concat(rows, joined)
  }

  findings(): Findings {
    const { format, problems } = this
    return {
      format: format?.name ?? '',
      problems: problems.sort((one, other) => one.line - other.line),
      unusedColumns: !format || format.uses?.includes('others') ? [] : this.neverUsed(format),
    }
  }

  private isNewValue(column: string, value: unknown): boolean {
    if (!this.values.has(column) && this.values.size < MOST_NAMES) this.values.set(column, new Set())
    const seen = this.values.get(column)
    if (!seen || seen.size >= FEW_VALUES || seen.has(value)) return false
    seen.add(value)
    return true
  }

  private settle(): Row[] {
    const { file, columns, given } = this
    const [sample, names] = [this.sample.splice(0), [...this.values.keys()]]
    const absent = this.absentColumn(sample, names)
    if (absent) throw new UserError(`${file} has no column "${absent}". It has ${listed(names)}.`)

    const format = this.commonestFormat(sample)
    if (!format) {
      const advice = given.folder
        ? 'Say which is which, as in --map prompt=COLUMN --map reference=COLUMN.'
        : WHICH_IS_WHICH
      const mapped = Object.keys(columns.map)
      const misfit = mapped.length > 0 ? `, and no format reads them with ${mapped.join(', ')} from --map` : ''
      throw new UserError(`${file} has the columns ${listed(names)}${misfit}. ${advice}`)
    }
    if (given.scale && !format.uses?.includes('scale'))
      throw new UserError(`${file} reads as ${format.name}, which takes no scale. Leave out --scale.`)
    this.format = format
    const records = sample.map(({ fields }) => fields)
    const own = [...format.needs, ...(format.optional ?? [])]
    this.added = Object.keys(BESIDE).filter((field) => !own.includes(field))
    if (format.isOpen && format.uses?.includes('scale') && format.needs.includes('label') && !given.scale)
      refuseUnscaled(
        file,
        records.map((fields) => this.recordOf(format, fields).fields.label),
      )

    const rows = sample.flatMap((record) => this.read(format, record))
    this.doubt(format, records, rows, this.leftOver(format, names))
    const question = !format.needs.some((field) => field in columns.map) && format.question?.(file, rows)
    if (question) throw new UserError(question)
    if (format.needsMajority && rows.length < sample.length / 2) {
      const { problems } = this.findings()
      const isLabel = problems[0]?.problem.startsWith('"label"')
      const advice = isLabel ? ' If that column is no verdict, name it with --ignore.' : ''
      if (rows.length === 0) throw new UserError(noRows(file, problems).message + advice)
      const [{ line, problem }] = problems
      throw new UserError(`Most of ${file} does not read as ${format.name}. On line ${line}, ${problem}.${advice}`)
    }
    return rows
  }

  /** One that `--map` or `--ignore` names. */
  private absentColumn(sample: Sound[], names: string[]): string | undefined {
    const { columns } = this
    const isFilled = (field: string) => sample.some(({ fields }) => columns.fieldsOf(fields)[field] !== undefined)
    const unfilled = Object.keys(columns.map).find((field) => !isFilled(field))
    const keys = names.map(columnKey)
    const isThere = (path: string) => [path, stepsOf(path)[0]].some((name) => keys.includes(columnKey(name)))
    return unfilled ? columns.map[unfilled] : columns.ignore.find((path) => !isThere(path))
  }

  /** Going by the majority makes a pair that lacks a side a bad row, not a prompt. It must use all of `--map`. */
  private commonestFormat(sample: Sound[]): Layout | undefined {
    const { columns, given } = this
    const mapped = Object.keys(columns.map).filter((field) => !BESIDE_FIELDS.includes(field))
    const candidates = columns.formats.filter(
      (format) =>
        Boolean(format.uses?.includes('folder')) === Boolean(given.folder) &&
        mapped.every((field) => fieldsOf(format).includes(field)),
    )
    const counts = new Map(candidates.map((format) => [format, 0]))
    for (const { fields } of sample) {
      const mapping = columns.mappingOf(Object.keys(fields))
      const format = mapping.formats().find((each) => {
        if (!counts.has(each)) return false
        const record = new Cells(mapping.fieldsOf(fields, each))
        return each.needs.every((field) => record.fields[field] !== undefined) && (each.accepts?.(record) ?? true)
      })
      if (format) counts.set(format, (counts.get(format) ?? 0) + 1)
    }
    const most = Math.max(0, ...counts.values())
    return most > 0 ? candidates.find((format) => counts.get(format) === most) : undefined
  }

  private doubt(format: Layout, records: Fields[], rows: Row[], unusedColumns: string[]): void {
    refuseGuessing({ file: this.file, format, columns: this.columns, records, rows, unusedColumns })
  }

  private recordOf(format: Layout, fields: Fields, columns = Object.keys(fields)): Cells {
    const mapping = this.columns.mappingOf(columns)
    if (this.mappings.size < MOST_MAPPINGS) this.mappings.add(mapping)
    return new Cells(mapping.fieldsOf(fields, format))
  }

  private read(format: Layout, { line, fields }: Sound, columns = Object.keys(fields)): Row[] {
    const skip = (problem: string) => this.skip({ line, problem })
    const others = format.uses?.includes('others')
      ? Object.fromEntries(this.leftOver(format, columns).map((column) => [column, fields[column]]))
      : {}
    try {
      const record = this.recordOf(format, fields, columns)
      if (format.isOpen) refuseMedia(record)
      if (format.readAll) this.gathered.set(record, line)
      const { scale, folder } = this.given
      const read = format.read(record, { file: this.file, scale, folder, collections: this.collections, others, skip })
      const rows = (Array.isArray(read) ? read : [read]).map((row) =>
        this.completed(checked(row, format), record, format),
      )
      const isPair = format.isOpen && rows[0]?.kind === 'preference'
      const fault = isPair && whyNoPreference(fields, columns, () => this.leftOver(format, columns))
      if (fault) throw new BadRow(fault)
      this.rowCount += rows.length
      return rows
    } catch (error) {
      if (!(error instanceof BadRow)) throw error
      skip(error.message)
      return []
    }
  }

  /** With what the columns beside the format's own add. A plugin's task has its own use for its prompt. */
  private completed(given: Row, record: DataRecord, { isOpen, uses }: Layout): Row {
    const isOwn = !isOpen && ('data' in given || uses?.includes('others'))
    let row = given
    for (const field of this.added) {
      if (!record.has(field) || (isOwn && IN_PROMPT.includes(field))) continue
      const changed = BESIDE[field](row, record)
      if (changed) this.besides.add(field)
      row = changed ?? row
    }
    return row
  }

  private skip(problem: Problem): void {
    refuseManyBadRows(this.file, this.problems.push(problem), problem)
  }

  private release(rows: Row[]): Row[] {
    if (!this.format?.uses?.includes('collections')) return rows
    for (const row of rows) this.held.push(row)
    return []
  }

  private neverUsed(format: Layout): string[] {
    const used = new Set(
      [...this.mappings].flatMap((mapping) => {
        const left = new Set(mapping.leftOver(format, []))
        return mapping.columns.filter((name) => !left.has(name))
      }),
    )
    return this.leftOver(format, [...this.values.keys()]).filter((name) => !used.has(name))
  }

  private leftOver(format: Layout, names: string[]): string[] {
    return this.columns.mappingOf(names).leftOver(format, format.isOpen ? [...this.besides, ...MEDIA] : this.besides)
  }
}

/** A row of the wrong shape would be stored, and then left out as damaged. */
function checked(row: Row, { name }: Layout): Row {
  if (!isFields(row) || !isRow(row) || (row.kind === 'rating' && (row.score < 0 || row.score > 1))) {
    throw new UserError(
      `The format "${name}" made something that is no row. Have its read() return a kind, lists of messages, and any score from 0 to 1.`,
    )
  }
  if (row.kind === 'preference' && areSame(row.chosen, row.rejected)) throw new BadRow('its two replies are the same')
  return row
}

/** The first texts nearly always differ, which is quicker to see. */
function areSame(one: Message[], other: Message[]): boolean {
  return one[0]?.content === other[0]?.content && JSON.stringify(one) === JSON.stringify(other)
}
