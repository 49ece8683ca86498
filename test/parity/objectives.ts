/** Compares the SFT, reward, GRPO and KTO objectives with what test/peers/objectives.py recorded from TRL's trainers. */
import { join } from 'node:path'
import { expect, onTestFinished, vi } from 'vitest'
import { unprefixed } from '../../src/core/base/arrays.ts'
import { readSafetensors } from '../../src/core/formats/safetensors.ts'
import { atLastToken } from '../../src/core/models/forward/heads.ts'
import { SCORE_HEAD } from '../../src/core/models/weights/adapter.ts'
import { pairOf } from '../../src/core/train/examples.ts'
import { Learner } from '../../src/core/train/learner.ts'
import { batches } from '../../src/core/train/schedule.ts'
import { loopOf, openLearner } from '../../src/core/train/trainers.ts'
import grpoPlugin from '../../src/plugins/trainers/grpo.ts'
import ktoPlugin from '../../src/plugins/trainers/kto.ts'
import rewardPlugin from '../../src/plugins/trainers/reward-model/index.ts'
import sftPlugin from '../../src/plugins/trainers/sft.ts'
import { expectClose } from '../compute/support.ts'
import { adapted, PAIRS, recorded, TOLERANCE } from './compare.ts'
import { readJson } from './fixtures.ts'

export const OBJECTIVES = ['sft', 'reward', 'dapo', 'grpo', 'dr_grpo', 'bnpo', 'kto']

export async function expectSameObjective(name: string, base: string, folder: string) {
  if (name === 'kto') return expectSameKto(base, folder)
  const { losses, grpo, episodes } = readJson(folder, 'objectives.json')
  const arrays = readSafetensors(join(folder, 'objectives.safetensors'))
  const pairs = recorded(folder).sequences
  const [trainer] = ({ sft: sftPlugin, reward: rewardPlugin }[name] ?? grpoPlugin).trainers
  const options = trainer.options.parse(trainer.name === 'grpo' ? { ...grpo, lossType: name } : {})
  const learner = await openLearner(
    { model: adapted(base, folder), options, seed: 0, note: () => {} },
    loopOf(trainer).setupOf(options),
  )

  let metrics: Record<string, number>
  if (name === 'sft') metrics = await learner.backward(pairs.map((sequences) => ({ sequences })))
  else if (name === 'reward') {
    learner.adapter.weights[SCORE_HEAD].data.set(arrays.head.data)
    const scored = pairs.map(([chosen, rejected]) => pairOf([atLastToken(chosen)], [atLastToken(rejected)]))
    metrics = await learner.backward(scored.map((pair) => ({ ...pair, score: 1 })))
  } else {
    metrics = await learner.backward(episodes)
    expect(metrics.clip_ratio).toBeGreaterThan(0.05)
  }
  expect(Math.abs(metrics.loss / losses[name] - 1)).toBeLessThan(TOLERANCE)
  expectClose(learner.takeGradients(), unprefixed(`${name}.`, arrays), TOLERANCE)
}

/** Two steps of a whole run. Before the second, its weights are replaced by those at which TRL's KL term is above 0. */
async function expectSameKto(base: string, folder: string) {
  const { losses, kto, order, kl } = readJson(folder, 'objectives.json')
  const arrays = readSafetensors(join(folder, 'objectives.safetensors'))
  const [trainer] = ktoPlugin.trainers
  // The KL term depends on the order of the batch, so this finds the seed that shuffles the replies as TRL did.
  const goodThenBad = order.toSorted((a, b) => (a % 2) - (b % 2) || a - b)
  let seed = 0
  while (String(batches(goodThenBad, order.length, seed)(2)) !== String(order)) seed++
  const job = {
    model: adapted(base, folder),
    options: trainer.options.parse({ ...kto, batchSize: order.length }),
    steps: 2,
    seed,
    rewards: [],
    rows: async () => PAIRS.map((pair) => ({ kind: 'preference', ...pair })),
    note: () => {},
  }
  const taken = vi.spyOn(Learner.prototype, 'takeGradients')
  onTestFinished(() => taken.mockRestore())

  expect(kl).toBeGreaterThan(0.5)
  for await (const { step, metrics, checkpoint } of trainer.train(job)) {
    const point = step === 1 ? 'kto.start' : 'kto.moved'
    expect(Math.abs(metrics.loss / losses[point] - 1)).toBeLessThan(TOLERANCE)
    expect(Math.abs(metrics['kl/baseline'] - (step === 1 ? 0 : kl)) / kl).toBeLessThan(TOLERANCE)
    expectClose(taken.mock.results[step - 1].value, unprefixed(`${point}.`, arrays), TOLERANCE)
    for (const [name, { data }] of Object.entries(checkpoint().weights)) data.set(arrays[`kto.weights.${name}`].data)
  }
  expect(taken).toHaveBeenCalledTimes(2)
}
