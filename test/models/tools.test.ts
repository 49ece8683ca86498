import { expect, test } from 'vitest'
import { z } from 'zod'
import { turnsOf } from '../../src/core/contracts/journal.ts'
import { exchangesOf } from '../../src/core/episodes/exchanges.ts'
import { playEpisode } from '../../src/core/episodes/play.ts'
import { logProbsOf, sequenceOf, unforced } from '../../src/core/models/forward/replies.ts'
import { inProcess } from '../../src/core/models/language-model.ts'
import { localPolicy } from '../../src/core/models/local-policy.ts'
import { Prefixes } from '../../src/core/models/sampling/prefixes.ts'
import { network } from '../trainers/support.ts'

const tool = (name: string, shape = {}) => ({ name, description: '', parameters: z.object(shape), run: () => 1 })
const roomy = { ...network, architecture: { ...network.architecture, maxTokens: 2048 } }
const policy = localPolicy('tiny', inProcess({ network: roomy }))

/** A model with random weights, which would never call a tool by itself. */
function play(tools, seed: number, maxToolRounds = 8) {
  const setup = { tools, maxToolRounds, constrain: { toolFirst: true, answers: ['YES', 'NO'] } }
  const environment = {
    name: 'guided',
    roles: { agent: { kind: 'chat' } },
    run: ({ prompt }, stage) => stage.chat('agent', setup)(prompt),
  }
  const task = { id: 'one', prompt: `Case ${seed}?` }
  return playEpisode({
    environment,
    task,
    seed,
    cast: () => policy,
    decoding: { temperature: 1, topP: 1, maxTokens: 70 },
  })
}

const episodes = await Promise.all([1, 2, 3].map((seed) => play([tool('a'), tool('b')], seed)))

test('a guided model calls tools that exist, none twice, and then gives one of the answers', () => {
  for (const { journal, ending } of episodes) {
    const called = journal.flatMap((entry) => (entry.kind === 'tool' ? [entry.call.name] : []))
    expect(called.join('')).toMatch(/^(a|b|ab|ba)$/)
    expect(ending.result).toMatch(/^(YES|NO)/)
  }
})

test('the arguments of a call are left to the model', async () => {
  const [{ message }] = turnsOf(await play([tool('find', { word: z.string() })], 1, 1))
  expect(message.toolCalls[0].name).toBe('find')
  expect(message.toolCalls[0].arguments).not.toBe('{}')
})

test('a turn that reuses what was read before its tool ran has the probabilities of a fresh forward pass', async () => {
  const turns = episodes.flatMap((episode) => turnsOf(episode)).filter(({ sampled }) => sequenceOf(sampled))
  const sequences = turns.map(({ sampled }) => sequenceOf(sampled))
  const fresh = await logProbsOf(roomy, sequences, undefined)
  for (const [index, { sampled }] of turns.entries())
    expect(unforced(sampled.logProbs, sampled.allowed)).toEqual(
      [...fresh[index]].map((logProb) => expect.closeTo(logProb, 3)),
    )
})

test('training on a trace shows the model the tokens that it saw and wrote, list of tools included', () => {
  const [{ prompt, completion, turns }] = exchangesOf(episodes[0])
  const [{ tokens, start }] = network.tokenizer.replies(prompt, completion)
  expect([tokens.slice(0, start), tokens.slice(start)]).toEqual([turns[0].sampled.prompt, turns[0].sampled.tokens])
})

test('nothing that was read is reused once training has moved the weights', () => {
  const prefixes = new Prefixes().validFor({ weights: {}, updates: 1 })
  prefixes.keep({ tokens: [1, 2, 3], cache: { bytes: 1 }, slot: 0 })
  const longest = (updates: number) => prefixes.validFor({ weights: {}, updates }).longest([1, 2, 9], [], [[1, 2, 9]])
  expect([longest(1)?.tokens, longest(2)]).toEqual([[1, 2], undefined])
})
