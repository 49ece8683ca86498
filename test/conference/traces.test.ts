import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { parse } from 'csv-parse/sync'
import { expect, test } from 'vitest'
import { collectTraces } from '../../src/core/app/traces/collect.ts'
import { PAIRING, pairTraces } from '../../src/core/app/traces/pair.ts'
import { exportTraces } from '../../src/core/app/traces/stored.ts'
import { loadRows } from '../../src/core/data/catalog.ts'
import { exportDataset } from '../../src/core/data/export.ts'
import { temporaryFolder } from '../support/cli.ts'
import { tinyWorkbench } from '../support/workbench.ts'

const workbench = await tinyWorkbench()
const request = { environment: 'conference', split: 'train', name: 'played', policy: 'playbook', each: 'persona' }
await collectTraces(workbench, { ...request, tasks: 10 })
const collected = await collectTraces(workbench, { ...request, tasks: 24 })

test('every persona plays the same scenarios, and asking for more plays only those', () => {
  expect(collected).toMatchObject({ traces: 7 * 24, added: 7 * 14, failed: 0 })
  expect(collected.variants.map(({ traces }) => traces)).toEqual(new Array(7).fill(24))
})

test("a set takes one policy's traces, and only an option with choices can be varied", async () => {
  await expect(collectTraces(workbench, { ...request, tasks: 1, policy: 'oracle' })).rejects.toThrow(
    'traces of playbook',
  )
  const hotter = { ...request, tasks: 1, settings: { temperature: 2 } }
  await expect(collectTraces(workbench, hotter)).rejects.toThrow('reins traces delete played')
  await expect(collectTraces(workbench, { ...request, tasks: 1, each: 'mood' })).rejects.toThrow('have one: persona')
})

test('JSON Lines and CSV hold the same whole traces', async () => {
  const [lines, table] = ['out.jsonl', 'out.csv'].map((name) => join(temporaryFolder(), name))
  for (const file of [lines, table]) await exportTraces(workbench.workspace, 'played', file)
  const rows = readFileSync(lines, 'utf8').trim().split('\n').map(JSON.parse)
  const cells = parse(readFileSync(table), { columns: true })
  expect(cells.map(({ messages }) => JSON.parse(messages))).toEqual(rows.map(({ messages }) => messages))
  expect(rows[0]).toMatchObject({ persona: 'balanced', calls: 'slot_fit follow_up predict_success' })
  expect(rows[0].messages.map(({ role }) => role).join(' ')).toBe(`system user ${'assistant tool '.repeat(3)}assistant`)
})

test('pairs are balanced, set a right answer against a wrong one, and keep their tools through an export', async () => {
  const paired = await pairTraces(workbench, { ...PAIRING, traces: 'played', name: 'pairs' })
  const rows = await loadRows(workbench.workspace, 'pairs')
  const verdict = (side) => side.at(-1).content.split('.')[0]
  expect(paired.pairs).toBeGreaterThan(10)
  expect(rows.filter(({ chosen }) => verdict(chosen) === 'YES')).toHaveLength(paired.pairs / 2)
  expect(rows.every(({ chosen, rejected }) => verdict(chosen) !== verdict(rejected))).toBe(true)

  // The reasons earned nothing, so they are not compared.
  expect(rows.flatMap(({ chosen, rejected }) => [chosen.at(-1), rejected.at(-1)])).toEqual(
    new Array(2 * rows.length).fill({
      role: 'assistant',
      content: expect.stringMatching(/^(YES|NO)$/),
      unfinished: true,
    }),
  )
  // A persona that saw only its mistakes would learn to do the opposite of whatever it did.
  const traces = join(temporaryFolder(), 'traces.jsonl')
  await exportTraces(workbench.workspace, 'played', traces)
  const played = readFileSync(traces, 'utf8').trim().split('\n').map(JSON.parse)
  const wasRight = rows.map(({ prompt, chosen }) => {
    const own = played.find(({ messages }) => messages[1].content === prompt[1].content)
    return verdict(own.messages) === verdict(chosen)
  })
  expect(wasRight.filter(Boolean).length / rows.length).toBeCloseTo(0.5, 1)
  // The plainest pairs come first: those with the same tools and results, which differ in their verdicts alone.
  const plain = rows.filter(({ chosen, rejected }) => isDeepStrictEqual(chosen.slice(0, -1), rejected.slice(0, -1)))
  expect(plain.length / rows.length).toBeGreaterThan(0.8)

  const fewer = { ...PAIRING, traces: 'played', name: 'pairs', maxPairs: 1 }
  await expect(pairTraces(workbench, fewer)).rejects.toThrow('holds other pairs')

  const out = join(temporaryFolder(), 'pairs.jsonl')
  await exportDataset(workbench.workspace, 'pairs', { out })
  expect(await loadRows(workbench.workspace, out)).toEqual(
    // TRL's layout cannot mark a reply as cut off.
    rows.map(({ role, ...row }) =>
      JSON.parse(JSON.stringify(row, (key, value) => (key === 'unfinished' ? undefined : value))),
    ),
  )
  expect(rows[0].prompt[0].tools).toHaveLength(4)
})

test('traces that all earned the same say why they make no pairs', async () => {
  await collectTraces(workbench, { ...request, name: 'perfect', policy: 'oracle', tasks: 2 })
  await expect(pairTraces(workbench, { ...PAIRING, traces: 'perfect', name: 'none' })).rejects.toThrow('differ by 0.1')
})
