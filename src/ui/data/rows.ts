import { statSync } from 'node:fs'
import { Failure, messageOf, UserError } from '../../core/base/errors.ts'
import type { Row } from '../../core/contracts/index.ts'
import { openRows } from '../../core/data/catalog.ts'
import { eachFeedbackRow } from '../../core/data/feedback.ts'
import { FEEDBACK } from '../../core/data/names.ts'
import { paced } from '../../core/data/pace.ts'
import { RowFile } from '../../core/data/row-file.ts'
import { splitOfRow } from '../../core/data/split.ts'
import { StoredDataset } from '../../core/data/stored.ts'
import { countIn, type DatasetSummary, summarise } from '../../core/data/summary.ts'
import { Selection } from '../kit/selection.ts'
import type { Shell } from '../shell/shell.ts'
import { partsOf } from './row-text.ts'

/** The rows of one dataset, by position. A large one stays on the disk, and is searched between keys. */
export class RowList extends Selection<number> {
  /** Absent until the rows have been read. */
  summary?: DatasetSummary
  error?: string
  private rows: Row[] | RowFile = []
  private search?: { text: string; found: number[]; isDone: boolean; stop: AbortController }
  private reading = new AbortController()
  private stamp?: string

  constructor(
    private readonly shell: Shell,
    readonly name: string,
  ) {
    super(String, String)
  }

  override get visible(): number[] {
    const text = this.filter.text.toLowerCase()
    if (this.search?.text !== text) this.startSearch(text)
    return this.search?.found ?? this.items
  }

  get isSearching(): boolean {
    return this.search?.isDone === false
  }

  get row(): Row | undefined {
    return this.selected === undefined ? undefined : this.at(this.selected)
  }

  /** Nothing, if the file was edited in place meanwhile. It is then read again. */
  at(position: number): Row | undefined {
    if (!(this.rows instanceof RowFile)) return this.rows[position]
    try {
      return this.rows.read(position)
    } catch (error) {
      if (!(error instanceof UserError || error instanceof Failure)) throw error
      this.error = error.message
      if (this.stamp !== this.currentStamp()) this.shell.attempt(() => this.read())
    }
  }

  async readIfChanged(): Promise<void> {
    if (this.error || this.stamp !== this.currentStamp()) await this.read()
  }

  /** Reads them, or reads them again. The selection keeps its place. */
  async read(): Promise<void> {
    this.reading.abort()
    this.reading = new AbortController()
    this.stamp = this.currentStamp()
    const { shell, name, reading } = this
    const { workspace } = shell.workbench
    const pace = { signal: reading.signal, onActivity: shell.workbench.onActivity }
    try {
      let [rows, summary]: [Row[] | RowFile, DatasetSummary] = [[], summarise(name)]
      if (name === FEEDBACK) {
        await shell.backlog.stores
        const all: Row[] = []
        await paced(
          eachFeedbackRow(workspace.feedback),
          (row) => all.push(row) && countIn(summary, row.kind, splitOfRow(row)),
          pace,
        )
        rows = all
      } else {
        const opened = await openRows(workspace, name, pace)
        workspace.note(opened.notes)
        rows = opened.rows
        summary = (await new StoredDataset(workspace, name).overview(pace)).summary
      }
      if (reading.signal.aborted) return
      const position = Math.min(this.selected ?? 0, rows.length - 1)
      this.startSearch('')
      Object.assign(this, {
        rows,
        summary,
        error: undefined,
        items: Array.from({ length: rows.length }, (_, at) => at),
      })
      if (!this.filter.text) this.select(String(position))
    } catch (error) {
      if (!reading.signal.aborted) this.error = messageOf(error)
      shell.activity = undefined
    }
  }

  close(): void {
    this.reading.abort()
    this.startSearch('')
  }

  private currentStamp(): string {
    const { workspace } = this.shell.workbench
    if (this.name === FEEDBACK) return this.shell.backlog.hasStores ? String(workspace.feedback.version) : 'unread'
    const { mtimeMs, size } = statSync(new StoredDataset(workspace, this.name).rowFile, { throwIfNoEntry: false }) ?? {}
    return `${mtimeMs} ${size}`
  }

  private startSearch(text: string): void {
    this.search?.stop.abort()
    this.search = undefined
    if (!text) return
    const search = { text, found: [] as number[], isDone: false, stop: new AbortController() }
    this.search = search
    const { changed } = this.shell.host
    const look = (position: number) => {
      const row = this.at(position)
      if (row && searchTextOf(row).toLowerCase().includes(text) && search.found.push(position)) changed()
    }
    this.shell.attempt(() =>
      paced(this.items, look, { signal: search.stop.signal }).then(
        () => (search.isDone = true),
        (error) => search.stop.signal.aborted || Promise.reject(error),
      ),
    )
  }
}

function searchTextOf(row: Row): string {
  const texts = partsOf(row).flatMap(({ messages }) =>
    messages.flatMap(({ content, reasoning, toolCalls = [] }) => [
      content,
      reasoning,
      ...toolCalls.map((call) => `${call.name} ${call.arguments}`),
    ]),
  )
  return [`split:${splitOfRow(row)}`, row.kind === 'prompt' && row.reference, ...texts].filter(Boolean).join('\n')
}
