import { LowSync, type SyncAdapter } from 'lowdb'
import type { ZodType } from 'zod'
import { appendLines, LineTail, PIECE_BYTES, SLICE_BYTES } from '../base/json-lines.ts'
import type { Message } from '../contracts/index.ts'
import { FORMAT_VERSION, refuseNewerFormat } from './migrations.ts'
import { ownPart, Prompts } from './prompts.ts'

const END_BYTES = 2 ** 18

/**
 * A lowdb adapter for a list that only grows. Stock adapters rewrite the whole file, which is slow and lets one
 * writer erase another's records. This one appends what was pushed, and reads only what is new.
 */
class AppendOnlyAdapter<Line extends object> implements SyncAdapter<Line[]> {
  readonly tail: LineTail<Line>
  /** The most bytes that `read` takes. */
  most = Infinity
  private lines: Line[] = []
  private stored = 0
  private prompts = new Prompts()
  private generation = 0

  constructor({ file, schema, recall, keepsFormat }: DatabaseSetup<Line, unknown>) {
    this.tail = new LineTail(file, ({ format, ...stored }: { format?: unknown }) => {
      refuseNewerFormat(file, format)
      if (!schema.safeParse(ownPart(stored)).success) return false
      this.noticeRestart()
      const line = this.prompts.unpack(stored, () => recall?.(stored as Line))
      if (!line) return 'has lost the start of its prompt to lines that are damaged or gone,'
      return (keepsFormat ? { ...line, format } : line) as Line
    })
  }

  read(): Line[] {
    do {
      const fresh = this.tail.read(Math.min(this.most, PIECE_BYTES))
      this.noticeRestart()
      for (const line of fresh) this.lines.push(line)
    } while (this.most === Infinity && this.tail.share < 1)
    this.stored = this.lines.length
    return this.lines
  }

  private noticeRestart(): void {
    if (this.tail.generation === this.generation) return
    this.generation = this.tail.generation
    this.lines = []
    this.prompts = new Prompts()
  }

  /** The pushed lines come back through `read`, so memory holds only what the disk does, in the disk's order. */
  write(lines: Line[]): void {
    const pushed = lines.splice(this.stored).map((line) => ({ format: FORMAT_VERSION, ...this.prompts.pack(line) }))
    appendLines(this.tail.file, pushed, { sync: true })
  }
}

/** What a database's lines add up to. It is told of each line once, in order. */
interface View<Line> {
  apply(line: Line): void
}

interface DatabaseSetup<Line, Summary> {
  file: string
  /** A line that does not fit is reported as damaged. */
  schema: ZodType
  /** Finds a line's prompt elsewhere, when the lines that had its beginning are damaged. */
  recall?(line: Line): Message[] | undefined
  /** Lines reach the view with their `format`, for it to migrate them. */
  keepsFormat?: boolean
  emptyView(): Summary
  beforeWrite(): void
}

/** A lowdb database of events, and a view of them that keeps up with every process that writes. */
export class Database<Line extends object, Summary extends View<Line>> {
  private readonly adapter: AppendOnlyAdapter<Line>
  private readonly low: LowSync<Line[]>
  private summary: Summary
  private applied = 0
  private isWriteOnly = false
  private lastLines?: Database<Line, Summary>

  constructor(private readonly setup: DatabaseSetup<Line, Summary>) {
    this.adapter = new AppendOnlyAdapter(setup)
    this.low = new LowSync(this.adapter, [])
    this.summary = setup.emptyView()
  }

  /** Reads a little more, and returns the share of the file that has been read. */
  readSlice(): number {
    this.view(SLICE_BYTES)
    return this.adapter.tail.share
  }

  view(most = Infinity): Summary {
    const before = this.low.data
    this.adapter.most = most
    this.low.read()
    if (this.low.data !== before) {
      this.summary = this.setup.emptyView()
      this.applied = 0
    }
    while (this.applied < this.low.data.length) this.summary.apply(this.low.data[this.applied++])
    return this.summary
  }

  /** A view of only the last lines. */
  protected viewOfEnd(): Summary {
    if (!this.lastLines) {
      this.lastLines = new Database(this.setup)
      this.lastLines.adapter.tail.skipToLast(END_BYTES)
    }
    return this.lastLines.view()
  }

  /** For a process that writes for days and never looks, whose memory would otherwise grow with the file. */
  writeWithoutReading(): void {
    this.viewOfEnd()
    this.lastLines = undefined
    this.isWriteOnly = true
  }

  /** Changes with whatever anyone writes. */
  get version(): number {
    this.view()
    return this.applied
  }

  /** The lines are on disk when this returns. */
  add(lines: Line[]): void {
    // Reading first refuses a file of a newer format before anything is written.
    if (!this.isWriteOnly) this.view()
    this.setup.beforeWrite()
    this.low.update((data) => {
      for (const line of lines) data.push(line)
    })
  }

  problems(): string[] {
    this.view()
    return this.adapter.tail.problems
  }
}
