import type { Row } from '../contracts/index.ts'
import { UserError } from '../errors.ts'
import { checkName, type Workspace } from '../store/workspace.ts'
import { FEEDBACK } from './catalog.ts'
import type { ColumnMap } from './columns.ts'
import { type FileRows, readRows } from './recognise.ts'
import { openStored } from './stored.ts'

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
export function importDataset(
  workspace: Workspace,
  file: string,
  { name, map }: { name: string; map?: ColumnMap },
): ImportReport {
  checkName('dataset', name)
  if (name === FEEDBACK) throw new UserError(`"${FEEDBACK}" is the dataset of your own ratings. Choose another name.`)
  const { rows, ...found } = readRows(file, map)
  const [{ kind }] = rows
  const stored = openStored(workspace, name)
  const earlier = stored.view().rows
  if (earlier.length > 0 && earlier[0].kind !== kind) {
    throw new UserError(`${name} holds ${earlier[0].kind} rows and ${file} has ${kind} rows. Choose another name.`)
  }
  const fresh = without(rows, earlier)
  if (fresh.length > 0) stored.add(fresh)
  return {
    name,
    kind,
    rows: stored.view().rows.length,
    added: fresh.length,
    duplicates: rows.length - fresh.length,
    skipped: found.problems.length,
    ...found,
  }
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
