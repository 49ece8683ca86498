/** Fixes or drops one row of an imported dataset. Every other byte stays, so undoing it lets a stopped run resume. */
import { closeSync, openSync, statSync } from 'node:fs'
import { UserError } from '../base/errors.ts'
import { withFile, writeInPieces } from '../base/files.ts'
import { PIECE_BYTES, readBytes } from '../base/json-lines.ts'
import { withLock } from '../base/lock.ts'
import { asStored } from '../base/secrets.ts'
import type { Json, Row } from '../contracts/index.ts'
import { FORMAT_VERSION } from '../store/migrations.ts'
import type { Workspace } from '../store/workspace.ts'
import { textOf } from './import.ts'
import type { Pace } from './pace.ts'
import { splitOfRow } from './split.ts'
import { StoredDataset } from './stored.ts'

export interface RowEdit {
  position: number
  /** The row as the user saw it. */
  was: Row
  /** Its new fields. Without them, it is dropped. */
  fields?: Partial<Row>
  /** Fields to set within its `data`, besides. */
  data?: Record<string, Json>
}

const CONTEXT_BYTES = 4096

/** Returns what undoes it. */
export async function editRow(
  workspace: Workspace,
  name: string,
  { position, was, fields, data }: RowEdit,
  pace?: Pace,
): Promise<() => Promise<void>> {
  const stored = new StoredDataset(workspace, name)
  const file = stored.rowFile
  const changed = () => new UserError(`${name} has changed since it was read. Open it again.`)
  const bytesAt = (start: number, end: number) => withFile(file, 'r', (descriptor) => readBytes(descriptor, start, end))
  workspace.ensure()
  return withLock(file, async () => {
    const found = await stored.find(position, pace)
    if (!found || textOf(asStored(found.row)) !== textOf(asStored(was))) throw changed()
    const { start, end } = found.place
    // A new prompt must not move the row to another split. A question's documents stay where they are.
    const line = {
      ...found.bare,
      split: splitOfRow(was),
      ...fields,
      ...(data && { data: { ...Object(found.bare).data, ...data } }),
    }
    const added = Buffer.from(fields ? `${JSON.stringify({ format: FORMAT_VERSION, ...asStored(line) })}\n` : '')
    const removed = bytesAt(start, end)
    splice(file, start, removed.length, added)
    const { size } = statSync(file)
    // Rows may be added after it meanwhile, so its place is known by the bytes around it.
    const around = () =>
      bytesAt(Math.max(0, start - CONTEXT_BYTES), Math.min(size, start + added.length + CONTEXT_BYTES))
    const left = around()
    return () =>
      withLock(file, async () => {
        if (statSync(file).size < size || !around().equals(left)) throw changed()
        splice(file, start, added.length, removed)
      })
  })
}

function splice(file: string, start: number, length: number, added: Buffer): void {
  const descriptor = openSync(file, 'r')
  function* copy(from: number, to: number): Iterable<Buffer> {
    for (let at = from; at < to; at += PIECE_BYTES) yield readBytes(descriptor, at, Math.min(to, at + PIECE_BYTES))
  }
  function* pieces(): Iterable<Buffer> {
    yield* copy(0, start)
    yield added
    yield* copy(start + length, statSync(file).size)
  }
  try {
    writeInPieces(file, pieces())
  } finally {
    closeSync(descriptor)
  }
}
