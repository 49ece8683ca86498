import { join } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import type { Workbench } from '../../src/core/app/workbench.ts'
import { writeWhole } from '../../src/core/base/files.ts'
import { RunFolder, SPEC } from '../../src/core/store/runs/folder.ts'
import { KEYS } from '../support/terminal.ts'
import { openApp, said, scriptedWorkbench } from '../support/terminal-app.tsx'
import { BUSY_GPU, fakeGpus, IDLE_GPU } from './support.ts'

afterEach(() => void vi.unstubAllEnvs())

/** A finished run whose reward stays at `level`. */
function finished({ workspace }: Workbench, name: string, level: number, spec: object, steps = 10) {
  const folder = new RunFolder(workspace, name)
  writeWhole(join(folder.root, SPEC), JSON.stringify({ format: 1, name, trainer: 'other', seed: 0, ...spec }))
  for (let step = 1; step <= steps; step++)
    folder.record({ type: 'progress', step, total: steps, metrics: { reward: level } })
  const rates = { gramsPerKwh: 500, wattsPerCore: 10, wattsPerGpu: 250 }
  folder.record({ type: 'energy', joules: { rapl: 7200 }, grams: 1, rates })
  folder.record({ type: 'end', status: 'done' })
}

const rowOf = (screen: string, marker: string) =>
  screen.split('\n').find((line) => new RegExp(`[┤│][ ⠀-⣿]*[⠁-⣿]${marker}[⠁-⣿]`).test(line))

test('twelve runs of one command share a chart at 80x24, told apart by letters; o gives their means', async () => {
  const workbench = await scriptedWorkbench(() => said(''))
  for (const [place, trainer] of ['ppo', 'recurrent-ppo', 'ddpg', 'sac'].entries())
    for (const seed of [0, 1, 2]) {
      const index = place * 3 + seed
      finished(workbench, `${trainer}-s${seed}`, -100 - 10 * index, { trainer, seed, group: { name: 'all', index } })
    }
  const { screen } = openApp(workbench)
  const shown = screen('3')
  expect(shown).toMatch(/ppo +A s0 -100 +B s1 -110 +C s2 -120[\s\S]*sac +J s0 -190 +K s1 -200 +L s2 -210/)
  expect(rowOf(shown, 'A')).toContain('-100 ┤')
  expect(rowOf(shown, 'K')).toContain('-200 ┤')
  expect(shown).toContain('2 Wh, 1 g CO2, measured')
  expect(screen('o')).toMatch(/means of 12 runs[\s\S]*A ppo \(3\) +-110/)
  expect(screen('o')).not.toContain('12 runs')
})

test('a marked run is overlaid on the selected one, and a shorter run ends where it ended', async () => {
  const workbench = await scriptedWorkbench(() => said(''))
  finished(workbench, 'short', 1, {}, 50)
  finished(workbench, 'long', 2, {}, 100)
  const { app, screen } = openApp(workbench)
  screen('3')
  app.runs.list.select('short')
  expect(screen(' ')).toContain('● short')
  app.runs.list.select('long')
  const shown = screen()
  const lengthAt = (level: number) => shown.match(new RegExp(` ${level} ┤(\\S+)`))?.[1].length ?? 0
  expect(lengthAt(1) / lengthAt(2)).toBeCloseTo(0.5, 1)
  expect(shown).toMatch(/[AB] short +1/)
  expect(screen('u')).not.toMatch(/●|2 runs/)
})

test("Runs shows each GPU's load and memory once nvidia-smi answers", async () => {
  fakeGpus(BUSY_GPU, IDLE_GPU)
  const { screen, see } = openApp(await scriptedWorkbench(() => said('')))
  expect(screen('3')).not.toContain('GPUs')
  await see(/GPUs[\s\S]*0 +97% +60\/80G[\s\S]*1 +0% +0\.0\/80G/)
})

test('the training form offers the GPUs that are there, and refuses others', async () => {
  fakeGpus(BUSY_GPU, IDLE_GPU)
  const { app, screen, see, fill } = openApp(await scriptedWorkbench(() => said('')))
  screen('t')
  await vi.waitUntil(() => app.runs.gpuWatch.gpus.length > 0, 30_000)
  expect(fill({ trainer: 'q-learning' })).toMatch(/environment +coding-sim/)
  fill({ gpus: '' })
  expect(screen(KEYS.right)).toMatch(/› gpus +free/)
  await see('There is no GPU 7. Choose from: 0, 1.', `7${KEYS.enter}`)
})
