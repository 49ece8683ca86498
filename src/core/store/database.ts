import { LowSync, type SyncAdapter } from 'lowdb'
import type { ZodType } from 'zod'
import { writeWhole } from './files.ts'
import { FORMAT_VERSION, refuseNewerFormat } from './format.ts'
import { appendLines, LineTail, SLICE_BYTES } from './json-lines.ts'

const END_BYTES = 2 ** 18

/**
 * A lowdb adapter for a list that only grows. Stock adapters rewrite the whole file, which is slow and lets one
 * writer erase another's records. This one appends what was pushed, and reads only what is new.
 */
class AppendOnlyAdapter<Line extends object> implements SyncAdapter<Line[]> {
  readonly tail: LineTail
  /** The most bytes that `read` takes. */
  most = Infinity
  private lines: Line[] = []
  private stored = 0

  constructor(file: string, schema: ZodType) {
    this.tail = new LineTail(file, (value) => {
      refuseNewerFormat(file, 'format' in value && value.format)
      return schema.safeParse(value).success
    })
  }

  read(): Line[] {
    const { generation } = this.tail
    const fresh = this.tail.read(this.most) as (Line & { format?: number })[]
    if (this.tail.generation !== generation) this.lines = []
    for (const { format, ...line } of fresh) this.lines.push(line as Line)
    this.stored = this.lines.length
    return this.lines
  }

  /** The pushed lines come back through `read`, so memory holds only what the disk does, in the disk's order. */
  write(lines: Line[]): void {
    const pushed = lines.splice(this.stored).map((line) => ({ format: FORMAT_VERSION, ...line }))
    appendLines(this.tail.file, pushed, { sync: true })
  }
}

/** What a database's lines add up to. It is told of each line once, in order. */
interface View<Line> {
  apply(line: Line): void
}

interface DatabaseSetup<Summary> {
  file: string
  /** A line that does not fit is reported as damaged. */
  schema: ZodType
  emptyView(): Summary
  beforeWrite(): void
}

/** A lowdb database of events, and a view of them that keeps up with every process that writes. */
export class Database<Line extends object, Summary extends View<Line>> {
  private readonly adapter: AppendOnlyAdapter<Line>
  private readonly low: LowSync<Line[]>
  private summary: Summary
  private applied = 0
  private end?: Database<Line, Summary>

  constructor(private readonly setup: DatabaseSetup<Summary>) {
    this.adapter = new AppendOnlyAdapter(setup.file, setup.schema)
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
  viewOfEnd(): Summary {
    if (!this.end) {
      this.end = new Database(this.setup)
      this.end.adapter.tail.skipToLast(END_BYTES)
    }
    return this.end.view()
  }

  /** The lines are on disk when this returns. */
  add(lines: Line[]): void {
    // Reading first refuses a file of a newer format before anything is written.
    this.view()
    this.setup.beforeWrite()
    this.low.update((data) => {
      for (const line of lines) data.push(line)
    })
  }

  /** Leaves only these lines. One that another process adds at that very moment is lost, so this is not for feedback. */
  replace(lines: Line[]): void {
    writeWhole(
      this.setup.file,
      lines.map((line) => `${JSON.stringify({ format: FORMAT_VERSION, ...line })}\n`).join(''),
    )
  }

  problems(): string[] {
    this.view()
    return this.adapter.tail.problems
  }
}
