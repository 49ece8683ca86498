import { expect, test } from 'vitest'
import { expectSameLoss, largestDifference, SAMPLING, trlProject, UNEVEN } from './trl/support.ts'

const { train, begin, until, reins, resume } = await trlProject()
const TWO = { processes: 2, microBatch: 2 }

test('PPO on two processes, stopped and resumed, has the curves of the native trainer', async () => {
  const line = 'ppo --reward low --steps 8 --no-report'
  const settings = { ...SAMPLING, samples: 3, learningRate: 2e-3, reuse: 2, validations: 0 }
  const native = await train('native-ppo', line, settings)
  const { ended } = begin('ppo', `${line} --backend trl`, { ...settings, ...TWO })
  await until('ppo', ({ step }) => step >= 1)
  await reins('runs', 'stop', 'ppo')
  expect((await ended).json).toMatchObject({ status: 'stopped' })
  const run = await resume('ppo')
  expectSameLoss(run, native)
  expect(Object.keys(run.metrics).sort()).toEqual(Object.keys(native.metrics).sort())
  for (const metric of ['reward', 'kl', 'loss/value', 'entropy', 'grad_norm'])
    expect(largestDifference(run.curve(metric), native.curve(metric)), metric).toBeLessThan(1e-3)
  expect(run.metrics.kl).toBeGreaterThan(1e-3)
  expect(largestDifference(run.adapter, native.adapter)).toBeLessThan(1e-3)
})

test('KTO on two processes takes the steps that the native trainer takes', async () => {
  const line = 'kto --steps 12 --no-report'
  const native = await train('native-kto', line, UNEVEN)
  const run = await train('kto', `${line} --backend trl`, { ...UNEVEN, ...TWO })
  expectSameLoss(run, native)
  expect(run.metrics.loss).toBeLessThan(0.45)
  expect(largestDifference(run.curve('kl/baseline'), native.curve('kl/baseline'))).toBeLessThan(1e-3)
  expect(largestDifference(run.adapter, native.adapter)).toBeLessThan(1e-3)
})
