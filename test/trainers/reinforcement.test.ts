import * as tf from '@tensorflow/tfjs-core'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { floats, globalNorm, mapValues } from '../../src/core/base/arrays.ts'
import { mean } from '../../src/core/base/statistics.ts'
import { jit } from '../../src/core/compute/jit.ts'
import { differentiate } from '../../src/core/compute/ops.ts'
import type { Environment, Policy, Row } from '../../src/core/contracts/index.ts'
import { turnsOf } from '../../src/core/contracts/journal.ts'
import { playEpisode } from '../../src/core/episodes/play.ts'
import { logProbsOf } from '../../src/core/models/forward/replies.ts'
import { inProcess } from '../../src/core/models/language-model.ts'
import { localPolicy } from '../../src/core/models/local-policy.ts'
import { trajectoryOf } from '../../src/core/train/rollouts.ts'
import { groupAdvantages } from '../../src/plugins/trainers/grpo.ts'
import { adaptBeta, estimateAdvantages, ppoLoss, whitened } from '../../src/plugins/trainers/ppo/language.ts'
import { tinyWorkbench } from '../support/workbench.ts'
import { network, promptsIn, tokenReward, train } from './support.ts'

const isLow = (token: number) => Number(token < 100)

/** The second role is asked twice, and is paid for its second answer alone. */
const interview: Environment = {
  name: 'interview',
  roles: { host: { kind: 'chat' }, guest: { kind: 'chat' } },
  tasks: () => [{ id: 'only', prompt: 'Begin.' }],
  async run({ prompt }, stage) {
    const guest = stage.chat('guest')
    await guest(await stage.chat('host')(prompt))
    await guest('And then?')
    return null
  },
}

const workbench = await tinyWorkbench({
  environments: [interview],
  rewards: [
    tokenReward('low', (tokens) => mean(tokens.map(isLow))),
    tokenReward('same', () => 1),
    tokenReward('sometimes', ([first]) => (first % 2 ? 1 : null)),
    {
      name: 'second',
      score: (group) =>
        group.map((episode) =>
          turnsOf(episode, 'guest')
            .slice(1)
            .map(({ id, sampled }) => ({ turn: id, value: mean(sampled.tokens.map(isLow)) })),
        ),
    },
  ],
})
const rows: Row[] = promptsIn('train', 8).map((prompt) => ({ kind: 'prompt', prompt }))
// The tiny model's logits are small, so it is only when cooled that it can settle on some tokens.
const quick = { maxTokens: 3, samples: 8, learningRate: 1e-2, temperature: 0.3 }
const moved = ({ adapter }) =>
  globalNorm(Object.fromEntries(Object.entries(adapter.weights).filter(([name]) => name.includes('lora_B'))))

describe.each(['ppo', 'grpo', 'dpo'])('%s', (trainer) => {
  test('raises a reward, and logs each weighted part', async () => {
    const { curve, lately } = await train(workbench, {
      trainer,
      rows,
      rewards: ['low:2', 'same:0.5'],
      steps: 25,
      settings: quick,
    })
    expect(lately('rewards/low/mean')).toBeGreaterThan(curve('rewards/low/mean')[0] + 0.3)
    expect(lately('reward')).toBeCloseTo(2 * lately('rewards/low/mean') + 0.5 * lately('rewards/same/mean'))
  })

  test('trains one role of several, over several turns', async () => {
    const request = {
      trainer,
      environment: 'interview',
      role: 'guest',
      rewards: ['second'],
      steps: 25,
      settings: { ...quick, maxTokens: 2, samples: 24 },
    }
    const { curve, lately } = await train(workbench, request)
    expect(lately('reward')).toBeGreaterThan(curve('reward')[0] + 0.25)
    expect(Math.max(...curve('completions/mean_length'))).toBeLessThanOrEqual(4)
  })
})

test('an episode with no verdict is left out and counted, not scored as 0', async () => {
  const { steps } = await train(workbench, { trainer: 'grpo', rows, rewards: ['sometimes'], steps: 1, settings: quick })
  expect(steps[0].metrics.reward).toBe(1)
  expect(steps[0].metrics['episodes/left_out']).toBeGreaterThan(5)
})

