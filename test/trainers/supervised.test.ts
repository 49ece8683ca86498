import { describe, expect, test } from 'vitest'
import { planRun } from '../../src/core/app/runs/planning/plan.ts'
import { globalNorm } from '../../src/core/base/arrays.ts'
import { sum } from '../../src/core/base/statistics.ts'
import type { Row } from '../../src/core/contracts/index.ts'
import { atLastToken } from '../../src/core/models/forward/heads.ts'
import { logProbsOf, replyLength } from '../../src/core/models/forward/replies.ts'
import { inProcess } from '../../src/core/models/language-model.ts'
import { writeCheckpoint } from '../../src/core/store/runs/checkpoints.ts'
import { pairByScore, preferencesIn } from '../../src/core/train/pairing.ts'
import { batches, learningRateAt } from '../../src/core/train/schedule.ts'
import { temporaryFolder, tinyModel } from '../support/cli.ts'
import { tinyWorkbench } from '../support/workbench.ts'
import { assistant, logProb, network, pairs, promptsIn, train, user } from './support.ts'

const workbench = await tinyWorkbench()
const [UNSEEN] = promptsIn('test', 1)
const answered = (prompts, text = 'The sky is blue.'): Row[] =>
  prompts.map((prompt) => ({ kind: 'completion', prompt, completion: assistant(text) }))
const rated = (prompt, text: string, score: number): Row => ({
  kind: 'rating',
  prompt,
  completion: assistant(text),
  score,
})

describe('sft', () => {
  test.each([
    ['an adapter', {}],
    ['an adapter with dropout', { dropout: 0.2 }],
    ['all weights', { allWeights: true }],
  ])('teaches a reply to unseen prompts through %s', async (_, settings) => {
    const rows = answered([...promptsIn('train', 16), ...promptsIn('validation', 3)])
    const { adapter, curve } = await train(workbench, {
      trainer: 'sft',
      rows,
      steps: 30,
      settings: { learningRate: 1e-2, ...settings },
    })
    expect(await logProb(adapter, UNSEEN, 'The sky is blue.')).toBeGreaterThan(
      (await logProb(undefined, UNSEEN, 'The sky is blue.')) / 2,
    )
    expect(curve('eval_loss').at(-1)).toBeLessThan(curve('eval_loss')[0])
    expect('model.norm.weight' in adapter.weights).toBe('allWeights' in settings)
  })

  test('dropout changes the gradient, with new masks at each step', async () => {
    const request = { trainer: 'sft', rows: answered(promptsIn('train', 1)), steps: 2 }
    const [plain, dropped] = [
      await train(workbench, { ...request, settings: { learningRate: 1e-9 } }),
      await train(workbench, { ...request, settings: { learningRate: 1e-9, dropout: 0.5 } }),
    ]
    expect(plain.curve('grad_norm')[1]).toBeCloseTo(plain.curve('grad_norm')[0], 4)
    expect(dropped.curve('grad_norm')[1]).not.toBeCloseTo(dropped.curve('grad_norm')[0], 3)
  })

  test('the loss is the mean over the reply tokens of the whole batch, however it is packed or accumulated', async () => {
    const rows = promptsIn('train', 8).flatMap((prompt, index) =>
      answered([prompt], `${index} qz`.repeat(1 + index * index)),
    )
    const sequences = rows.flatMap(({ prompt, completion }) => network.tokenizer.replies(prompt, completion))
    const expected = -sum((await logProbsOf(network, sequences, undefined)).map(sum)) / sum(sequences.map(replyLength))
    const whole = await train(workbench, { trainer: 'sft', rows, steps: 1 })
    const accumulated = await train(workbench, {
      trainer: 'sft',
      rows,
      steps: 1,
      settings: { batchSize: 2, accumulation: 4 },
    })
    expect(whole.curve('loss')[0]).toBeCloseTo(expected, 4)
    expect(accumulated.steps[0].metrics).toEqual(whole.steps[0].metrics)
  })

  test('warns of overfitting and stops early', async () => {
    const rows = [...answered(promptsIn('train', 4)), ...answered(promptsIn('validation', 2), 'QXZ#@!')]
    const { steps, notes } = await train(workbench, {
      trainer: 'sft',
      rows,
      steps: 100,
      settings: { learningRate: 1e-2, validations: 25, patience: 2 },
    })
    expect(steps.length).toBeLessThan(50)
    expect(steps.at(-1).total).toBe(steps.length)
    expect(notes.join('\n')).toMatch(/Overfitting[\s\S]*Stopped early/)
  })

  test('weight decay shrinks matrices', async () => {
    const request = { trainer: 'sft', rows: answered(promptsIn('train', 2)), steps: 3 }
    const norms = []
    for (const weightDecay of [0, 500])
      norms.push(globalNorm((await train(workbench, { ...request, settings: { weightDecay } })).adapter.weights))
    expect(norms[1]).toBeLessThan(0.9 * norms[0])
  })
})

