import { existsSync } from 'node:fs'
import type { Row } from '../contracts/index.ts'
import { UserError } from '../errors.ts'
import type { Workspace } from '../store/workspace.ts'
import { feedbackRows } from './feedback.ts'
import { describeProblems, readRows } from './recognise.ts'
import { inSplit } from './split.ts'
import { openStored, storedNames } from './stored.ts'

/** The dataset of the workspace's own votes and ratings. */
export const FEEDBACK = 'feedback'

/** Hears of each thing that was left out, in one line. */
export type OnNote = (text: string) => void

export interface DatasetSummary {
  name: string
  /** Only the feedback can hold several kinds. */
  kind: Row['kind'] | 'mixed' | 'empty'
  rows: number
  kinds: Partial<Record<Row['kind'], number>>
  splits: { train: number; validation: number; test: number }
}

/** The rows of a dataset's name, a file, or `feedback`. */
export async function loadRows(workspace: Workspace, data: string, onNote: OnNote = () => {}): Promise<Row[]> {
  const { rows, notes } = load(workspace, data)
  for (const note of notes) onNote(note)
  return rows
}

function load(workspace: Workspace, data: string): { rows: Row[]; notes: string[] } {
  if (data === FEEDBACK) return { rows: feedbackRows(workspace.feedback), notes: workspace.feedback.problems() }
  const names = storedNames(workspace)
  if (names.includes(data)) {
    const stored = openStored(workspace, data)
    return { rows: stored.view().rows, notes: stored.problems() }
  }
  if (!existsSync(data)) {
    throw new UserError(
      `"${data}" is neither a file nor a dataset. The datasets are ${[FEEDBACK, ...names].join(', ')}.`,
    )
  }
  const { rows, problems } = readRows(data)
  return { rows, notes: describeProblems(data, problems) }
}

/** The feedback, then the imported datasets by name. */
export function listDatasets(workspace: Workspace): DatasetSummary[] {
  return [FEEDBACK, ...storedNames(workspace)].map((name) => summarise(name, load(workspace, name).rows))
}

export function summarise(name: string, rows: Row[]): DatasetSummary {
  const kinds: DatasetSummary['kinds'] = {}
  for (const { kind } of rows) kinds[kind] = (kinds[kind] ?? 0) + 1
  const [train, validation] = [inSplit(rows, 'train').length, inSplit(rows, 'validation').length]
  return {
    name,
    kind: Object.keys(kinds).length > 1 ? 'mixed' : (rows[0]?.kind ?? 'empty'),
    rows: rows.length,
    kinds,
    splits: { train, validation, test: rows.length - train - validation },
  }
}
