/**
 * A dataset in the workspace is two files of JSON Lines that only grow:
 *   NAME.jsonl       its rows. A question has the id of a list in place of its documents.
 *   NAME.documents   each document once, and each list of them once
 */
import { rmSync } from 'node:fs'
import { type ZodType, z } from 'zod'
import type { Row } from '../contracts/index.ts'
import { stemsIn, writing } from '../store/files.ts'
import { FORMAT_VERSION, refuseNewerFormat } from '../store/format.ts'
import { appendLines, LineTail } from '../store/json-lines.ts'
import type { Workspace } from '../store/workspace.ts'
import { type Entry, Library, withDocuments } from './library.ts'

const FOLDER = 'datasets'
const EXTENSION = '.jsonl'

const messages = z.array(z.object({ role: z.string(), content: z.string() }))
const rowSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('prompt'), prompt: messages }),
  z.object({ kind: z.literal('completion'), prompt: messages, completion: messages }),
  z.object({ kind: z.literal('preference'), prompt: messages, chosen: messages, rejected: messages }),
  z.object({ kind: z.literal('rating'), prompt: messages, completion: messages, score: z.number() }),
])
const entrySchema = z.union([
  z.object({ id: z.string(), title: z.string(), text: z.string() }),
  z.object({ id: z.string(), documents: z.array(z.string()) }),
])

export function storedNames(workspace: Workspace): string[] {
  return stemsIn(workspace.path(FOLDER), EXTENSION)
}

export class StoredDataset {
  private readonly rowFile: string
  private readonly documentFile: string

  constructor(
    private readonly workspace: Workspace,
    private readonly name: string,
  ) {
    this.rowFile = workspace.path(FOLDER, `${name}${EXTENSION}`)
    this.documentFile = workspace.path(FOLDER, `${name}.documents`)
  }

  /** The rows as they are stored, without their documents. */
  bareRows(notes: string[] = []): Generator<Row> {
    return linesOf(this.rowFile, rowSchema, notes)
  }

  entries(notes: string[] = []): Generator<Entry> {
    return linesOf(this.documentFile, entrySchema, notes)
  }

  load(): { rows: Row[]; notes: string[] } {
    const [library, notes] = [new Library(), [] as string[]]
    // Rows first: an import that is under way writes their documents before them.
    const bare = [...this.bareRows(notes)]
    for (const entry of this.entries(notes)) library.add(entry)
    const rows = bare.flatMap((row) => {
      const id = row.kind === 'prompt' && (row.data as { documents?: unknown } | undefined)?.documents
      if (typeof id !== 'string') return row
      const documents = library.list(id)
      return documents ? withDocuments(row, documents) : []
    })
    const lost = bare.length - rows.length
    if (lost > 0) notes.push(`Left out ${lost} of ${this.name}, whose documents are lost. Import them again.`)
    return { rows, notes }
  }

  /** All of it is on disk when this returns. */
  append(entries: Entry[], bareRows: Row[]): void {
    for (const [file, lines] of [
      [this.documentFile, entries],
      [this.rowFile, bareRows],
    ] as const) {
      if (lines.length === 0) continue
      this.workspace.ensure()
      const stamped = lines.map((line) => ({ format: FORMAT_VERSION, ...line }))
      appendLines(file, stamped, { sync: true })
    }
  }

  /** Rows first, so that a crash in between leaves none without its documents. */
  delete(): void {
    this.workspace.ensure()
    for (const file of [this.rowFile, this.documentFile]) writing(file, () => rmSync(file, { force: true }))
  }
}

function* linesOf<Line>(file: string, schema: ZodType, notes: string[]): Generator<Line> {
  const tail = new LineTail(file, (value) => {
    refuseNewerFormat(file, 'format' in value && value.format)
    return schema.safeParse(value).success
  })
  for (const { format, ...line } of tail.each() as Generator<{ format?: number }>) yield line as Line
  for (const problem of tail.problems) notes.push(problem)
}
