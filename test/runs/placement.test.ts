import { existsSync } from 'node:fs'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { startGroup } from '../../src/core/app/runs/group.ts'
import { allocationFor, placeAlone, placeGroup, usualCard } from '../../src/core/app/runs/launching/placement.ts'
import { chooseEngine, planOnEngine, planRun } from '../../src/core/app/runs/planning/plan.ts'
import { cardsFor, readGpus } from '../../src/core/compute/setup/gpus.ts'
import { temporaryFolder } from '../support/cli.ts'
import { tinyWorkbench } from '../support/workbench.ts'
import { BUSY_GPU, fakeGpus, IDLE_GPU } from './support.ts'

beforeEach(() => void vi.stubEnv('REINS_THREADS', undefined))
afterEach(() => void vi.unstubAllEnvs())

const runs = (count: number, engine = 'onnx-cpu') => Array.from({ length: count }, () => ({ engine }))

test('eight cores are split among the runs that train at once', async () => {
  expect(await placeGroup(runs(2), {}, 8)).toEqual({ atOnce: 2, threads: 4 })
  expect(await placeGroup(runs(12), {}, 8)).toEqual({ atOnce: 8, threads: 1 })
  expect(await placeGroup(runs(12), { jobs: 3 }, 8)).toEqual({ atOnce: 3, threads: 2 })
  vi.stubEnv('REINS_THREADS', '4')
  expect(await placeGroup(runs(12), {}, 8)).toEqual({ atOnce: 2, threads: 4 })
})

test("a second command's runs wait for the cores that the first has", () => {
  const waiting = { spec: { needs: { atOnce: 2, threads: 4 }, group: { name: 'second' } } }
  const first = { spec: { group: { name: 'first' } }, allocation: { threads: 3 } }
  expect(allocationFor(waiting, [first], [], 8)).toEqual({ threads: 4 })
  expect(allocationFor(waiting, [first, first], [], 8)).toBeUndefined()
})

test('on a GPU engine each run gets a GPU of its own, the idle ones first; with "free", only those', async () => {
  fakeGpus(BUSY_GPU, IDLE_GPU)
  const gpus = await readGpus()
  const any = { spec: { needs: await placeGroup(runs(6, 'onnx-cuda'), {}, 8) } }
  const onSecond = { spec: {}, allocation: { gpus: [1] } }
  expect(allocationFor(any, [], gpus)).toEqual({ threads: 4, gpus: [1] })
  expect(allocationFor(any, [onSecond], gpus)).toEqual({ threads: 4, gpus: [0] })
  expect(allocationFor({ spec: await placeAlone({ gpus: 'free' }) }, [onSecond], gpus)).toBeUndefined()
  expect((await placeGroup(runs(6), {}, 8)).gpu).toBeUndefined()
  // Vulkan takes the same card whatever it is told.
  expect(await placeGroup(runs(6, 'onnx-webgpu'), {}, 8)).toEqual({ atOnce: 1, threads: 8 })
  await expect(chooseEngine('onnx-webgpu', { small: false, placed: true })).rejects.toThrow('cannot be told which GPU')
})

/** Quiet, with 20 of its 80 GB held. */
const CHATTING = '0, 20000, 81559, 90.00'

test('told nothing, a run on a GPU takes one free card, shares with a chat if there is room, and otherwise waits', async () => {
  const workbench = await tinyWorkbench()
  const { spec } = await planRun(workbench, { trainer: 'grpo', rewards: ['brevity'] })
  const onTrl = { ...spec, backend: 'trl' }
  const set = fakeGpus(BUSY_GPU, CHATTING, IDLE_GPU, IDLE_GPU)
  const waiting = { spec: await placeAlone({}, await usualCard(workbench, onTrl)) }
  const given = async (...cards: string[]) => {
    set(...cards)
    return allocationFor(waiting, [], await readGpus())?.gpus
  }
  expect(await given(BUSY_GPU, CHATTING, IDLE_GPU, IDLE_GPU)).toEqual([2])
  expect(await given(BUSY_GPU, CHATTING)).toEqual([1])
  expect(await given('97, 9000, 81559, 400', '0, 72000, 81559, 90')).toBeUndefined()

  expect(await usualCard(workbench, { ...spec, engine: 'onnx-cuda' })).toMatchObject({ among: [0, 1] })
  expect(await usualCard(workbench, spec)).toBeUndefined()
  expect(await usualCard(workbench, { ...onTrl, options: { processes: 2 } })).toBeUndefined()
  expect(await placeAlone({ gpus: 'all' }, waiting.spec.needs.gpu)).toEqual({ gpus: [0, 1] })
  vi.stubEnv('CUDA_VISIBLE_DEVICES', '0,1')
  expect(await usualCard(workbench, onTrl)).toBeUndefined()
})

test('a chat takes an idle card, or one where a run leaves room, or several idle ones, or none', async () => {
  fakeGpus(BUSY_GPU, IDLE_GPU, IDLE_GPU, IDLE_GPU)
  const gpus = await readGpus()
  expect([10e9, 100e9, 300e9].map((bytes) => cardsFor(bytes, gpus))).toEqual([[1], [1, 2], undefined])
  expect([10e9, 18e9].map((bytes) => cardsFor(bytes, gpus.slice(0, 1)))).toEqual([[0], undefined])
})

test('only the GPUs that the scheduler left visible can be asked for', async () => {
  fakeGpus(IDLE_GPU, '[N/A], [N/A], [N/A], [Not Supported]', IDLE_GPU)
  vi.stubEnv('CUDA_VISIBLE_DEVICES', 'GPU-1f,2')
  expect(await placeAlone({ gpus: [1, 2] })).toEqual({ gpus: [1, 2] })
  await expect(placeAlone({ gpus: [0] })).rejects.toThrow('There is no GPU 0. Choose from: 1, 2.')
  vi.stubEnv('PATH', temporaryFolder())
  await expect(placeAlone({ gpus: 'free' })).rejects.toThrow('nvidia-smi finds no GPU')
  expect(await placeGroup(runs(6, 'onnx-webgpu'), {}, 8)).toEqual({ atOnce: 1, threads: 8 })
})

test.for([
  [{ trainers: ['q-learning', 'q-lerning'] }, /no trainer "q-lerning"/],
  [{ trainers: ['q-learning', 'sft'] }, /sft has no use for --env/],
  [{ seeds: [1, 2, 1] }, /The seed 1 is given twice/],
  [{ name: 'brevity' }, /"brevity" is already in use/],
] as const)('one bad run refuses the whole group, and nothing is made: %j', async ([change, message]) => {
  const workbench = await tinyWorkbench()
  const request = { trainers: ['q-learning'], seeds: [0, 1], environment: 'coding-sim' }
  await expect(startGroup(workbench, Object.assign(request, change))).rejects.toThrow(message)
  expect(existsSync(workbench.workspace.root)).toBe(false)
})

test('an engine is chosen for a run that is to be made, and not for one that is only looked at', async () => {
  const workbench = { ...(await tinyWorkbench()), engine: 'auto' }
  const request = { trainer: 'q-learning', environment: 'coding-sim' }
  expect((await planRun(workbench, request)).spec.engine).toBe('auto')
  expect((await planOnEngine(workbench, request)).spec.engine).toBe('onnx-cpu')
})
