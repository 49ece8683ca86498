import { writeFileSync } from 'node:fs'
import type { Row, Split } from '../contracts/index.ts'
import { UserError } from '../errors.ts'
import { writing } from '../store/files.ts'
import type { Workspace } from '../store/workspace.ts'
import { loadRows, type OnNote } from './catalog.ts'
import { WRITERS } from './formats/index.ts'
import { inSplit } from './split.ts'

export interface ExportRequest {
  format: string
  out: string
  /** A file holds one kind of row. The default is the dataset's first, which for the feedback is its preferences. */
  kind?: Row['kind']
  split?: Split
}

export interface ExportReport {
  name: string
  kind: Row['kind']
  format: string
  out: string
  rows: number
  leftOut: number
}

/** Writes a dataset as JSON Lines. */
export async function exportDataset(
  workspace: Workspace,
  name: string,
  { format, out, split = 'all', ...request }: ExportRequest,
  onNote: OnNote = () => {},
): Promise<ExportReport> {
  const write = WRITERS.get(format)
  if (!write) throw new UserError(`There is no format "${format}". Use one of ${[...WRITERS.keys()].join(', ')}.`)
  const all = inSplit(await loadRows(workspace, name, onNote), split)
  if (all.length === 0) throw new UserError(`${name} has no rows to export. See what there is with: reins data list`)
  const kind = request.kind ?? all[0].kind
  const rows = all.filter((row) => row.kind === kind)
  const other = all.find((row) => row.kind !== kind)?.kind
  if (rows.length === 0) throw new UserError(`${name} has no ${kind} rows. Use --kind ${other}.`)

  // Readers such as Arrow want one type in a column, so strings are kept only if every row had them.
  const plain = rows.every((row) => row.plain)
  const lines = rows.flatMap((row) => write({ ...row, plain }) ?? [])
  if (lines.length === 0) throw new UserError(`The ${format} format cannot hold these ${kind} rows. Use --format trl.`)
  writing(out, () => writeFileSync(out, lines.map((line) => `${JSON.stringify(line)}\n`).join('')))

  if (other) onNote(`Left out ${all.length - rows.length} of another kind. Export them with --kind ${other}.`)
  if (lines.length < rows.length) {
    onNote(`Left out ${rows.length - lines.length} that ${format} cannot hold. Export them with --format trl.`)
  }
  return { name, kind, format, out, rows: lines.length, leftOut: all.length - lines.length }
}
