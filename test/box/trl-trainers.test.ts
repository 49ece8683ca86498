import { createServer } from 'node:net'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { mean } from '../../src/core/base/statistics.ts'
import { tinyModel } from '../support/cli.ts'
import { expectSameLoss, SAMPLING, trlProject, UNEVEN } from './trl/support.ts'

const { train, begin, finished, cwd, start, write } = await trlProject()
const TWO = { processes: 2, microBatch: 2 }

test("GRPO on two processes raises the user's own reward, and Reins samples the same from its adapter", async () => {
  const run = await train('grpo', 'grpo --backend trl --reward low --steps 25', { ...SAMPLING, processes: 2 })
  const [first, lately] = [run.curve('reward')[0], mean(run.curve('reward').slice(-5))]
  const native = await train('after', 'grpo --model grpo --reward low --steps 1', SAMPLING)
  console.log(`grpo: the reward went from ${first} to ${lately}, and is ${native.metrics.reward} in Reins`)
  expect(lately).toBeGreaterThan(first + 0.3)
  expect(native.metrics.reward).toBeGreaterThan(first + 0.3)
  expect(run.curve('kl')[0]).toBeCloseTo(0)
  expect(run.metrics.kl).toBeGreaterThan(0.01)
})

test('DPO learns from its own samples', async () => {
  const { curve } = await train('online', 'dpo --backend trl --reward low --steps 25', SAMPLING)
  expect(mean(curve('reward').slice(-5))).toBeGreaterThan(curve('reward')[0] + 0.3)
})

test('SFT learns as the native trainer does, and a model that is too large is evaluated on the backend', async () => {
  const run = await train('sft', 'sft --backend trl --steps 20', { ...UNEVEN, ...TWO })
  const native = await train('native-sft', 'sft --steps 20', UNEVEN)
  expect(run.metrics.eval_loss).toBeLessThan(run.curve('loss')[0] - 0.2)
  expect(run.metrics.eval_loss).toBeCloseTo(native.metrics.eval_loss, 3)
  expectSameLoss(run, native)

  const flags = ['--env', 'chat', '--data', 'pairs.jsonl', '--reward', 'low', '--tasks', '6', '--set', 'maxTokens=8']
  const evaluated = async (more) => (await start(['eval', tinyModel(), 'sft', ...flags], more).ended).json.results[1]
  const [hosted, own] = [await evaluated({ REINS_MAX_PARAMETERS: '1000' }), await evaluated({})]
  expect([hosted.backend, own.backend]).toEqual(['trl', undefined])
  for (const metric of ['reward', 'kl']) expect(hosted.metrics[metric].mean).toBeCloseTo(own.metrics[metric].mean, 3)
})

test('full fine-tuning on top of an adapter, and an adapter on top of that, agree with the native trainer', async () => {
  const all = { ...UNEVEN, learningRate: 3e-4, allWeights: true }
  await train('first', 'sft --steps 4', UNEVEN)
  const run = await train('full', 'sft --steps 10 --model first --backend trl', { ...all, ...TWO })
  expectSameLoss(run, await train('native-full', 'sft --steps 10 --model first', all))
  expect(Object.keys(run.arrays)).toContain('optimiser.mean.model.norm.weight')

  const top = await train('top', 'dpo --steps 4 --model full --no-replay --backend trl', UNEVEN)
  expectSameLoss(top, await train('native-top', 'dpo --steps 4 --model native-full --no-replay', UNEVEN))
  const played = async (...more: string[]) => {
    const line = ['play', 'chat', '--policy', 'top', '--set', 'maxTokens=8', '--set', 'temperature=0', ...more]
    return (await start(line).ended).json.episodes.map(({ episode }) => episode.journal.at(-1).message)
  }
  expect(await played('--backend', 'trl')).toEqual(await played())
})

test('a reward model learns as the native one does, and then scores in Reins', async () => {
  const run = await train('critic', 'reward-model --backend trl --steps 20', { ...UNEVEN, ...TWO })
  expect(run.metrics['test/accuracy']).toBe(1)
  expectSameLoss(run, await train('native-critic', 'reward-model --steps 20', UNEVEN))

  const scored = (name: string) => train(`by-${name}`, `grpo --reward ${name} --steps 1`, SAMPLING)
  expect((await scored('critic')).metrics.reward).toBeCloseTo((await scored('native-critic')).metrics.reward, 3)
})

test.each(['gpt2', 'qwen3', 'gemma3'])('DPO of %s agrees with the native trainer', async (family) => {
  const line = `dpo --steps 6 --model ${tinyModel(family)}`
  expectSameLoss(await train(family, `${line} --backend trl`, UNEVEN), await train(`native-${family}`, line, UNEVEN))
})

test('DPO with an SFT loss agrees with the native trainer', async () => {
  const settings = { ...UNEVEN, sftWeight: 0.5 }
  const run = await train('anchored', 'dpo --steps 6 --backend trl', { ...settings, microBatch: 1 })
  expectSameLoss(run, await train('native-anchored', 'dpo --steps 6', settings))
})

test('DPO launched as two hosts agrees with the native trainer, and the guest leaves when it is done', async () => {
  const probe = createServer()
  await new Promise<void>((resolve) => probe.listen(0, '127.0.0.1', resolve))
  const { port } = probe.address() as { port: number }
  await new Promise((resolve) => probe.close(resolve))
  write('hosts.yaml', `num_machines: 2\nnum_processes: 2\nmain_process_ip: 127.0.0.1\nmain_process_port: ${port}\n`)

  const host = begin('hosts', 'dpo --backend trl --steps 20', { ...UNEVEN, accelerate: 'hosts.yaml' })
  // The guest has neither the data nor the workspace.
  const guest = (await trlProject()).start(['join', 'trl', join(cwd, 'hosts.yaml')])
  const run = await finished('hosts', host)
  expect(await guest.ended).toMatchObject({ code: 0 })
  expect(run.notes).toEqual([expect.stringContaining('reins join trl'), expect.stringContaining('2 processes')])
  expectSameLoss(run, await train('native-dpo', 'dpo --steps 20', UNEVEN))
})