test('with tool calls, only sampled tokens are trained on, and each reward lands on the last token that it names', async () => {
  const model = localPolicy('tiny', inProcess({ network }))
  // The tiny model never writes a call, so one is attached to its first real reply.
  const caller: Policy = {
    name: 'caller',
    async reply(request) {
      const reply = await model.reply(request)
      if (request.messages.length === 1) reply.message.toolCalls = [{ id: 'one', name: 'look', arguments: '{}' }]
      return reply
    },
  }
  const look = { name: 'look', description: 'Looks', parameters: z.object({}), run: () => 'THE RESULT' }
  const environment: Environment = {
    ...interview,
    run: ({ prompt }, stage) => stage.chat('guest', { tools: [look] })(prompt),
  }
  const decoding = { temperature: 0.7, topP: 1, maxTokens: 3 }
  const episode = await playEpisode({
    environment,
    options: {},
    task: { id: 'a', prompt: 'Go' },
    cast: () => caller,
    decoding,
    seed: 0,
  })
  const turns = turnsOf(episode)

  const { sequences, rewards, logProbs } = trajectoryOf(
    { episode, reward: 5, parts: {}, turns: { [turns[0].id]: 2 } },
    'guest',
  )
  expect(sequences.map(({ tokens, start }) => tokens.slice(start))).toEqual(turns.map(({ sampled }) => sampled.tokens))
  expect(network.tokenizer.decode(sequences[1].tokens.slice(0, sequences[1].start))).toContain('THE RESULT')
  expect(rewards).toEqual([0, 0, 2, 0, 0, 3])
  const again = (await logProbsOf(network, sequences, undefined, 0.7)).flatMap((values) => [...values])
  expect(again).toEqual(logProbs.map((value) => expect.closeTo(value, 4)))
})

describe('ppo', () => {
  test('advantages and returns match a case worked by hand', () => {
    const played = {
      sequences: [],
      reward: 1,
      rewards: [0, 0, 1],
      logProbs: [-1, -2, -0.5],
      reference: [-1.5, -1, -0.5],
      values: [0.2, 0.4, 0.5],
    }
    const experience = estimateAdvantages(played, { beta: 0.1, gamma: 0.9, lambda: 0.5 })
    // Rewards less the penalty: -0.05, 0.1, 1. Deltas: -0.05 + 0.36 - 0.2 = 0.11; 0.1 + 0.45 - 0.4 = 0.15; 1 - 0.5 = 0.5.
    // Backwards, with gamma * lambda = 0.45: 0.5; 0.15 + 0.225 = 0.375; 0.11 + 0.16875 = 0.27875.
    expect(experience.advantages).toEqual([0.27875, 0.375, 0.5].map((value) => expect.closeTo(value, 9)))
    expect(experience.returns).toEqual([0.47875, 0.775, 1].map((value) => expect.closeTo(value, 9)))
    expect(whitened([{ ...experience, advantages: [1, 2, 3] }])[0].advantages).toEqual(
      [-1, 0, 1].map((value) => expect.closeTo(value, 6)),
    )
  })

  test('the loss and its gradients match a case worked by hand', async () => {
    const compiled = jit(({ free, data }) =>
      differentiate(free, () => {
        const { loss, metrics } = ppoLoss({ tokens: free, data }, { clip: 0.2, valueClip: 0.2, valueWeight: 0.5 })
        return mapValues({ loss, policyLoss: metrics['loss/policy'], valueLoss: metrics['loss/value'] }, (x) =>
          tf.mean(x),
        )
      }),
    )
    const lists = (record) => mapValues(record, (values) => floats('tokens', values))
    const { outputs, gradients } = await compiled({
      free: lists({ logProbs: [1.5, 1.5, 0.5, 1.1].map(Math.log), values: [0.1, 0.9, 0.9, 0] }),
      data: lists({ logProbs: [0, 0, 0, 0], advantages: [1, -1, -2, 2], values: [0, 0, 0, 0], returns: [1, 1, 0, 0] }),
    })
    // Policy: -1.2 (clipped), 1.5, 1.6 (clipped), -2.2. Squared errors: 0.81, 0.64 (clipped), 0.81, 0.
    expect(outputs.policyLoss.data[0]).toBeCloseTo(-0.3 / 4, 6)
    expect(outputs.valueLoss.data[0]).toBeCloseTo(2.26 / 8, 6)
    expect(outputs.loss.data[0]).toBeCloseTo(-0.075 + 0.14125, 6)
    expect([...gradients.logProbs.data]).toEqual([0, 1.5 / 4, 0, -2.2 / 4].map((value) => expect.closeTo(value, 6)))
    expect([...gradients.values.data]).toEqual([-0.9 / 8, 0, 0.9 / 8, 0].map((value) => expect.closeTo(value, 6)))
  })

  test('the first ratio of a round is 1 at any temperature, and the second is not', async () => {
    const { curve } = await train(workbench, {
      trainer: 'ppo',
      rows,
      rewards: ['low'],
      steps: 4,
      settings: { ...quick, temperature: 0.6, reuse: 2 },
    })
    const [first, second, third] = curve('ratio/max_error')
    expect(Math.max(first, third)).toBeLessThan(1e-3)
    expect(second).toBeGreaterThan(0.01)
  })

  test('adaptive control raises beta above the target and lowers it below', async () => {
    expect([adaptBeta(1, 100, 5), adaptBeta(1, 5, 5), adaptBeta(1, 0, 5)]).toEqual([1.1, 1, 0.9])
    const { curve } = await train(workbench, {
      trainer: 'ppo',
      rows,
      rewards: ['low'],
      steps: 8,
      settings: { ...quick, klTarget: 0.001 },
    })
    expect(curve('beta').at(-1)).toBeGreaterThan(curve('beta')[0])
  })

  test('the critic learns the return', async () => {
    const { curve, lately } = await train(workbench, {
      trainer: 'ppo',
      rows,
      rewards: ['same'],
      steps: 30,
      settings: quick,
    })
    expect(lately('loss/value')).toBeLessThan(curve('loss/value')[0] / 4)
  })
})

