/**
 * A dataset in the workspace is two files of JSON Lines, and two that are worked out from them:
 *   NAME.jsonl       its rows. A question has the id of a list in place of its documents.
 *   NAME.documents   each document once, and each list of them once
 *   NAME.summary     its counts
 *   NAME.index       where each row is, if it is large
 * NAME.origin names the split of the lone validation or test file that it began with, whose rows went to every split.
 */
import { existsSync, openSync, readFileSync, rmSync, statSync } from 'node:fs'
import { stemsIn, writeWhole, writing } from '../base/files.ts'
import { appendLines, LineTail, type Place, SLICE_BYTES } from '../base/json-lines.ts'
import type { Row } from '../contracts/index.ts'
import { FORMAT_VERSION, refuseNewerFormat } from '../store/migrations.ts'
import type { Workspace } from '../store/workspace.ts'
import { type Entry, isEntry, Library, withDocuments } from './library.ts'
import { type Pace, paced } from './pace.ts'
import { questionData, summariseQuestions } from './questions.ts'
import { Remembered, stampOf } from './remembered.ts'
import { Indexer, LARGE, type Loaded, type Opened, RowFile, type RowIndex } from './row-file.ts'
import { splitOfRow } from './split.ts'
import { countIn, type Overview, summarise } from './summary.ts'

const FOLDER = 'datasets'
const EXTENSION = '.jsonl'
/** In bytes. Less than this is as quickly counted again. */
const WORTH_REMEMBERING = 2 ** 17

type Placed = { row: Row; bare: Row; place: Place }

export function storedNames(workspace: Workspace): string[] {
  return stemsIn(workspace.path(FOLDER), EXTENSION)
}

export class StoredDataset {
  /** Whoever changes the dataset holds the lock on this. */
  readonly rowFile: string
  private readonly documentFile: string
  private readonly originFile: string
  private readonly overviews: Remembered<Overview>
  private readonly indexes: Remembered<RowIndex>
  /** How far the latest reading of the rows has got. */
  private reached = 0

  constructor(
    private readonly workspace: Workspace,
    private readonly name: string,
  ) {
    this.rowFile = workspace.path(FOLDER, `${name}${EXTENSION}`)
    this.documentFile = workspace.path(FOLDER, `${name}.documents`)
    this.originFile = workspace.path(FOLDER, `${name}.origin`)
    this.overviews = new Remembered(workspace.path(FOLDER, `${name}.summary`))
    this.indexes = new Remembered(workspace.path(FOLDER, `${name}.index`))
  }

  get isEmpty(): boolean {
    return sizeOf(this.rowFile) === 0
  }

  get origin(): string | undefined {
    return existsSync(this.originFile) ? readFileSync(this.originFile, 'utf8') : undefined
  }

  set origin(split: string) {
    writeWhole(this.originFile, split)
  }

  /** The rows as they are stored, without their documents. */
  *bareRows(): Generator<Row> {
    for (const { line } of tailOf<Row>(this.rowFile, isRow).each(SLICE_BYTES)) yield line
  }

  *entries(): Generator<Entry> {
    for (const { line } of tailOf<Entry>(this.documentFile, isEntry).each(SLICE_BYTES)) yield line
  }

  first(count: number): Row[] {
    const rows: Row[] = []
    if (count > 0) for (const { row } of this.rows([])) if (rows.push(row) >= count) break
    return rows
  }

  /** The row at a position, also as it is stored, and where. */
  async find(position: number, pace?: Pace): Promise<Placed | undefined> {
    let [found, at]: [Placed | undefined, number] = [undefined, 0]
    const rows = this.rows([])
    function* untilFound(): Iterable<Placed> {
      for (const placed of rows) {
        if (at++ === position) found = placed
        if (found) return
        yield placed
      }
    }
    await paced(untilFound(), () => {}, pace, this.progress())
    pace?.onActivity?.({ text: `Reading ${this.name}`, done: 1, total: 1 })
    return found
  }

  async load(pace?: Pace): Promise<Loaded> {
    const [rows, notes]: [Row[], string[]] = [[], []]
    await paced(this.rows(notes), ({ row }) => rows.push(row), pace, this.progress())
    return { rows, notes }
  }

  /** As `load`, but a large dataset without documents stays on the disk. */
  async open(pace?: Pace): Promise<Opened> {
    if (!this.isIndexed()) return this.load(pace)
    // Opened before indexing: if the file is replaced meanwhile, the rows' checksums then show it.
    const descriptor = openSync(this.rowFile, 'r')
    const stamp = this.stamp()
    let [overview, index] = [this.overviews.find(stamp), this.indexes.find(stamp)]
    if (!overview || !index) ({ overview, index } = await this.survey(pace))
    return index ? { rows: new RowFile(this.name, descriptor, index), notes: overview.notes } : this.load(pace)
  }

  /** It reads the rows only if they have changed since they were last counted. */
  async overview(pace?: Pace, isWriter = false): Promise<Overview> {
    return this.overviews.find(this.stamp()) ?? (await this.survey(pace, isWriter)).overview
  }

  /** All of it is on disk when this returns. */
  append(entries: Entry[], bareRows: Row[]): void {
    this.appendTo(this.documentFile, entries)
    this.appendTo(this.rowFile, bareRows)
  }

