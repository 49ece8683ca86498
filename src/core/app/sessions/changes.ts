/** The changes to a folder that a session proposes. */
import { UserError } from '../../base/errors.ts'
import type { Entry, Episode, Patch } from '../../contracts/index.ts'

export function patchIn(entry: Entry): Patch | undefined {
  return entry.kind === 'note' ? entry.blocks.find((block) => block.kind === 'patch') : undefined
}

/** Each note takes the place of the one before. */
export function latestPatch({ journal }: Pick<Episode, 'journal'>): Patch | undefined {
  const note = journal.findLast(({ kind }) => kind === 'note')
  return note && patchIn(note)
}

export async function applyChanges(record: Pick<Episode, 'journal'>): Promise<{ folder: string; files: string[] }> {
  const patch = latestPatch(record)
  if (!patch) throw new UserError('This session has no changes to apply.')
  const { applyToFolder } = await import('../../code/repository/patch.ts')
  return { folder: patch.folder, files: applyToFolder(patch) }
}
