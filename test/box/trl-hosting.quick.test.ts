import { execFileSync } from 'node:child_process'
import { expect, test, vi } from 'vitest'
import { selectBackends } from '../../src/core/models/backend.ts'
import { openLanguageModel } from '../../src/core/models/language-model.ts'
import { inProcessModels } from '../../src/core/models/local-models.ts'
import { backend } from '../../src/plugins/trainers/trl/backend.ts'
import { adapted } from '../parity/compare.ts'
import { expectedFor } from '../parity/fixtures.ts'
import { tinyModel } from '../support/cli.ts'
import { hostedIn, talkTo } from './trl/hosted.ts'
import { largestDifference } from './trl/support.ts'

const { models, said } = await hostedIn('trl')
const base = { name: 'base', base: tinyModel() }
const tuned = adapted(tinyModel(), expectedFor('llama'))

async function natively<Result>(work: () => Promise<Result>): Promise<Result> {
  selectBackends([backend])
  return work().finally(() => selectBackends([backend], 'trl'))
}

const pythons = () =>
  execFileSync('ps', ['-o', 'pid=,args=', '--ppid', String(process.pid)], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes('rank.py'))
    .map((line) => Number.parseInt(line, 10))

test.each([
  ['greedy', {}, {}],
  ['sampled', { temperature: 0.7 }, {}],
  ['top-p', { temperature: 0.3, topP: 0.8 }, {}],
  ['constrained', { temperature: 1 }, { allowedPrefixes: { tools: [], texts: ['Yes, ', 'No, ', 'Not so'] } }],
])(
  "%s replies are the native engine's, with a base and its adapter at work in one process",
  async (_, decoding, more) => {
    const talk = (from) =>
      Promise.all([base, tuned].map(async (source) => talkTo(await from.load(source), decoding, more)))
    const hosted = await talk(models)
    const native = await natively(() => talk(inProcessModels(() => {})))
    const all = (replies, field: string) => replies.flat().map(({ sampled }) => sampled[field])
    expect(all(hosted, 'tokens')).toEqual(all(native, 'tokens'))
    expect(largestDifference(all(hosted, 'logProbs').flat(), all(native, 'logProbs').flat())).toBeLessThan(1e-4)
    expect(all(hosted[0], 'tokens')).toHaveLength(7)
    expect(all(hosted[0], 'tokens')).not.toEqual(all(hosted[1], 'tokens'))
    expect(pythons()).toHaveLength(1)
  },
)

test("log-probabilities and a reward model's scores are the native engine's", async () => {
  const sequences = [
    { tokens: [0, 5, 9, 200, 17, 2], start: 2 },
    { tokens: [0, 8, 30, 31, 40], start: 2, allowed: [[30], [31, 32]] },
  ]
  const head = { weights: { 'score.weight': { shape: [1, 32], data: new Float32Array(32).map(Math.sin).fill(1, 9) } } }
  async function read(): Promise<number[]> {
    const logProbs = await (await openLanguageModel(tuned)).logProbs(sequences, 0.5)
    const scores = await (await openLanguageModel(base, undefined, head)).scores([{ tokens: [0, 5, 9, 0], start: 3 }])
    return [...logProbs.flatMap((each) => [...each]), ...scores]
  }
  expect(largestDifference(await read(), await natively(read))).toBeLessThan(1e-4)
})

test('a process that is killed gives one line, whether at work or idle, and the next message starts it again', async () => {
  const policy = await models.load(tuned)
  const ask = (onText?) =>
    policy.reply({
      messages: [{ role: 'user', content: 'Hi' }],
      decoding: { temperature: 0, topP: 1, maxTokens: 12 },
      seed: 0,
      onText,
    })
  const kill = () => pythons().map((pid) => process.kill(pid, 'SIGKILL'))
  const line = /^The Python process of \S+ was killed[^\n]* The next message starts it again\.$/
  const { message } = await ask()
  await expect(ask(vi.fn().mockImplementationOnce(kill))).rejects.toThrow(line)
  expect((await ask()).message).toEqual(message)
  expect(said.filter((text) => line.test(text))).toEqual([])
  kill()
  await vi.waitFor(() => expect(said.filter((text) => line.test(text))).toHaveLength(1))
})
