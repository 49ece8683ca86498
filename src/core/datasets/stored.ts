import { existsSync, readdirSync } from 'node:fs'
import { z } from 'zod'
import type { Row } from '../contracts/index.ts'
import { Database } from '../store/database.ts'
import type { Workspace } from '../store/workspace.ts'

const FOLDER = 'datasets'
const EXTENSION = '.jsonl'

const messages = z.array(z.object({ role: z.string(), content: z.string() }))
const schema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('prompt'), prompt: messages }),
  z.object({ kind: z.literal('completion'), prompt: messages, completion: messages }),
  z.object({ kind: z.literal('preference'), prompt: messages, chosen: messages, rejected: messages }),
  z.object({ kind: z.literal('rating'), prompt: messages, completion: messages, score: z.number() }),
])

class RowList {
  readonly rows: Row[] = []

  apply(row: Row): void {
    this.rows.push(row)
  }
}

export function storedNames(workspace: Workspace): string[] {
  const folder = workspace.path(FOLDER)
  const files = existsSync(folder) ? readdirSync(folder).filter((file) => file.endsWith(EXTENSION)) : []
  return files.map((file) => file.slice(0, -EXTENSION.length)).sort()
}

export function openStored(workspace: Workspace, name: string): Database<Row, RowList> {
  const file = workspace.path(FOLDER, `${name}${EXTENSION}`)
  return new Database({ file, schema, emptyView: () => new RowList(), beforeWrite: () => workspace.ensure() })
}
