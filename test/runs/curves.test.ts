import fs, { appendFileSync, statSync } from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { hostname } from 'node:os'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { type Curve, thin } from '../../src/core/app/runs/logs/curve.ts'
import { dropSamplesAfter, keepSamples, samplesNear } from '../../src/core/app/runs/logs/samples.ts'
import { writeWhole } from '../../src/core/base/files.ts'
import { appendLines } from '../../src/core/base/json-lines.ts'
import { Random } from '../../src/core/base/random.ts'
import type { ScoredEpisode } from '../../src/core/contracts/index.ts'
import { feedbackRows } from '../../src/core/data/feedback.ts'
import { RunFolder, SPEC } from '../../src/core/store/runs/folder.ts'
import { statusOf } from '../../src/core/store/runs/status.ts'
import { nextSpike, pointAt } from '../../src/ui/charts/points.ts'
import { smoothed } from '../../src/ui/charts/series.ts'
import { temporaryFolder } from '../support/cli.ts'
import { KEYS } from '../support/terminal.ts'
import { openApp, said, scriptedWorkbench } from '../support/terminal-app.tsx'
import { chatOf } from '../support/terminal-workspace.ts'

function bytesReadBy(action: () => void): number {
  const read = vi.spyOn(fs, 'readSync')
  syncBuiltinESMExports()
  try {
    action()
    return read.mock.results.reduce((total, { value }) => total + value, 0)
  } finally {
    read.mockRestore()
    syncBuiltinESMExports()
  }
}

function sample(text: string, reward = 0.5): ScoredEpisode {
  const { environment, task, journal } = chatOf('Why?', [text])
  const episode = { environment, task, seed: 0, journal, ending: { status: 'done' as const, result: null } }
  return { episode, reward, parts: { taste: reward - 0.5, brevity: 1 }, turns: {} }
}

const emptyFolder = () => new RunFolder({ root: temporaryFolder() }, 'run')

/** A finished run with two samples at each odd step. */
function finished(workspace: { root: string }, name: string, rewards: number[], options = {}) {
  const folder = new RunFolder(workspace, name)
  const spec = { format: 1, name, createdAt: '', trainer: 'grpo', engine: 'onnx-cpu', seed: 0, options }
  writeWhole(join(folder.root, SPEC), JSON.stringify({ ...spec, rewards: ['taste', 'brevity:0.5'] }))
  for (const [index, reward] of rewards.entries()) {
    const step = index + 1
    folder.record({ type: 'progress', step, total: rewards.length, metrics: { reward } })
    if (step % 2)
      keepSamples(folder, step, [sample(`First of ${step}.`, reward), sample(`Second of ${step}.`)], 'assistant')
  }
  folder.record({ type: 'end', status: 'done' })
}

test("any step's samples are found, whatever the gaps, the lengths of lines and a torn line", () => {
  const steps = fc.uniqueArray(fc.integer({ min: 1, max: 40 }), { minLength: 1, maxLength: 8 })
  fc.assert(
    fc.property(steps, fc.integer({ min: 0, max: 41 }), fc.nat(20_000), (given, wanted, length) => {
      const [folder, sorted] = [emptyFolder(), given.toSorted((a, b) => a - b)]
      for (const step of sorted) {
        keepSamples(folder, step, [sample('é'.repeat(length)), sample('short')], 'assistant')
        if (step % 3 === 0) appendFileSync(folder.samples, '{"ste')
      }
      const at = Math.max(
        0,
        sorted.findLastIndex((step) => step <= wanted),
      )
      const step = sorted[at]
      const expected = { step, samples: [{ step }, { step }], previous: sorted[at - 1], next: sorted[at + 1] }
      expect(samplesNear(folder, wanted)).toMatchObject(expected)
      dropSamplesAfter(folder, step)
      expect(samplesNear(folder, Infinity)).toMatchObject({ ...expected, next: undefined })
    }),
    { numRuns: 40 },
  )
})

test("a step's samples and a run's status cost a small part of reading their files", () => {
  const folder = emptyFolder()
  const steps = Array.from({ length: 20_000 }, (_, index) => index + 1)
  appendLines(
    folder.samples,
    steps.map((step) => ({ step, ...sample('A reply. '.repeat(50)) })),
  )
  const bytes = bytesReadBy(() => expect(samplesNear(folder, 12_345)?.step).toBe(12_345))
  expect(bytes).toBeGreaterThan(0)
  expect(bytes).toBeLessThan(statSync(folder.samples).size / 10)

  folder.record({ type: 'start', step: 0, pid: 1, host: `not-${hostname()}` })
  appendLines(
    folder.events,
    steps.map((step) => ({ type: 'progress', step, metrics: { ['x'.repeat(99)]: 1 } })),
  )
  expect(bytesReadBy(() => expect(statusOf(folder)).toBe('running'))).toBeLessThan(statSync(folder.events).size / 10)
  folder.record({ type: 'end', status: 'stopped' })
  expect(statusOf(folder)).toBe('stopped')
})