describe('dpo', () => {
  const margin = async (adapter) =>
    (await logProb(adapter, UNSEEN, 'The sky is blue.')) - (await logProb(adapter, UNSEEN, 'zzq xxk'))

  test('starts at log 2 and comes to prefer the chosen reply on unseen prompts', async () => {
    const { curve, adapter } = await train(workbench, {
      trainer: 'dpo',
      rows: pairs(promptsIn('train', 12)),
      settings: { learningRate: 5e-3 },
    })
    expect(curve('loss')[0]).toBeCloseTo(Math.LN2, 4)
    expect(await margin(adapter)).toBeGreaterThan((await margin(undefined)) + 5)
  })

  test('with sftWeight, the start that both replies share stays likely', async () => {
    const rows = pairs(promptsIn('train', 12), 'The sky is blue.', 'The sky is zzq')
    const shared = async (sftWeight) => {
      const { adapter } = await train(workbench, { trainer: 'dpo', rows, settings: { learningRate: 5e-3, sftWeight } })
      return logProb(adapter, UNSEEN, 'The sky is')
    }
    expect(await shared(1)).toBeGreaterThan((await shared(0)) + 2)
  })

  test('learns from ratings of the same prompt', async () => {
    const rows = promptsIn('train', 8).flatMap((prompt) => [
      rated(prompt, 'The sky is blue.', 1),
      rated(prompt, 'zzq xxk', 0.25),
    ])
    const { adapter } = await train(workbench, { trainer: 'dpo', rows, settings: { learningRate: 5e-3 } })
    expect(await margin(adapter)).toBeGreaterThan((await margin(undefined)) + 3)
  })

  test("learns one agent's ratings alone, with no need to name its environment", async () => {
    const rows = promptsIn('train', 8).flatMap((prompt) => [
      ...[rated(prompt, 'The sky is blue.', 1), rated(prompt, 'zzq xxk', 0)].map((row) => ({ ...row, role: 'coder' })),
      ...[1, 2]
        .flatMap(() => pairs([prompt], 'zzq xxk', 'The sky is blue.'))
        .map((row) => ({ ...row, role: 'tester' })),
    ])
    const { adapter } = await train(workbench, {
      trainer: 'dpo',
      rows,
      role: 'coder',
      settings: { learningRate: 5e-3 },
    })
    expect(await margin(adapter)).toBeGreaterThan((await margin(undefined)) + 3)
  })

  test('the reference is the model that the run started from, its adapter included', async () => {
    const request = { trainer: 'dpo', rows: pairs(promptsIn('train', 4)), steps: 5, settings: { learningRate: 5e-3 } }
    const first = await train(workbench, request)
    const folder = temporaryFolder()
    writeCheckpoint(folder, 5, undefined, first.checkpoint)
    const second = await train(workbench, request, {
      model: { name: 'first', base: tinyModel(), adapterPath: `${folder}/step-5` },
    })
    expect(first.curve('loss').at(-1)).toBeLessThan(0.6)
    expect(second.curve('loss')[0]).toBeCloseTo(Math.LN2, 4)
    expect(await margin(second.adapter)).toBeGreaterThan(await margin(first.adapter))
  })

  test('pairs ratings only within a prompt, over the minimum gap, up to the cap', () => {
    const rows = [
      rated(user('a'), 'best', 1),
      rated(user('a'), 'near', 0.95),
      rated(user('a'), 'worst', 0),
      rated(user('b'), 'alone', 0.5),
    ]
    const made = (options) =>
      preferencesIn(rows, options).map(({ chosen, rejected }) => `${chosen[0].content}>${rejected[0].content}`)
    expect(made({ minGap: 0.1, maxPairs: 9 })).toEqual(['best>worst', 'near>worst'])
    expect(made({ minGap: 0, maxPairs: 1 })).toEqual(['best>worst'])
    expect(pairByScore([1, 4, 2, 3, 3], (score) => score, { minGap: 0, maxPairs: 2 })).toEqual([
      [4, 1],
      [3, 2],
    ])
  })

  test('100,000 replies to one prompt are paired without trying every pair', () => {
    const scores = Array.from({ length: 100_000 }, (_, score) => score)
    expect(pairByScore(scores, Number, { minGap: 99_998, maxPairs: 2 })).toEqual([
      [99_999, 0],
      [99_999, 1],
    ])
  })
})