  /** Rows before documents, so that a crash in between leaves none without its documents. */
  delete(): void {
    writing(this.rowFile, () => {
      for (const each of [this.overviews, this.indexes]) each.forget()
      for (const file of [this.rowFile, this.documentFile, this.originFile]) rmSync(file, { force: true })
    })
  }

  private appendTo(file: string, lines: object[]): void {
    if (lines.length === 0) return
    this.workspace.ensure()
    const stamped = lines.map((line) => ({ format: FORMAT_VERSION, ...line }))
    appendLines(file, stamped, { sync: true })
  }

  /** Documents are read only as far as the rows need them, and are kept as `kept` makes them. */
  private *rows(notes: string[], kept = (entry: Entry) => entry): Generator<Placed> {
    const library = new Library()
    const bareRows = tailOf<Row>(this.rowFile, isRow)
    const documents = tailOf<Entry>(this.documentFile, isEntry)
    const readUpTo = (id: string) => {
      // An import that is under way writes documents before their rows, so the end is looked for anew each time.
      do for (const { line } of documents.read(SLICE_BYTES)) library.add(kept(line))
      while (!library.list(id) && documents.share < 1)
      return library.list(id)
    }
    let lost = 0
    for (const { line, place } of bareRows.each(SLICE_BYTES)) {
      this.reached = place.end
      const id = line.kind === 'prompt' && (line.data as { documents?: unknown } | undefined)?.documents
      const list = typeof id === 'string' && (library.list(id) ?? readUpTo(id))
      if (list === undefined) lost++
      else yield { row: list ? withDocuments(line, list) : line, bare: line, place }
    }
    readUpTo('')
    this.reached = Infinity
    for (const problem of [...bareRows.problems, ...documents.problems]) notes.push(problem)
    if (lost > 0) notes.push(`Left out ${lost} of ${this.name}, whose documents are lost. Import them again.`)
  }

  /** Reads all of the dataset, and remembers what it finds. */
  private async survey(pace?: Pace, isWriter = false): Promise<{ overview: Overview; index?: RowIndex }> {
    const stamp = this.stamp()
    const indexer = this.isIndexed() ? new Indexer() : undefined
    const overview: Overview = { summary: summarise(this.name), notes: [] }
    const questions: Row[] = []
    // Only their lengths are wanted, and their texts may not fit in memory.
    const lengths = new Map<string, number>()
    const measured = (entry: Entry): Entry => {
      if (!('text' in entry)) return entry
      lengths.set(entry.id, entry.text.length)
      return { id: entry.id, title: entry.id, text: '' }
    }
    const count = ({ row, place }: Placed) => {
      countIn(overview.summary, row.kind, splitOfRow(row))
      if (questionData(row)) questions.push({ ...row, prompt: [] })
      indexer?.add(row, place)
      indexer?.hash.update(JSON.stringify(row))
    }
    await paced(this.rows(overview.notes, measured), count, pace, this.progress())
    overview.questions = summariseQuestions(questions, ({ title, text }) => lengths.get(title) ?? text.length)
    const index = indexer?.finish()
    if (sizeOf(this.rowFile) + sizeOf(this.documentFile) >= WORTH_REMEMBERING && this.stamp() === stamp) {
      if (index) this.indexes.keep(stamp, index, isWriter)
      this.overviews.keep(stamp, overview, isWriter)
    }
    return { overview, index }
  }

  private progress() {
    const [text, total] = [`Reading ${this.name}`, sizeOf(this.rowFile)]
    return total < LARGE
      ? undefined
      : () => ({ text, done: Math.min(this.reached, total), total, unit: 'bytes' as const })
  }

  private isIndexed(): boolean {
    return sizeOf(this.rowFile) >= LARGE && !existsSync(this.documentFile)
  }

  /** It includes the name, since the cached summary holds that and a file can be renamed. */
  private stamp(): string {
    return `${FORMAT_VERSION} ${this.name} ${stampOf([this.rowFile, this.documentFile])}`
  }
}

function sizeOf(file: string): number {
  return statSync(file, { throwIfNoEntry: false })?.size ?? 0
}

/** Gives each sound line of a file with its place. */
function tailOf<Line>(file: string, isValid: (line: object) => boolean): LineTail<{ line: Line; place: Place }> {
  return new LineTail(file, ({ format, ...line }: { format?: unknown }, place) => {
    refuseNewerFormat(file, format)
    return isValid(line) && { line: line as Line, place }
  })
}

/** Checked by hand, since a schema is too slow for millions of rows. */
export function isRow(line: object): boolean {
  const row = line as Row
  if (!isMessages(row.prompt)) return false
  if (row.kind === 'preference') return isMessages(row.chosen) && isMessages(row.rejected)
  if (row.kind === 'rating') return isMessages(row.completion) && Number.isFinite(row.score)
  return row.kind === 'prompt' || (row.kind === 'completion' && isMessages(row.completion))
}

function isMessages(value: unknown): boolean {
  return (
    Array.isArray(value) && value.every((each) => typeof each?.role === 'string' && typeof each.content === 'string')
  )
}
