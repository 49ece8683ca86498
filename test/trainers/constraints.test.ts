import { expect, test } from 'vitest'
import { divergences } from '../../src/core/app/evaluation/divergence.ts'
import { sum } from '../../src/core/base/statistics.ts'
import { turnsOf } from '../../src/core/contracts/journal.ts'
import { logProbsOf, sequenceOf } from '../../src/core/models/forward/replies.ts'
import { inProcess } from '../../src/core/models/language-model.ts'
import { localPolicy } from '../../src/core/models/local-policy.ts'
import { trajectoryOf } from '../../src/core/train/rollouts.ts'
import { withRun } from '../models/trained.ts'
import { tinyModel } from '../support/cli.ts'
import { tinyWorkbench } from '../support/workbench.ts'
import { assistant, network, train, user } from './support.ts'

/** They differ in their last token alone, which is as far as a reply gets. */
const answers = ['It is 1', 'It is 2', 'It is 3']
const whole = answers.map((answer) => network.tokenizer.replies(user('Which?'), assistant(answer))[0])
const maxTokens = whole[0].tokens.length - whole[0].start - 1

const workbench = await tinyWorkbench({
  environments: [
    {
      name: 'quiz',
      roles: { agent: { kind: 'chat' } },
      tasks: () => [{ id: 'only', prompt: 'Which?' }],
      run: ({ prompt }, stage) => stage.chat('agent', { constrain: { answers } })(prompt),
    },
  ],
  rewards: [{ name: 'two', score: (group) => group.map(({ ending }) => Number(ending.result === answers[1])) }],
})
const settings = { maxTokens, samples: 16, learningRate: 1e-2, temperature: 0.3, validations: 0 }
const quiz = (trainer: string, steps: number) =>
  train(workbench, { trainer, environment: 'quiz', rewards: ['two'], steps, settings })

/** The log-probability of each answer among the three, from the model's free probabilities. */
async function renormalised(adapter, temperature: number): Promise<number[]> {
  const free = (await logProbsOf(network, whole, adapter, temperature)).map((logProbs) => logProbs.at(-2))
  return free.map((own) => -Math.log(sum(free.map((other) => Math.exp(other - own)))))
}

test.each([0.7, 0.001])(
  'at temperature %d a forced token is certain, and a choice is among those allowed',
  async (temperature) => {
    const { sampled, message } = await localPolicy('tiny', inProcess({ network })).reply({
      messages: user('Which?'),
      allowedPrefixes: { tools: [], texts: answers },
      decoding: { temperature, topP: 1, maxTokens },
      seed: 0,
    })
    const expected = expect.closeTo((await renormalised(undefined, temperature))[answers.indexOf(message.content)], 3)
    expect(sampled.logProbs).toEqual([...Array(maxTokens - 1).fill(0), expected])
    const [read] = await logProbsOf(network, [sequenceOf(sampled)], undefined, temperature)
    expect([...read]).toEqual([expected])
  },
)

test.each(['ppo', 'grpo', 'dpo'])('%s learns a constrained choice, from that token alone', async (trainer) => {
  const { steps, curve, adapter } = await quiz(trainer, 10)
  expect(trajectoryOf(steps[0].samples[0], 'agent').logProbs).toHaveLength(1)
  expect(Math.exp((await renormalised(undefined, 0.3))[1])).toBeLessThan(0.6)
  expect(Math.exp((await renormalised(adapter, 0.3))[1])).toBeGreaterThan(0.9)
  if (trainer === 'dpo') return expect(curve('loss')[0]).toBeCloseTo(Math.LN2, 4)
  expect(Math.max(...curve('entropy'))).toBeLessThanOrEqual(Math.log(3))
  if (trainer === 'ppo') expect(Math.max(...curve('ratio/max_error'))).toBeLessThan(1e-3)
  else expect(Math.max(...curve('clip_ratio'))).toBe(0)
})

test("evaluation's KL holds the reference to the same constraint", async () => {
  const { checkpoint, adapter } = await quiz('grpo', 2)
  const decoding = { temperature: 0.7, topP: 1, maxTokens }
  const request = { messages: user('Which?'), allowedPrefixes: { tools: [], texts: answers }, decoding, seed: 1 }
  const reply = await localPolicy('mine', inProcess({ network, adapter })).reply(request)
  const episode = { journal: [{ kind: 'turn', role: 'agent', ...reply }] }
  const chosen = answers.indexOf(turnsOf(episode)[0].message.content)
  const [ours, theirs] = [await renormalised(adapter, 0.7), await renormalised(undefined, 0.7)]
  const saved = await withRun(checkpoint.info, checkpoint.weights)
  expect(await divergences(saved, { name: 'tiny', base: tinyModel() }, 'mine', [episode], 'agent')).toEqual([
    expect.closeTo(ours[chosen] - theirs[chosen], 4),
  ])
})