describe('reward-model', () => {
  const everywhere = [...promptsIn('train', 24), ...promptsIn('validation', 4), ...promptsIn('test', 10)]
  // The good reply is the longer one for half of the prompts, so length alone cannot tell.
  const sides = (index: number) => (index % 2 ? ['blue sky', 'zzq xxk zzq xxk'] : ['a clear blue sky', 'xxk'])

  test.each([
    ['pairs', everywhere.flatMap((prompt, index) => pairs([prompt], ...sides(index)))],
    ['ratings', everywhere.flatMap((prompt, index) => sides(index).map((text, side) => rated(prompt, text, 1 - side)))],
  ])('learns from %s, and reports held-out accuracy beside the length baseline', async (_, rows) => {
    const { steps, notes } = await train(workbench, {
      trainer: 'reward-model',
      rows,
      steps: 20,
      settings: { learningRate: 1e-2 },
    })
    const { metrics } = steps.at(-1)
    expect(metrics['test/accuracy']).toBe(1)
    expect(metrics['test/accuracy_low']).toBeGreaterThan(0.6)
    expect(metrics['test/accuracy_low']).toBeLessThan(0.8)
    expect(metrics['test/length_baseline']).toBe(0.5)
    expect(notes.at(-1)).toMatch(/Held-out accuracy 100.0% .* on 10 pairs .* reply gets 50.0%/)
  })

  test('stands for its best step, and reports the test accuracy of that one', async () => {
    const rows = [
      ...pairs(promptsIn('train', 8), 'blue', 'zzq'),
      ...pairs([...promptsIn('validation', 2), ...promptsIn('test', 2)], 'zzq', 'blue'),
    ]
    const request = { trainer: 'reward-model', rows, steps: 20, settings: { learningRate: 1e-2, patience: 1 } }
    const { steps, notes } = await train(workbench, request)
    expect(steps).toHaveLength(8)
    expect(notes.at(-1)).toMatch(/^At step 4, the best: Held-out accuracy/)
    expect(steps.map(({ measuredOn }) => measuredOn?.length ?? 0)).toEqual([0, 0, 0, 4, 0, 0, 0, 2])
    expect((await planRun(workbench, { ...request, data: 'rows' })).spec.result).toBe('best')
  })

  test("learns one role's ratings alone", async () => {
    const rows = everywhere.flatMap((prompt) => [
      { ...pairs([prompt], 'blue', 'zzq')[0], role: 'assistant' },
      ...[1, 2].map(() => ({ ...pairs([prompt], 'zzq', 'blue')[0], role: 'critic' })),
    ])
    const { steps } = await train(workbench, {
      trainer: 'reward-model',
      rows,
      role: 'assistant',
      steps: 15,
      settings: { learningRate: 1e-2 },
    })
    expect(steps.at(-1).metrics['test/accuracy']).toBe(1)
  })

  test('reads the last real token, whatever else is in the batch', async () => {
    const { adapter } = await train(workbench, {
      trainer: 'reward-model',
      rows: pairs(everywhere),
      steps: 3,
      settings: { learningRate: 1e-2 },
    })
    const score = inProcess({ network, adapter }).scores
    const [short, long] = ['blue', 'blue and a great deal more'].map((text) =>
      atLastToken(network.tokenizer.replies(UNSEEN, assistant(text))[0]),
    )
    const [[alone], [before], [other, after]] = [
      await score([short]),
      await score([short, long]),
      await score([long, short]),
    ]
    expect(before).toBeCloseTo(alone, 5)
    expect(after).toBeCloseTo(alone, 5)
    expect(other).not.toBeCloseTo(alone, 3)
  })
})

test('the learning rate warms up, then follows its schedule', () => {
  const rates = (schedule) =>
    [1, 2, 3, 5, 6].map((step) => learningRateAt(step, 6, { learningRate: 1, warmup: 1 / 3, schedule }))
  expect(rates('constant')).toEqual([0.5, 1, 1, 1, 1])
  expect(rates('linear')).toEqual([0.5, 1, 1, 0.5, 0.25])
  expect(rates('cosine').at(-1)).toBeCloseTo((1 - Math.SQRT1_2) / 2)
})

test('each epoch has every example once, in an order of its own', () => {
  const items = [...'abcdefghij']
  const seen = [1, 2, 3, 4, 5].flatMap(batches(items, 4, 0))
  expect(seen.slice(0, 10).toSorted()).toEqual(items)
  expect(seen.slice(10).toSorted()).toEqual(items)
  expect(seen.slice(10)).not.toEqual(seen.slice(0, 10))
  expect(batches(items, 4, 0)(3)).toEqual(seen.slice(8, 12))
})
