import { sum } from '../../base/statistics.ts'
import type { Decoding } from '../../contracts/index.ts'

/** What a sequence's next token may be, at its temperature. */
export interface Next {
  probs: Float32Array
  logitOf(token: number): number
}

/** How one token is to be picked: from the whole vocabulary, or among those that are `allowed`. */
export interface Choice {
  decoding: Decoding
  /** Uniform in [0, 1). */
  draw: number
  allowed?: number[]
}

export type Chosen = { token: number; logProb: number }

/** Greedy decoding reads the probabilities as they are. */
export function temperatureOf({ decoding }: Choice): number {
  return decoding.temperature || 1
}

export function chooseNext({ probs, logitOf }: Next, { decoding, draw, allowed }: Choice): Chosen {
  if (!allowed) {
    const token = chooseToken(probs, decoding, draw)
    return { token, logProb: Math.log(probs[token]) }
  }
  // Over the whole vocabulary, the probabilities of these may all have rounded to 0.
  const logits = allowed.map(logitOf)
  const most = Math.max(...logits)
  const logTotal = Math.log(sum(logits.map((logit) => Math.exp(logit - most))))
  const logProbs = logits.map((logit) => logit - most - logTotal)
  const index = chooseToken(Float32Array.from(logProbs, Math.exp), decoding, draw)
  return { token: allowed[index], logProb: logProbs[index] }
}

/** Picks a token from `probs`, which are already at the decoding's temperature. `draw` is uniform in [0, 1). */
export function chooseToken(probs: Float32Array, { temperature, topP }: Decoding, draw: number): number {
  if (temperature === 0) return likeliest(probs)
  if (topP < 1) return fromNucleus(probs, topP, draw)
  let left = draw
  for (let token = 0; token < probs.length; token++) {
    left -= probs[token]
    if (left < 0) return token
  }
  // Rounding left the probabilities just short of 1.
  return likeliest(probs)
}

function likeliest(probs: Float32Array): number {
  let best = 0
  for (let token = 1; token < probs.length; token++) if (probs[token] > probs[best]) best = token
  return best
}

/** Samples among the fewest tokens that together have probability `topP`. */
function fromNucleus(probs: Float32Array, topP: number, draw: number): number {
  // The nucleus is usually a handful of tokens, so the vocabulary is cut down before it is sorted.
  let candidates: number[] = []
  for (let floor = 1e-3, mass = 0; mass < topP && floor > 1e-14; floor /= 30) {
    candidates = []
    mass = 0
    for (let token = 0; token < probs.length; token++) {
      if (probs[token] < floor) continue
      candidates.push(token)
      mass += probs[token]
    }
  }
  candidates.sort((a, b) => probs[b] - probs[a])
  let mass = 0
  let size = 0
  while (size < candidates.length && mass < topP) mass += probs[candidates[size++]]
  let left = draw * mass
  for (const token of candidates.slice(0, size)) {
    left -= probs[token]
    if (left < 0) return token
  }
  return candidates[0]
}