test('spikes and dips are found to the step in a noisy falling curve, even once it is thinned', () => {
  for (const length of [1000, 50_000]) {
    const random = new Random(1)
    const planted = new Map([
      [0.2 * length + 1, 3],
      [0.7 * length + 3, -3],
    ])
    const curve: Curve = { steps: [], values: [] }
    for (let step = 1; step <= length; step++) {
      curve.steps.push(step)
      curve.values.push(planted.get(step) ?? Math.exp((-5 * step) / length) + 0.1 * random.next())
      thin(curve)
    }
    const found: number[] = []
    for (let at = nextSpike(curve, 0, 1); at; at = nextSpike(curve, at, 1)) found.push(at)
    expect(found.map((step) => [step, pointAt(curve, step).value])).toEqual([...planted])
    expect(nextSpike(curve, found[1], -1)).toBe(found[0])
  }
})

test('smoothing starts at the first value and is a weighted mean of those so far', () => {
  const { values } = smoothed({ steps: [1, 2], values: [4, 1] }, 0.5)
  expect(values).toEqual([4, (0.5 * 4 + 1) / 1.5])
})

test("the cursor goes to a spike, and its samples' ratings are rows to train on", async () => {
  const workbench = await scriptedWorkbench(() => said(''))
  finished(
    workbench.workspace,
    'tuned',
    Array.from({ length: 60 }, (_, index) => (index === 40 ? 9 : index / 100)),
  )
  const { screen } = openApp(workbench)
  expect(screen('3')).toContain('grpo · onnx-cpu')
  expect(screen('..')).toContain('step 2: 0.0100')
  expect(screen('>')).toContain('step 5: 0.0400')
  expect(screen('}')).toMatch(/step 41: 9[\s\S]* 10 ┤.*\n.*│ +●.*\n.* 8 ┤/)
  expect(screen('}')).toContain('no spike after the cursor')
  expect(screen(`.${KEYS.enter}`)).toMatch(/reward 9 = taste 8.500 \+ brevity 1 × 0.5[\s\S]*Step 42 has no samples/)
  expect(screen('+jr2')).toMatch(/✓ First of 41[\s\S]*2\/5 Second of 41/)
  expect(screen('.-')).toContain('✗ First of 43')
  expect(screen('z')).toMatch(/Step 43[\s\S]*│ First of 43[\s\S]*rating "bad" of sample 1 is undone/)
  expect(screen('z')).toMatch(/Step 43[\s\S]*This reply has no rating to undo/)
  expect(feedbackRows(workbench.workspace.feedback)).toMatchObject([
    { prompt: [{ content: 'Why?' }], completion: [{ content: 'First of 41.' }], score: 1 },
    { completion: [{ content: 'Second of 41.' }], score: 0.25 },
  ])
  expect(workbench.workspace.feedback.ratings()[0].answer).toMatchObject({ model: 'tuned', revision: 'step 40' })
  expect(screen(KEYS.escape)).toContain('step 43: 0.420')
  expect(screen(`,,${KEYS.enter}`)).toContain('✓ First of 41')
})

test('a log scale spaces powers of ten evenly, and says what became of values at or below 0', async () => {
  const workbench = await scriptedWorkbench(() => said(''))
  finished(workbench.workspace, 'positive', [1, 10, 100, 1000, 10_000])
  finished(workbench.workspace, 'mixed', [0, 1, 10, -3])
  finished(workbench.workspace, 'negative', [-1, -2])
  const { app, screen } = openApp(workbench)
  const show = (name: string) => {
    app.runs.list.select(name)
    return screen()
  }
  screen('3*')
  const labels = [...show('positive').matchAll(/([\d.]+) ┤/g)].map(([, label]) => Number(label))
  expect([labels[0], labels.at(-1)]).toEqual([10_000, 1])
  expect(labels.at(-2)).toBeLessThan(20)
  expect(show('mixed')).toMatch(/0 or less on the floor[\s\S]*<=0 ┤/)
  expect(show('negative')).toMatch(/linear: no value is above 0[\s\S]*-2 ┤/)
})

test('marked runs give their values at the cursor, and c shows only the options that differ', async () => {
  const workbench = await scriptedWorkbench(() => said(''))
  finished(workbench.workspace, 'slow', [1, 2], { beta: 0.04, clip: 0.2 })
  finished(workbench.workspace, 'fast', [5, 6, 7], { beta: 0, clip: 0.2, reuse: 2 })
  const { app, screen } = openApp(workbench)
  screen('3')
  app.runs.list.select('slow')
  screen(' ')
  app.runs.list.select('fast')
  expect(screen('.')).toMatch(/slow +1\b/)
  expect(screen('..')).toMatch(/slow +–/)
  const shown = screen('c')
  expect(shown).toMatch(/beta +(0 +0.04|0.04 +0)[\s\S]*reuse +(2 +–|– +2)/)
  expect(shown).not.toContain('clip')
})
