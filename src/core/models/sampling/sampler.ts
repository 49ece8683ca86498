import { setImmediate as nextTick, setTimeout as sleep } from 'node:timers/promises'
import { Failure } from '../../base/errors.ts'
import { Random } from '../../base/random.ts'
import type { Decoding, Reply } from '../../contracts/index.ts'
import type { Choice, Chosen } from './choose-token.ts'
import { allowedAfter } from './constraints.ts'
import type { Pause } from './prefixes.ts'

/** Sequences that a model decodes together. Each call picks a next token for each one that it is given. */
export interface Batch {
  /** Adds prompts to the end of the batch. */
  add(prompts: (Choice & { tokens: number[] })[]): Promise<Chosen[]>
  /** Appends one token to every sequence. */
  advance(steps: (Choice & { token: number })[]): Promise<Chosen[]>
  /** Drops a sequence, which with `until` is likely to come back. The last one takes its slot. */
  remove(slot: number, until?: Pause): void
  close(): void
}

export interface Batches {
  open(): Batch
  /** How many sequences of this length a batch can hold. */
  fitting(length: number): number
  /** Reading prompts holds up the rest, so a full batch waits until so many places are free. */
  refill: number
}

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

/** So many of those that wait are looked at, to tell how long the batch's sequences will be. */
const LOOK_AHEAD = 48
const USUAL_REPLY = 256

/** How many samplers that someone is waiting for are at work in this process. */
let foreground = 0

/** Samples many replies at once. Requests join the batch as others end, and each has its own random numbers. */
export class Sampler {
  private readonly waiting: Sequence[] = []
  private running = false

  constructor(
    private readonly batches: Batches,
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
    const batch = this.batches.open()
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
        if (active.length === 0) continue
        const chosen = await (joining.length > 0
          ? batch.add(joining.map((sequence) => ({ ...choiceFor(sequence), tokens: sequence.prompt })))
          : batch.advance(active.map((each) => ({ ...choiceFor(each), token: each.tokens[each.tokens.length - 1] }))))
        for (let slot = active.length - 1; slot >= first; slot--) {
          if (!extend(active[slot], chosen[slot - first])) continue
          batch.remove(slot, active[slot].pauseAfter?.(active[slot].tokens))
          active[slot] = active[active.length - 1]
          active.pop()
        }
      }
    } catch (error) {
      for (const { reject } of [...active, ...this.waiting.splice(0)]) reject(error)
    } finally {
      batch.close()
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
    const longest = Math.max(...[...active, ...this.waiting.slice(0, LOOK_AHEAD)].map(likelyLength))
    const room = Math.max(1, Math.floor(this.batches.fitting(longest))) - active.length
    const isWorthIt = active.length === 0 || room >= Math.min(this.batches.refill, this.waiting.length)
    return isWorthIt ? this.waiting.splice(0, room) : []
  }
}

/** Few replies reach a high limit, or reason up to theirs, and room for that would leave a batch of one. */
function likelyLength({ prompt, tokens, decoding: { maxTokens }, reasoning }: Sequence): number {
  const answer = Math.max(Math.min(maxTokens, USUAL_REPLY), maxTokens / 4)
  return prompt.length + Math.max(tokens.length, answer + (reasoning?.expected ?? 0) / 4)
}

function choiceFor({ decoding, random, allowedPrefixes = [], tokens }: Sequence): Choice {
  return { decoding, draw: random.next(), allowed: allowedAfter(allowedPrefixes, tokens) }
}

/** Adds a token to the sequence. If that ends it, answers its request and returns true. */
function extend(sequence: Sequence, { token, logProb }: Chosen): boolean {
  const { tokens, logProbs, allowed, allowedPrefixes = [], signal } = sequence
  if (Number.isNaN(logProb))
    throw new Failure("The model's output is NaN. If it is a run's checkpoint, train again with a lower learning rate.")
  const options = allowedAfter(allowedPrefixes, tokens)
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
