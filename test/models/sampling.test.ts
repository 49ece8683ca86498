import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { Random } from '../../src/core/base/random.ts'
import type { Decoding } from '../../src/core/contracts/index.ts'
import { PACK_TOKENS, Pack } from '../../src/core/models/forward/pack.ts'
import { logProbsOf } from '../../src/core/models/forward/replies.ts'
import { inProcess } from '../../src/core/models/language-model.ts'
import { localPolicy } from '../../src/core/models/local-policy.ts'
import { chooseToken } from '../../src/core/models/sampling/choose-token.ts'
import { type Sample, type SampleRequest, Sampler } from '../../src/core/models/sampling/sampler.ts'
import { type LoadedModel, loadModel } from '../../src/core/models/weights/load.ts'
import { relativeError } from '../compute/support.ts'
import { adapted, nextLogits } from '../parity/compare.ts'
import { DECODERS, expectedFor } from '../parity/fixtures.ts'
import { tinyModel } from '../support/cli.ts'

const load = (architecture = 'llama') => loadModel(adapted(tinyModel(architecture), expectedFor(architecture)))

function request(seed: number, promptLength: number, decoding: Partial<Decoding>): SampleRequest {
  const random = new Random(seed)
  // The first tokens are the same in every prompt, as a system message's would be.
  const prompt = Array.from({ length: promptLength }, (_, at) => (at < 3 ? at : random.integer(320)))
  return { prompt, seed, decoding: { temperature: 1, topP: 1, maxTokens: 8, ...decoding }, onToken: () => false }
}

async function expectSameAsFullPass(
  { network, adapter }: LoadedModel,
  asked: SampleRequest,
  { tokens, logProbs }: Sample,
) {
  const sequence = { tokens: [...asked.prompt, ...tokens], start: asked.prompt.length }
  const [expected] = await logProbsOf(network, [sequence], adapter, asked.decoding.temperature)
  expect(tokens).toHaveLength(asked.decoding.maxTokens)
  expect(relativeError(logProbs, expected)).toBeLessThan(1e-5)
}

describe.each(DECODERS)('cached sampling with %s has the log-probabilities of a full pass', (architecture) => {
  test('for more requests than the batch holds, of mixed lengths and temperatures, some of which join mid-way', async () => {
    const model = await load(architecture)
    const sampler = new Sampler(inProcess(model).batches())
    const requests = Array.from({ length: 64 }, (_, seed) =>
      request(seed, 1 + ((7 * seed) % 40), {
        maxTokens: seed === 0 ? 70 : 1 + (seed % 17),
        temperature: 0.5 + (seed % 3) / 2,
      }),
    )
    const late: Promise<Sample>[] = []
    requests[0].onToken = ({ length }) => {
      if (length === 40) late.push(...requests.slice(60).map((each) => sampler.sample(each)))
      return false
    }
    const early = await Promise.all(requests.slice(0, 60).map((each) => sampler.sample(each)))
    const samples = [...early, ...(await Promise.all(late))]
    expect(samples).toHaveLength(64)
    for (const [index, sample] of samples.entries()) await expectSameAsFullPass(model, requests[index], sample)
    // A reply depends on its seed, and not on its neighbours.
    expect((await sampler.sample(requests[16])).tokens).toEqual(samples[16].tokens)
  })
})

test.each(['llama', 'gemma3'])('%s reads a long prompt in pieces, beside a short one', async (architecture) => {
  const model = await load(architecture)
  const sampler = new Sampler(inProcess(model).batches())
  const requests = [request(1, 4 * PACK_TOKENS + 9, {}), request(2, 5, {})]
  const samples = await Promise.all(requests.map((each) => sampler.sample(each)))
  for (const [index, sample] of samples.entries()) await expectSameAsFullPass(model, requests[index], sample)
})

test('first tokens follow the softmax of the logits at the temperature', async () => {
  const model = await load()
  const asked = request(0, 6, { temperature: 0.3, maxTokens: 1 })
  const odds = [...(await nextLogits(model, [asked.prompt])).data].map((logit) => Math.exp(logit / 0.3))
  const total = odds.reduce((sum, each) => sum + each)
  const sampler = new Sampler(inProcess(model).batches())
  const draws = 3000
  const samples = await Promise.all(Array.from({ length: draws }, (_, seed) => sampler.sample({ ...asked, seed })))
  for (const [token, each] of odds.entries()) {
    const count = samples.filter(({ tokens }) => tokens[0] === token).length
    const expected = (draws * each) / total
    expect(Math.abs(count - expected)).toBeLessThan(4 * Math.sqrt(expected) + 2)
  }
})

