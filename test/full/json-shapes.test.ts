/** The keys of `--json` that scripts depend on. Keys may be added here, and none taken out. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { reins, temporaryFolder, tinyModel } from '../support/cli.ts'
import { pairs, promptsIn } from '../trainers/support.ts'

const [number, text] = [expect.any(Number), expect.any(String)]
const interval = { mean: number, low: number, high: number }
const result = { policy: text, n: number, failed: number, metrics: { reward: interval } }
const comparison = { results: [result, { ...result, differences: { reward: interval } }] }

const rows = pairs(promptsIn('train', 4)).map(({ kind, ...row }) => JSON.stringify(row))
const cwd = temporaryFolder({ 'pairs.jsonl': rows.join('\n'), 'answers.jsonl': '{"prediction":"a","reference":"a"}' })

async function json(command: string, ...more: string[]) {
  const { code, json, stderr } = await reins([...command.split(' '), ...more, '--json'], { cwd })
  expect(code, stderr).toBe(0)
  return json
}

test('data import and data export', async () => {
  const imported = await json('data import pairs.jsonl --name pairs')
  expect(imported).toMatchObject({ name: 'pairs', kind: 'preference', rows: 4, skipped: 0 })
  await json('data export pairs --format trl --out out.jsonl')
  const [line] = readFileSync(join(cwd, 'out.jsonl'), 'utf8').split('\n')
  expect(Object.keys(JSON.parse(line))).toEqual(expect.arrayContaining(['prompt', 'chosen', 'rejected']))
})

test('train, runs show and runs resume', async () => {
  const run = { name: 'mine', status: 'done', step: 1, metrics: { loss: number } }
  expect(await json('train dpo --data pairs.jsonl --name mine --steps 1 --model', tinyModel())).toMatchObject(run)
  expect(await json('runs show mine')).toMatchObject(run)

  await json('train dpo --data pairs.jsonl --name long --steps 2000 --detach --model', tinyModel())
  expect(await json('runs stop long')).toMatchObject({ status: 'stopped' })
  const resumed = await json('runs resume long --detach')
  await json('runs stop long')
  expect(resumed).toMatchObject({ name: 'long', status: 'running', step: number, metrics: expect.any(Object) })
})

test('demo and eval', async () => {
  expect(await json('demo --prompts 4 --steps 1 --model', tinyModel())).toMatchObject(comparison)
  const evaluation = await json('eval --env chat --reward brevity --tasks 3 --set maxTokens=4 demo', tinyModel())
  expect(evaluation).toMatchObject(comparison)
})

test('score and engine list', async () => {
  expect(await json('score answers.jsonl --metric exact-match')).toMatchObject({ metrics: { 'exact-match': 1 } })
  expect(await json('engine list')).toContainEqual(
    expect.objectContaining({ name: 'wasm', available: true, reason: text }),
  )
})
