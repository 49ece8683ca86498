/** On this machine's GPUs if it has any, and otherwise on two processes that take their CPUs for GPUs. */
import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { mean } from '../../src/core/base/statistics.ts'
import { readGpus } from '../../src/core/compute/setup/gpus.ts'
import { PYTHON } from '../peers/python.ts'
import { tinyModel } from '../support/cli.ts'
import { beside, expectSameLoss, ON_CPU, SAMPLING, SHARD_ON_CPU, trlProject, UNEVEN } from './trl/support.ts'

const onGpus = (await readGpus()).length > 0
const hasDeepSpeed = spawnSync(PYTHON, ['-c', 'import importlib.metadata as m; m.version("deepspeed")']).status === 0
const WAYS = [
  { way: 'plain', words: '', can: true },
  { way: 'fsdp', words: ', with FSDP', can: true },
  { way: 'deepspeed', words: ', with DeepSpeed', can: hasDeepSpeed },
]

describe.for(WAYS)('$way', async ({ way, words, can }) => {
  const sharded = way !== 'plain'
  const { train, begin, resume, until, show, write } = await trlProject(
    onGpus ? {} : { ...ON_CPU, ...(sharded && SHARD_ON_CPU) },
  )
  const team = { ...(sharded && { accelerate: beside(`${way}.yaml`) }), ...(!onGpus && { processes: 2 }) }
  const bf16 = onGpus ? team : { ...team, precision: 'bf16' }

  test.runIf(can && (sharded || onGpus))(
    'DPO in fp32, stopped and resumed, agrees with the native trainer',
    async () => {
      // Gemma's output table is its input table, which sharding has to keep as one.
      const line = `dpo --steps 30 --model ${tinyModel('gemma3')}`
      const settings = { ...UNEVEN, learningRate: 3e-4 }
      const { ended } = begin(way, `${line} --backend trl`, { ...settings, ...team, precision: 'fp32', microBatch: 2 })
      await until(way, ({ step }) => step >= 2)
      process.kill(show(way).owner.pid, 'SIGTERM')
      const { json } = await ended
      expect(json.status, json.error).toBe('stopped')
      expectSameLoss(await resume(way), await train('native', `${line} --engine onnx-cpu`, settings))
    },
  )

  test.runIf(can)('GRPO learns in bf16', async () => {
    const { curve, notes } = await train('grpo', 'grpo --backend trl --reward low --steps 25', { ...SAMPLING, ...bf16 })
    expect(notes).toContainEqual(expect.stringContaining(`in bf16${words}.`))
    expect(notes.join().includes('on the CPU')).toBe(!onGpus)
    expect(mean(curve('reward').slice(-5))).toBeGreaterThan(curve('reward')[0] + 0.3)
  })

  test.runIf(can && sharded).each([
    ['ppo --reward low', { ...SAMPLING, samples: 3, learningRate: 1e-3, validations: 0 }],
    ['sft', { ...UNEVEN, learningRate: 3e-4, allWeights: true }],
  ])('%s in fp32 agrees with the native trainer', async (trainer, settings) => {
    const [name, line] = [`exact-${trainer.split(' ')[0]}`, `${trainer} --steps 4`]
    const run = await train(name, `${line} --backend trl`, { ...settings, ...team, precision: 'fp32' })
    expectSameLoss(run, await train(`native-${name}`, `${line} --engine onnx-cpu`, settings))
  })

  test.runIf(can && sharded)('it takes a config with a DeepSpeed file, or one that offloads activations', async () => {
    const accelerate = beside(way === 'fsdp' ? 'fsdp-offload.yaml' : 'deepspeed-file.yaml')
    write('zero.json', readFileSync(beside('zero.json'), 'utf8'))
    const run = await train('own', 'sft --steps 4 --backend trl', { ...UNEVEN, ...bf16, accelerate })
    expect(run.notes).toContainEqual(expect.stringContaining(`in bf16${words}.`))
    expectSameLoss(run, await train('native-own', 'sft --steps 4 --engine onnx-cpu', UNEVEN), 0.05)
  })

  test.runIf(can).each(['sft', 'reward-model'])('%s in bf16 stays near the native trainer', async (trainer) => {
    const run = await train(`${way}-${trainer}`, `${trainer} --steps 10 --backend trl`, { ...UNEVEN, ...bf16 })
    expectSameLoss(run, await train(`native-${trainer}`, `${trainer} --steps 10 --engine onnx-cpu`, UNEVEN), 0.05)
    // The last step is validated before it is saved, and FSDP then holds other tensors than the optimiser knows.
    expect(Object.keys(run.arrays).filter((name) => !run.arrays[name].data.some(Boolean))).toEqual([])
  })
})
