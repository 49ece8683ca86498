import { dirname, relative } from 'node:path'
import type { Activity } from '../base/activity.ts'
import { UserError } from '../base/errors.ts'
import type { Folder, Format, Row, Scale } from '../contracts/index.ts'
import { Blanker } from './blanker.ts'
import { type ColumnMap, Columns } from './columns.ts'
import { Flattener } from './formats/apps.ts'
import { withGeneral } from './formats/index.ts'
import { OwnSplits } from './own-splits.ts'
import { describeProblems, listed } from './problems.ts'
import { Broken } from './read/bytes.ts'
import { isDocument } from './read/document.ts'
import type { FileRecord, Problem } from './read/fields.ts'
import { isAboutTheFolder, questionsAmong, readFolder } from './read/folder.ts'
import { filesUnder, type Input, inputsOf, isDataFile, isFolder } from './read/paths.ts'
import { PROSE_FILE } from './read/prose.ts'
import { SPLIT_COLUMN } from './read/split-names.ts'
import { type Part, partsOf } from './read/stream.ts'
import { readText } from './read/text.ts'
import { Recogniser } from './recognise.ts'
import type { SplitName } from './split.ts'

export interface SourceOptions {
  map?: ColumnMap
  /** Columns to pass over, whatever their names suggest. */
  ignore?: string[]
  scale?: Scale
  /** That of files that are neither UTF-8 nor UTF-16. */
  encoding?: string
  /** A folder of the user's own files, which the source's questions are about. */
  documents?: string
  /** Leaves known keys in the rows. It is only for telling whether a file is the one that a run started with. */
  keepsKeys?: boolean
  /** Whether a source that is all of one held-out split stays in it. By default its rows are split as any others. */
  keepsLoneSplit?(split: SplitName): boolean
  onActivity?(activity: Activity): void
}

/** The rows in some files, folders and archives, read as they are asked for. The rest is known once they have been. */
export class Source {
  readonly formats = new Set<string>()
  readonly unusedColumns = new Set<string>()
  /** One for each row that was skipped. */
  readonly problems: Problem[] = []
  /** All that was left out, in sentences. */
  readonly notes: string[] = []
  /** The files that broke off or could not be read at all, each as a sentence. */
  readonly failures: string[] = []
  /** The splits that its names or its `split` column speak of. */
  splits: SplitName[] = []
  private readonly columns: Columns
  private readonly blanker = new Blanker()
  private folder?: Folder
  private kind?: Row['kind']

  constructor(
    private readonly paths: string[],
    /** Those of the plugins. */
    formats: Format[],
    private readonly options: SourceOptions = {},
  ) {
    this.columns = new Columns(withGeneral(formats), options.map, options.ignore)
  }

  /** At least one, all of one kind, with known keys blanked. A file that fails costs only itself, unless no other gives a row. */
  async *rows(): AsyncGenerator<Row> {
    for await (const batch of this.batches()) yield* batch
  }

  /** The same rows, many at a time. */
  async *batches(): AsyncGenerator<Row[]> {
    const inputs = await this.inputs()
    const total = inputs.reduce((sum, { size }) => sum + size, 0)
    const splits = new OwnSplits(inputs, {
      partsOf: (input) => partsOf(input, { isKnownColumn: this.columns.isKnown, encoding: this.options.encoding }),
      splitCellOf: (record) => this.columns.mappingOf(Object.keys(record)).sources.get(SPLIT_COLUMN)?.pick(record),
      keepsLoneSplit: this.options.keepsLoneSplit,
    })
    let done = 0
    for (const input of inputs) {
      const end = done + input.size
      const onBytes = (count: number) => {
        done += count
        if (total > 2 ** 23) this.options.onActivity?.({ text: `Reading ${input.name}`, done, total, unit: 'bytes' })
      }
      try {
        for await (const part of await this.partsOf(input, onBytes))
          for await (const rows of this.rowsOf(part)) {
            await splits.place(input, part.name, rows)
            this.splits = splits.named
            yield rows
          }
      } catch (error) {
        this.fail(input.name, error)
      }
      done = end
    }
    if (!this.kind) throw new UserError(this.failures[0] ?? `${this.paths[0]} holds no data file. Check the path.`)
    this.notes.push(...this.failures, ...this.blanker.notes())
  }

  private async inputs(): Promise<Input[]> {
    let { documents } = this.options
    const files = this.paths.flatMap((path) => {
      const inside = isFolder(path) ? filesUnder(path) : [path]
      refuseArrow(path, inside)
      if (!isFolder(path)) return path
      const questions = this.paths.length === 1 && !documents && questionsAmong(inside)
      if (!questions) return this.dataAmong(path, inside)
      documents = path
      return questions
    })
    const inputs = inputsOf(files)
    if (documents) {
      const { leftOut, ...folder } = await readFolder(documents, { except: files, encoding: this.options.encoding })
      this.folder = folder
      if (leftOut.length > 0)
        this.notes.push(`Left out of ${documents}, as their text cannot be read: ${listed(leftOut)}.`)
    }
    return inputs
  }