test.each(['ppo', 'grpo'])('the KL penalty of %s holds the model near its reference', async (trainer) => {
  const klWith = async (beta: number) =>
    (
      await train(workbench, {
        trainer,
        rows,
        rewards: ['low'],
        steps: 20,
        settings: { ...quick, beta, learningRate: 3e-3 },
      })
    ).lately('kl/episode')
  expect(await klWith(10)).toBeLessThan((await klWith(0.001)) / 3)
})

describe('grpo', () => {
  test('a group with equal rewards gives no gradient, and their share is logged', async () => {
    const trained = await train(workbench, {
      trainer: 'grpo',
      rows,
      rewards: ['same'],
      steps: 2,
      settings: { ...quick, beta: 0 },
    })
    expect(trained.curve('frac_reward_zero_std')).toEqual([1, 1])
    expect(moved(trained)).toBe(0)
  })

  test('a run of format 1, stopped in the middle of a round, goes on with the episodes that it saved', async () => {
    const request = { trainer: 'grpo', rows, rewards: ['low'], steps: 2, settings: { ...quick, reuse: 2 } }
    let first: object | undefined
    const whole = await train(workbench, request, { onStep: (step) => (first ??= structuredClone(step.checkpoint())) })
    const { checkpoint } = await train(workbench, request, { resumed: { ...first, state: first.state.batch, step: 1 } })
    expect(checkpoint).toEqual(whole.checkpoint)
  })

  test('advantages are centred in the group, and scaled as asked', () => {
    const groups = [
      [0, 2],
      [5, 5],
    ]
    expect(groupAdvantages(groups, 'none')).toEqual([-1, 1, 0, 0])
    expect(groupAdvantages(groups, 'group')[1]).toBeCloseTo(Math.SQRT1_2, 3)
    expect(groupAdvantages(groups, 'batch')[1]).toBeCloseTo(1 / Math.sqrt(6), 3)
  })
})
