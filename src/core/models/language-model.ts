/** A language model with its adapter, behind what is asked of it, whether it computes here or in a backend's process. */
import type { OnActivity } from '../base/activity.ts'
import type { ModelSource } from '../contracts/index.ts'
import type { Architecture } from './architectures/architecture.ts'
import { routeOf } from './backend.ts'
import { applyHead } from './forward/heads.ts'
import { compileMeasure, logProbsOf } from './forward/replies.ts'
import { type Choice, chooseNext, type Next, temperatureOf } from './sampling/choose-token.ts'
import { Decoder } from './sampling/decoder.ts'
import { Prefixes } from './sampling/prefixes.ts'
import type { Batch, Batches } from './sampling/sampler.ts'
import type { Sequence, Tokenizer } from './text/tokenizer.ts'
import { type Adapter, SCORE_HEAD } from './weights/adapter.ts'
import { type LoadedModel, loadModel } from './weights/load.ts'

export interface LanguageModel {
  tokenizer: Tokenizer
  /** Of a backend's model, only the context is known. */
  architecture: Architecture | Pick<Architecture, 'maxTokens'>
  revision?: string
  /** Nobody waits for those in the `background`. */
  batches(background?: boolean): Batches
  /** Of each reply token that is scored. */
  logProbs(sequences: Sequence[], temperature?: number): Promise<(Float32Array | number[])[]>
  /** What a reward model's head makes of the token before each `start`. */
  scores(sequences: Sequence[]): Promise<number[]>
}

const MAX_BATCH = 48
const MAX_CACHE_BYTES = { fp32: 1.5e9, bf16: 0.6e9, int8: 0.6e9 }
const REFILL = 6

/** An `adapter` takes the place of the source's own. */
export async function openLanguageModel(
  source: ModelSource,
  onActivity?: OnActivity,
  adapter?: Adapter,
): Promise<LanguageModel> {
  const route = await routeOf(source, onActivity)
  if (route) return route.host.open(route, onActivity, adapter)
  return inProcess({ ...(await loadModel(source, onActivity)), ...(adapter && { adapter }) })
}

/** It reads `adapter` at each call, so it follows a trainer's updates. */
export function inProcess({ network, adapter }: LoadedModel): LanguageModel {
  const { tokenizer, architecture, revision, precision } = network
  const tokenBytes = 8 * architecture.cacheLayers * architecture.keyHeads * architecture.headSize
  const head = compileMeasure(network, (pass, weights) => applyHead(pass, weights[SCORE_HEAD]))
  return {
    tokenizer,
    architecture,
    revision,
    batches() {
      const prefixes = new Prefixes()
      return {
        open: () => batchOn(new Decoder(network, adapter, prefixes.validFor(adapter))),
        fitting: (length) => Math.min(MAX_BATCH, MAX_CACHE_BYTES[precision] / (length * tokenBytes)),
        refill: REFILL,
      }
    },
    logProbs: (sequences, temperature) => logProbsOf(network, sequences, adapter, temperature),
    scores: async (sequences) => (await head(sequences, adapter)).map(([score]) => score),
  }
}

function batchOn(decoder: Decoder): Batch {
  async function choose(choices: Choice[], predict: () => Promise<Next[]>) {
    for (const { allowed = [] } of choices) for (const token of allowed) decoder.watched.add(token)
    return (await predict()).map((next, at) => chooseNext(next, choices[at]))
  }
  return {
    add: (prompts) =>
      choose(prompts, () => decoder.add(prompts.map((each) => ({ ...each, temperature: temperatureOf(each) })))),
    advance: (steps) =>
      choose(steps, () =>
        decoder.advance(
          steps.map(({ token }) => token),
          steps.map(temperatureOf),
        ),
      ),
    remove: (slot, until) => decoder.remove(slot, until),
    close: () => decoder.close(),
  }
}