  private dataAmong(folder: string, files: string[]): string[] {
    const hasData = files.some(isDataFile)
    const isTaken = hasData ? isDataFile : (file: string) => PROSE_FILE.test(file) && !isAboutTheFolder(file)
    const others = files.filter((file) => !isTaken(file)).map((file) => relative(folder, file))
    if (others.length === files.length && others.some(isDocument)) {
      throw new UserError(
        `${folder} has documents but no questions. Ask about it in a chunks session, add a questions.csv, or run: reins data import FILE --documents ${folder}`,
      )
    }
    if (others.length > 0) this.notes.push(`Left out of ${folder}, as not data: ${listed(others)}.`)
    if (!hasData && files.some(isTaken))
      this.notes.push(`${folder} has no questions, so it is text to train on. To ask about it, add a questions.csv.`)
    return files.filter(isTaken)
  }

  private async partsOf(input: Input, onBytes: (count: number) => void): Promise<AsyncIterable<Part> | Part[]> {
    const { encoding } = this.options
    const list =
      this.folder &&
      /\.txt$/i.test(input.name) &&
      questionList(await readText(input.name, undefined, encoding), this.columns)
    return list
      ? [{ name: input.name, records: [list] }]
      : partsOf(input, { isKnownColumn: this.columns.isKnown, encoding, onBytes })
  }

  private async *rowsOf({ name, records }: Part): AsyncGenerator<Row[]> {
    if (!records) {
      this.notes.push(`Left out ${name}, as not data.`)
      return
    }
    const recogniser = new Recogniser(name, this.columns, { scale: this.options.scale, folder: this.folder })
    const flattener = new Flattener(name, {
      map: this.columns.map,
      isIgnored: (column) => this.columns.isIgnored(column),
      hasScale: Boolean(this.options.scale),
    })
    const ready: Row[] = []
    const take = (rows: Row[]) => {
      for (const row of this.ofOneKind(name, rows)) ready.push(row)
    }
    let line = 0
    try {
      try {
        for await (const batch of records) {
          for (const record of flattener.of(batch)) {
            line = record.line
            take(recogniser.add(record))
          }
          yield ready.splice(0)
        }
      } catch (error) {
        if (!(error instanceof Broken)) throw error
        this.fail(name, error, line)
      }
      for (const record of flattener.end()) take(recogniser.add(record))
      take(recogniser.end())
      this.formats.add(flattener.app?.name ?? recogniser.findings().format)
    } catch (error) {
      this.fail(name, error)
    }
    yield ready
    const { problems, unusedColumns } = recogniser.findings()
    for (const column of unusedColumns) this.unusedColumns.add(column)
    for (const problem of problems) this.problems.push({ file: name, ...problem })
    this.notes.push(...describeProblems(name, problems))
  }

  private ofOneKind(name: string, rows: Row[]): Row[] {
    this.kind ??= rows[0]?.kind
    if (rows.every(({ kind }) => kind === this.kind))
      return this.options.keepsKeys ? rows : rows.map(this.blanker.blank)
    throw new UserError(`${name} holds ${rows[0].kind} rows, not ${this.kind} rows. Import it under another name.`)
  }

  private fail(name: string, error: unknown, line = 0): void {
    if (error instanceof UserError) this.failures.push(error.message)
    else if (error instanceof Broken) {
      const extent = line > 0 ? `Read ${name} only as far as line ${line}` : `Cannot read all of ${name}`
      this.failures.push(`${extent}: ${error.message}. Copy or download it again, and import it under the same name.`)
    } else throw error
  }
}

/** What `save_to_disk` writes has a folder for each split, and each loads by itself. */
function refuseArrow(path: string, files: string[]): void {
  const arrow = files.find((file) => file.endsWith('.arrow'))
  if (!arrow || files.some(isDataFile)) return
  const code = `datasets.load_from_disk(${JSON.stringify(dirname(arrow))}).to_parquet("data.parquet")`
  throw new UserError(
    `${path} is in Arrow's format, which Reins does not read. Export each split in Python, as in ${code}, and import that.`,
  )
}

/** A text file with no header is one question on each line. */
function questionList(text: string, columns: Columns): FileRecord[] | undefined {
  const lines = text.split('\n').map((line) => line.trim())
  const first = lines.find(Boolean) ?? ''
  const cells = first.replaceAll('"', '').split(/[\t,;|]/)
  if (/^[[{]/.test(first) || cells.some(columns.isKnown)) return undefined
  return lines.flatMap((prompt, index) => (prompt ? { line: index + 1, fields: { prompt } } : []))
}
