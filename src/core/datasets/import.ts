import type { Row } from '../contracts/index.ts'
import { UserError } from '../errors.ts'
import { checkName, type Workspace } from '../store/workspace.ts'
import { FEEDBACK } from './catalog.ts'
import type { ColumnMap } from './columns.ts'
import type { Scale } from './formats/format.ts'
import { type FileRows, readRows } from './recognise.ts'
import { openStored } from './stored.ts'

export interface ImportRequest {
  name: string
  map?: ColumnMap
  scale?: Scale
}

export interface ImportReport extends Omit<FileRows, 'rows'> {
  name: string
  kind: Row['kind']
  /** How many the dataset holds now. */
  rows: number
  added: number
  /** Rows of the file that the dataset had already. */
  duplicates: number
  skipped: number
}

/** Adds a file's rows to a dataset, which is made if it is new. */
export function importDataset(workspace: Workspace, file: string, { name, map, scale }: ImportRequest): ImportReport {
  checkDatasetName(workspace, name)
  const { rows, ...found } = readRows(file, map, scale)
  const counts = addRows(workspace, name, rows)
  return {
    name,
    kind: rows[0].kind,
    ...counts,
    duplicates: rows.length - counts.added,
    skipped: found.problems.length,
    ...found,
  }
}

/** Refuses a name that cannot take rows, or cannot take those of `kind`. */
export function checkDatasetName(workspace: Workspace, name: string, kind?: Row['kind']): void {
  checkName('dataset', name)
  if (name === FEEDBACK) throw new UserError(`"${FEEDBACK}" is the dataset of your own ratings. Choose another name.`)
  const held = kind && openStored(workspace, name).view().rows[0]?.kind
  if (held && held !== kind)
    throw new UserError(`${name} holds ${held} rows and these are ${kind} rows. Choose another name.`)
}

/** Adds those of the rows that the dataset does not have yet, and says how many it then holds. */
export function addRows(workspace: Workspace, name: string, rows: Row[]): { added: number; rows: number } {
  checkDatasetName(workspace, name, rows[0].kind)
  const stored = openStored(workspace, name)
  const fresh = without(rows, stored.view().rows)
  if (fresh.length > 0) stored.add(fresh)
  return { rows: stored.view().rows.length, added: fresh.length }
}

/** Each earlier row cancels one copy. A row that a file repeats, as when two people voted alike, keeps its weight. */
function without(rows: Row[], earlier: Row[]): Row[] {
  const copies = new Map<string, number>()
  for (const key of earlier.map(keyOf)) copies.set(key, (copies.get(key) ?? 0) + 1)
  return rows.filter((row) => {
    const key = keyOf(row)
    const left = copies.get(key) ?? 0
    if (left > 0) copies.set(key, left - 1)
    return left === 0
  })
}

function keyOf({ plain, ...row }: Row): string {
  return JSON.stringify(row)
}
