import { cpSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { packagePath } from '../../src/core/base/package.ts'
import { temporaryFolder } from '../support/cli.ts'

export const DECODERS = ['llama', 'gpt2', 'qwen2', 'qwen3', 'gemma3', 'smollm3', 'lfm2']

export const expectedFor = (architecture: string) => packagePath('test', 'fixtures', 'expected', architecture)

/** A copy of a folder with some fields of its JSON files changed. It is loaded afresh, since it has a path of its own. */
export function copyOf(folder: string, changes: Record<string, object> = {}): string {
  const copy = temporaryFolder()
  cpSync(folder, copy, { recursive: true })
  for (const [name, fields] of Object.entries(changes))
    writeFileSync(join(copy, name), JSON.stringify({ ...readJson(copy, name), ...fields }))
  return copy
}

export function readJson(...path: string[]) {
  return JSON.parse(readFileSync(join(...path), 'utf8'))
}
