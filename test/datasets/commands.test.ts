import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { reins, temporaryFolder } from '../support/cli.ts'
import { fileWith } from './support.ts'

test('I import a spreadsheet with my own column names, look at it and export it for TRL', async () => {
  const cwd = temporaryFolder()
  const file = fileWith('Prompt;Better;Worse\nSure?;Yes\x1b[31m;No\nReally?;;No\n', 'votes.csv')
  const data = (...args: string[]) => reins(['data', ...args], { cwd })

  const refused = await data('import', file, '--name', 'votes')
  expect(refused.code).toBe(2)
  expect(refused.stderr).toContain('--map')

  const imported = await data(
    'import',
    file,
    '--name',
    'votes',
    '--map',
    'chosen=better',
    '--map',
    'rejected=worse',
    '--json',
  )
  expect(imported.json).toMatchObject({ name: 'votes', kind: 'preference', rows: 1, skipped: 1 })
  expect(imported.stderr).toContain('votes.csv:3: "chosen" is missing or empty')

  expect((await data('list')).stdout).toMatch(/votes +preference +1/)
  expect((await data('show', 'votes')).stdout).toMatch(/chosen +Yes\n/)

  await data('export', 'votes', '--format', 'trl', '--out', 'out.jsonl')
  const exported = JSON.parse(readFileSync(join(cwd, 'out.jsonl'), 'utf8'))
  expect(exported).toEqual({ prompt: 'Sure?', chosen: 'Yes\x1b[31m', rejected: 'No' })

  expect((await data('delete', 'votes', '--json')).json).toEqual({ name: 'votes', deleted: true })
})