describe('top-p', () => {
  function sharesAt(probs: number[], topP: number): number[] {
    const counts = probs.map(() => 0)
    for (let draw = 0.5; draw < 1000; draw++)
      counts[chooseToken(Float32Array.from(probs), { temperature: 1, topP, maxTokens: 1 }, draw / 1000)]++
    return counts.map((count) => count / 1000)
  }

  test('keeps the fewest tokens that reach it, in their own proportions', () => {
    const probs = [0.15, 0.5, 0.05, 0.3]
    expect(sharesAt(probs, 1)).toEqual(probs)
    expect(sharesAt(probs, 0.7)).toEqual([0, 0.625, 0, 0.375])
    expect(sharesAt(probs, 0.01)).toEqual([0, 1, 0, 0])
  })

  test('reaches into a long tail of unlikely tokens', () => {
    const [head, ...tail] = sharesAt([0.4, ...new Array(1200).fill(0.0005)], 0.8)
    expect(head).toBeCloseTo(0.5, 2)
    expect(tail.filter((share) => share > 0)).toHaveLength(500)
  })
})

test('a cancelled reply keeps its tokens so far, and the rest of the batch goes on', async () => {
  const model = await load()
  const sampler = new Sampler(inProcess(model).batches())
  const stop = new AbortController()
  const onToken = ({ length }: number[]) => {
    if (length === 3) stop.abort()
    return false
  }
  const other = request(2, 9, { maxTokens: 12 })
  const [cancelled, neverStarted, finished] = await Promise.all([
    sampler.sample({ ...request(1, 5, { maxTokens: 50 }), signal: stop.signal, onToken }),
    sampler.sample({ ...request(3, 5, {}), signal: AbortSignal.abort() }),
    sampler.sample(other),
  ])
  expect([cancelled, neverStarted].map(({ finish, tokens }) => [finish, tokens.length])).toEqual([
    ['cancelled', 3],
    ['cancelled', 0],
  ])
  await expectSameAsFullPass(model, other, finished)
})

test('a background reply waits while someone is waiting for another, and then goes on', async () => {
  const { network } = await load('gpt2')
  const policy = localPolicy('tiny', inProcess({ network }))
  const ask = {
    messages: [{ role: 'user' as const, content: 'Hello' }],
    decoding: { temperature: 0, topP: 1, maxTokens: 10 },
    seed: 0,
  }
  let order = ''
  await policy.reply?.({
    ...ask,
    background: true,
    onText() {
      order += 'b'
      if (order === 'bb') policy.reply?.({ ...ask, onText: () => (order += 'F') })
    },
  })
  expect(order).toBe(`bb${'F'.repeat(10)}${'b'.repeat(8)}`)
})

test("a reply ends at the model's last position, and a conversation beyond it is refused", async () => {
  const { network } = await load('gpt2')
  const ask = (length: number) =>
    localPolicy('tiny', inProcess({ network })).reply?.({
      messages: [{ role: 'user', content: 'x'.repeat(length) }],
      decoding: { temperature: 0, topP: 1, maxTokens: 100 },
      seed: 0,
    })
  const reply = await ask(490)
  expect([reply?.finish, (reply?.usage?.input ?? 0) + (reply?.usage?.output ?? 0)]).toEqual(['length', 512])
  await expect(ask(600)).rejects.toThrow(/tiny reads at most 512/)
})

test.each(['llama', 'lfm2'])("a chat's next turn with %s reads only what is new", async (architecture) => {
  const model = await load(architecture)
  const sampler = new Sampler(inProcess(model).batches())
  const read = vi.spyOn(Pack.prototype, 'text')
  onTestFinished(() => read.mockRestore())
  const tokensRead = async (asked: SampleRequest) => {
    read.mockClear()
    const sample = await sampler.sample({ ...asked, pauseAfter: () => 'reply' })
    const count = read.mock.calls.reduce((total, [start, end]) => total + end - start, 0)
    await expectSameAsFullPass(model, asked, sample)
    return { count, prompt: [...asked.prompt, ...sample.tokens, 7, 8, 9] }
  }
  const first = await tokensRead(request(1, 60, {}))
  const second = await tokensRead({ ...request(1, 0, {}), prompt: first.prompt })
  expect([first.count, second.count]).toEqual([60, 4])
  // Another conversation takes its place.
  await tokensRead(request(2, 20, {}))
  expect((await tokensRead({ ...request(1, 0, {}), prompt: second.prompt })).count).toBeGreaterThan(70)
})
