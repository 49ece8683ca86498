import * as tf from '@tensorflow/tfjs-core'
import { describe, expect, test } from 'vitest'
import { checkPlugin } from '../../src/core/app/authoring/conformance.ts'
import { pinned } from '../../src/core/app/runs/planning/create.ts'
import { planRun } from '../../src/core/app/runs/planning/plan.ts'
import { TokenExamples } from '../../src/core/app/tokens/examples.ts'
import { sum } from '../../src/core/base/statistics.ts'
import kto from '../../src/plugins/trainers/kto.ts'
import { datasetTrainer } from '../../src/sdk/train.ts'
import { tinyWorkbench } from '../support/workbench.ts'
import { assistant, logProb, pairs, promptsIn, train, trainTwice } from './support.ts'

const [GOOD, BAD] = ['The sky is blue.', 'zzq xxk']
const reading = (name: string, batchData) =>
  datasetTrainer({
    name,
    examples: 'replies',
    batchData,
    loss: ({ replies: [{ logProb }], data }) => ({ loss: tf.neg(logProb), metrics: { ...data, logProb } }),
  })
const workbench = await tinyWorkbench({
  trainers: [
    reading('reads', async (rows, _, model) => {
      const [tooLong, ...read] = await model.logProbs([{ ...rows[0], completion: assistant('qz'.repeat(99)) }, ...rows])
      return read.map(({ logProb, reference }) => ({ read: logProb, start: reference, lacks: Number(!tooLong) }))
    }),
    reading('one-for-all', () => ({ kl: 0 })),
  ],
})

/** Each reply has a prompt of its own, so no two make a pair. */
function rated(...scores: number[]) {
  return promptsIn('train', scores.length).map((prompt, at) => {
    const score = scores[at]
    return { kind: 'rating', prompt, completion: assistant(score > 0.5 ? GOOD : BAD), score }
  })
}
const plan = (rows, more = {}) => planRun(workbench, { trainer: 'kto', data: 'thumbs', rows, ...more })

describe('kto', () => {
  test('lone thumbs make the good reply likelier on an unseen prompt, and the bad one less likely', async () => {
    const request = { trainer: 'kto', rows: rated(1, 0, 1, 0, 1, 0, 1, 0), steps: 12, settings: { learningRate: 5e-3 } }
    const { adapter, lately } = await train(workbench, request)
    const [unseen] = promptsIn('test', 1)
    const gain = async (reply) => (await logProb(adapter, unseen, reply)) - (await logProb(undefined, unseen, reply))
    expect(await gain(GOOD)).toBeGreaterThan(1)
    expect(await gain(BAD)).toBeLessThan(-1)
    expect(lately('rewards/accuracies')).toBe(1)
  })

  test('a pair is a good and a bad reply, middling scores are left out, and the sides weigh the same', async () => {
    const [{ prompt }] = rated(1)
    const example = { kind: 'completion', prompt, completion: assistant(GOOD) }
    const rows = [...rated(1, 1, 1, 0.75, 0.5, 0.6, 0.25, 0), ...pairs([prompt]), example]
    const { steps, notes } = await train(workbench, { trainer: 'kto', rows, steps: 1, settings: { batchSize: 9 } })
    const weights = (side) => steps[0].trainedOn.flatMap(({ row }) => (row.score === side ? row.weight : []))
    expect([1, 0].map((side) => [weights(side).length, sum(weights(side))])).toEqual([
      [6, 4.5],
      [3, 4.5],
    ])
    expect(notes).toEqual([expect.stringContaining('Left out 2 with a middling score')])
  })

  test.each([
    ['has 4 good and 0 bad', rated(1, 1, 1, 1), {}],
    ['has 0 good and 4 bad', rated(0, 0, 0, 0), {}],
    ['Left out 2 with a middling score', rated(1, 1, 1, 0, 0.5, 0.5), {}],
    ['batchSize of 2 or more', rated(1, 1, 1, 0, 0, 0), { settings: { batchSize: 1 } }],
    ['goodScore must be above badScore', rated(1, 1, 1, 0, 0, 0), { settings: { badScore: 0.75 } }],
  ])('refuses with "%s"', (message, rows, more) => expect(plan(rows, more)).rejects.toThrow(message))

  test.each([
    [20, 200, { learningRate: 1e-3, epochs: 6, batchSize: 4, beta: 0.05 }],
    [40, 25, { learningRate: 1e-3, epochs: 4, batchSize: 4, beta: 0.4 }],
    [5000, 200, { learningRate: 8.9e-5, epochs: 1, batchSize: 8, beta: 0.1 }],
  ])('the defaults for %i replies of %i bytes are %o', async (count, length, options) => {
    const [row] = rated(1)
    const rows = Array.from({ length: count }, (_, at) => ({
      ...row,
      completion: assistant('a'.repeat(length)),
      score: at % 2,
    }))
    expect((await pinned(workbench, await plan(rows))).options).toMatchObject(options)
    expect((await pinned(workbench, await plan(rows.slice(0, 6), { settings: { beta: 1 } }))).options.beta).toBe(1)
  })

  test('resumes exactly', async () => {
    const request = {
      trainer: 'kto',
      rows: rated(1, 1, 1, 1, 0, 1, 0, 0, 1),
      steps: 4,
      settings: { learningRate: 5e-3 },
    }
    const { whole, resumed } = await trainTwice(workbench, request)
    expect(resumed).toEqual(whole)
  })

  test('passes the checks of a plugin, and shows its tokens', async () => {
    expect((await checkPlugin(kto)).filter(({ problem, skipped }) => problem || skipped)).toEqual([])
    const rows = promptsIn('train', 3).flatMap((prompt) => pairs([prompt]))
    for (const { prompt } of rows) {
      const shown = [GOOD, BAD].map((text) => ({ text, model: 'm', finish: 'stop' }))
      workbench.workspace.feedback.vote({ environment: 'chat', role: 'assistant', prompt, shown, verdict: 'a' })
    }
    const tokens = await TokenExamples.ofRequest(workbench, { trainer: 'kto' })
    expect(tokens.total).toBe(6)
    expect([1, 6].map((number) => tokens.example(number).sequences[0].label)).toEqual(['reply', 'bad reply'])
    expect(tokens.example(6).sequences[0].spans[1].pieces.join('')).toContain(BAD)
  })
})

describe('batchData', () => {
  const prompts = [...promptsIn('train', 3), ...promptsIn('validation', 1)]
  const rows = prompts.map((prompt) => ({ kind: 'completion', prompt, completion: assistant(GOOD) }))

  test('reads the policy as it is at each step and the reference, in validation too', async () => {
    const settings = { learningRate: 5e-3, maxLength: 80 }
    const { curve } = await train(workbench, { trainer: 'reads', rows, steps: 3, settings })
    for (const prefix of ['', 'eval_']) {
      const [read, start, own] = ['read', 'start', 'logProb'].map((name) => curve(prefix + name))
      expect(read).toEqual(own.map((value) => expect.closeTo(value, 3)))
      expect(start[2]).toBeCloseTo(start[0], 3)
      expect(read[2]).toBeGreaterThan(start[2] + 0.1)
    }
    expect(curve('lacks')).toEqual([1, 1, 1])
  })

  test('must return a list', () =>
    expect(train(workbench, { trainer: 'one-for-all', rows, steps: 1 })).rejects.toThrow('for each row'))
})
