/**
 * Five manuals, each with 20 questions that a model wrote and labelled from passages drawn at random. The first two were
 * used in choosing the selector's defaults.
 */
import { join } from 'node:path'
import { packagePath } from '../../src/core/base/package.ts'
import { importDataset } from '../../src/core/data/import.ts'
import type { Workspace } from '../../src/core/store/workspace.ts'
import { fromNpm, fromPypi } from '../unpack.ts'

export const MANUALS: Record<string, (folder: string) => void> = {
  click: (folder) => fromPypi(folder, 'click', '8.1.8'),
  pino: (folder) => fromNpm(folder, 'pino@9.9.0'),
  undici: (folder) => fromNpm(folder, 'undici@7.16.0'),
  fastify: (folder) => fromNpm(folder, 'fastify@5.6.0'),
  flask: (folder) => fromPypi(folder, 'flask', '3.1.2'),
}

/** Resolves with the datasets' names. */
export async function importManuals(workspace: Workspace, folder: string): Promise<string[]> {
  for (const [name, fetch] of Object.entries(MANUALS)) {
    fetch(join(folder, name))
    const questions = packagePath('bench', 'chunks', 'manuals', `${name}.csv`)
    await importDataset(workspace, [questions], { name, documents: join(folder, name, 'docs') })
  }
  return Object.keys(MANUALS)
}
