import { setImmediate as nextTick, setTimeout as sleep } from 'node:timers/promises'
import { Failure } from '../../base/errors.ts'
import { Random } from '../../base/random.ts'
import type { Decoding, Reply } from '../../contracts/index.ts'
import type { Adapter } from '../weights/adapter.ts'
import type { Network } from '../weights/network.ts'
import { chooseNext, type Next } from './choose-token.ts'
import { allowedAfter } from './constraints.ts'
import { Decoder } from './decoder.ts'
import { type Pause, Prefixes } from './prefixes.ts'

export interface SampleRequest {
  prompt: number[]
  /** The reply starts with one of these, if there are any. */
  allowedPrefixes?: number[][]
  /** What has to happen before a finished reply comes back as the start of a prompt, if it is likely to. */
  pauseAfter?(tokens: number[]): Pause | undefined
  decoding: Decoding
  /** Lets a reply pass `maxTokens`: by how many tokens at most, and how long one that starts so may be. */
  reasoning?: { expected: number; limitOf(tokens: number[]): number }
  seed: number
  signal?: AbortSignal
  /** Sees the tokens so far after each new one, and returns true to end the reply there. */
  onToken(tokens: number[]): boolean
}

export interface Sample {
  tokens: number[]
  logProbs: number[]
  /** As in `Sampled`. */
  allowed: number[][]
  finish: Reply['finish']
}

interface Sequence extends SampleRequest, Omit<Sample, 'finish'> {
  random: Random
  limit: number
  resolve(sample: Sample): void
  reject(error: unknown): void
}

const MAX_BATCH = 48
const MAX_CACHE_BYTES = { fp32: 1.5e9, bf16: 0.6e9, int8: 0.6e9 }
/** Reading prompts costs a pass over the weights, so a few places are refilled at once. */
const REFILL = 6

/** How many samplers that someone is waiting for are at work in this process. */
let foreground = 0

/** Samples many replies at once. Requests join the batch as others end, and each has its own random numbers. */
export class Sampler {
  private readonly waiting: Sequence[] = []
  private readonly prefixes = new Prefixes()
  private running = false

  constructor(
    private readonly network: Network,
    private readonly adapter: Adapter | undefined,
    /** Pauses whenever a sampler that is not in the background has work. */
    private readonly background = false,
  ) {}

  sample(request: SampleRequest): Promise<Sample> {
    return new Promise((resolve, reject) => {
      const random = new Random(request.seed)
      const limit = request.decoding.maxTokens
      this.waiting.push({ ...request, tokens: [], logProbs: [], allowed: [], random, limit, resolve, reject })
      if (!this.running) void this.run()
    })
  }

  private async run(): Promise<void> {
    const decoder = new Decoder(this.network, this.adapter, this.prefixes.validFor(this.adapter))
    const active: Sequence[] = []
    this.running = true
    if (!this.background) foreground++
    try {
      while (active.length + this.waiting.length > 0) {
        // Requests made in the same tick gather here, and cancellations get through.
        await nextTick()
        while (this.background && foreground > 0) await sleep(20)
        const joining = this.admit(active)
        const first = joining.length > 0 ? active.length : 0
        active.push(...joining)
        for (const token of joining.flatMap(({ allowedPrefixes = [] }) => allowedPrefixes.flat()))
          decoder.watched.add(token)
        if (active.length === 0) continue
        const next = await (joining.length > 0
          ? decoder.add(joining.map((sequence) => ({ tokens: sequence.prompt, temperature: temperatureOf(sequence) })))
          : decoder.advance(
              active.map(({ tokens }) => tokens[tokens.length - 1]),
              active.map(temperatureOf),
            ))
        for (let slot = active.length - 1; slot >= first; slot--) {
          if (!extend(active[slot], next[slot - first])) continue
          decoder.remove(slot, active[slot].pauseAfter?.(active[slot].tokens))
          active[slot] = active[active.length - 1]
          active.pop()
        }
      }
    } catch (error) {
      for (const { reject } of [...active, ...this.waiting.splice(0)]) reject(error)
    } finally {
      decoder.close()
      this.running = false
      if (!this.background) foreground--
    }
  }

  /** Takes the waiting sequences that fit beside `active`, and answers those that were cancelled meanwhile. */
  private admit(active: Sequence[]): Sequence[] {
    for (const sequence of this.waiting.splice(0)) {
      if (sequence.signal?.aborted) sequence.resolve({ tokens: [], logProbs: [], allowed: [], finish: 'cancelled' })
      else this.waiting.push(sequence)
    }
    const { cacheLayers, keyHeads, headSize } = this.network.architecture
    const next = [...active, ...this.waiting.slice(0, MAX_BATCH)]
    const longest = Math.max(...next.map(likelyLength))
    const fitting = Math.floor(MAX_CACHE_BYTES[this.network.precision] / (longest * cacheLayers * keyHeads * headSize * 8))
    const room = Math.min(MAX_BATCH, Math.max(1, fitting)) - active.length
    return active.length === 0 || room >= Math.min(REFILL, this.waiting.length) ? this.waiting.splice(0, room) : []
  }
}

/** Few replies reason up to their limit, and room for that would leave a batch of one. */
function likelyLength({ prompt, decoding, limit, reasoning }: Sequence): number {
  return prompt.length + Math.max(limit, decoding.maxTokens + (reasoning?.expected ?? 0) / 4)
}

/** Greedy decoding reads the probabilities as they are. */
function temperatureOf({ decoding }: Sequence): number {
  return decoding.temperature || 1
}

/** Adds a token to the sequence. If that ends it, answers its request and returns true. */
function extend(sequence: Sequence, next: Next): boolean {
  const { tokens, logProbs, allowed, allowedPrefixes = [], decoding, signal } = sequence
  if (Number.isNaN(next.probs[0]))
    throw new Failure("The model's output is NaN. If it is a run's checkpoint, train again with a lower learning rate.")
  const [options, draw] = [allowedAfter(allowedPrefixes, tokens), sequence.random.next()]
  const { token, logProb } = chooseNext(next, decoding, draw, options)
  tokens.push(token)
  logProbs.push(logProb)
  if (options) allowed.push(options)
  if (tokens.length >= sequence.limit) sequence.limit = sequence.reasoning?.limitOf(tokens) ?? sequence.limit
  let finish: Reply['finish'] | undefined
  if (sequence.onToken(tokens)) finish = 'stop'
  else if (signal?.aborted) finish = 'cancelled'
  else if (tokens.length >= sequence.limit) finish = 'length'
  if (finish) sequence.resolve({ tokens, logProbs, allowed, finish })
  return finish !== undefined
}
