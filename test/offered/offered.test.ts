import { join } from 'node:path'
import { Command, Option } from 'commander'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { offeredCommands } from '../../scripts/offered/commands.ts'
import { offered } from '../../scripts/offered/index.ts'
import { offeredKeys } from '../../scripts/offered/options.ts'
import { compare, complaint, extended, readRecord } from '../../scripts/offered/record.ts'
import { offeredTypes } from '../../scripts/offered/types.ts'
import { temporaryFolder } from '../support/cli.ts'

test('Reins offers all that it has offered, and nothing that is not on record', async () => {
  const problem = complaint(readRecord(), await offered())
  if (problem) expect.fail(problem)
})

describe('the check notices', () => {
  const lost = (before: string[], after: string[]) => compare(before, after).lost

  test('what a type loses or newly demands, but not that a private name changed', () => {
    const typesOf = (text: string) => offeredTypes(join(temporaryFolder({ 'index.ts': text }), 'index.ts'))
    const before = typesOf(`
      interface Hidden { depth: number }
      export interface Maze { name: string; size?: 'small' | 'large'; walk(from: number, to?: Hidden): void }
      export interface Door { open(): void }
      export const solve = (maze: Maze) => maze.name`)
    const after = typesOf(`
      interface Renamed { depth: number }
      export interface Maze { name: string; size?: 'small'; walk(from: string, to?: Renamed): void; exit: number }
      export interface Door { open(key: string): void; colour?: string }`)
    expect(lost(before, after).sort()).toEqual([
      'type Door.open() needs only: []',
      'type Maze needs only: [name walk]',
      'type Maze.size?: "large"',
      'type Maze.walk(1): number',
      'value solve',
      'value solve() needs only: [1]',
      'value solve() returns: string',
      'value solve(1): Maze',
    ])
  })

  test('a flag or a choice that is gone, and a flag that has become required', () => {
    const play = (...splits: string[]) => new Command('play').addOption(new Option('--split <s>').choices(splits))
    const before = offeredCommands(play('train', 'test').argument('<env>').option('-q, --quiet'))
    const after = offeredCommands(play('train').argument('<env>').option('--quiet').requiredOption('--out <file>'))
    expect(lost(before, after)).toEqual([
      'command play needs only: [<1>]',
      'command play --split VALUE = test',
      'command play -q',
    ])
    expect(lost(before, offeredCommands(play('train', 'test').argument('[env]').option('-q, --quiet')))).toEqual([])
  })

  test('an option that is renamed, or has lost its default', () => {
    const before = offeredKeys('dpo', z.object({ beta: z.number().default(1), rank: z.int().default(8) }))
    const after = offeredKeys('dpo', z.object({ kl: z.number().default(1), rank: z.int() }))
    expect(lost(before, after)).toEqual(['dpo needs only: []', 'dpo.beta: number'])
  })
})

test('recording mends an addition, and never a loss', () => {
  expect(complaint(['a'], ['a', 'b'])).toMatch(/npm run offer\n {2}b$/)
  expect(complaint(extended(['a'], ['a', 'b']), ['a', 'b'])).toBeUndefined()
  expect(complaint(extended(['a', 'b'], ['b', 'c']), ['b', 'c'])).toMatch(/Put them back:\n {2}a$/)
})
