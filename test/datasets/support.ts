import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Message, Row } from '../../src/core/contracts/index.ts'
import { temporaryFolder } from '../support/cli.ts'

const folder = temporaryFolder()

export const user = (content: string): Message => ({ role: 'user', content })
export const assistant = (content: string): Message => ({ role: 'assistant', content })

export function plainPair(prompt: string, chosen: string, rejected: string): Row {
  return {
    kind: 'preference',
    prompt: [user(prompt)],
    chosen: [assistant(chosen)],
    rejected: [assistant(rejected)],
    plain: true,
  }
}

export function fileWith(content: string | Buffer, name = 'rows'): string {
  writeFileSync(join(folder, name), content)
  return join(folder, name)
}

export function jsonLines(...records: unknown[]): string {
  return records.map((record) => `${JSON.stringify(record)}\n`).join('')
}
