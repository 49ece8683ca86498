/** What a selection is scored against. Rewards and metrics read this; the observation never does. */

import { type QuestionData, sum } from 'reins'
import { type Chunk, tokensOf } from './chunking.ts'
import { phraseOf } from './words.ts'

export type Gold = {
  /** How many paragraphs a selection has to find: all those with evidence, or any one with the answer. It can be 0. */
  needed: number
  /** For each candidate, whether it has evidence or the answer. */
  holds: boolean[]
}

/** Answers that are not searched for, since a passage can have these words without bearing on the question. */
const UNFINDABLE = ['yes', 'no', 'invalid question', "i don't know"].map(phraseOf)

export function goldOf(
  candidates: Chunk[],
  all: Chunk[],
  { evidence = [], alternatives = [] }: QuestionData,
  reference = '',
): Gold {
  if (evidence.length > 0) {
    const hasEvidence = ({ document, start, end }: Chunk) =>
      evidence.some((span) => span.document === document && span.start < end && span.end > start)
    return { needed: paragraphsIn(all.filter(hasEvidence)), holds: candidates.map(hasEvidence) }
  }
  const answers = [reference, ...alternatives]
    .map(phraseOf)
    .filter((answer) => ![...UNFINDABLE, phraseOf('')].includes(answer))
  const hasAnswer = ({ text }: Chunk) => answers.some((answer) => phraseOf(text).includes(answer))
  return { needed: Number(all.some(hasAnswer)), holds: candidates.map(hasAnswer) }
}

export function paragraphsIn(chunks: Chunk[]): number {
  return new Set(chunks.map(({ paragraph }) => paragraph)).size
}

function goldParagraphs({ holds }: Gold, candidates: Chunk[], taken: number[]): number {
  return paragraphsIn(taken.flatMap((place) => (holds[place] ? candidates[place] : [])))
}

/** How many of the paragraphs that are needed have been found. */
function found(gold: Gold, candidates: Chunk[], taken: number[]): number {
  return Math.min(gold.needed, goldParagraphs(gold, candidates, taken))
}

/**
 * What a selection is worth. Its tokens divide what it found, and are not subtracted: where evidence is hard to find,
 * a price on each take would make every take a loss.
 */
export function worth(gold: Gold, candidates: Chunk[], taken: number[], tokenCost: number): number {
  return found(gold, candidates, taken) / (1 + tokenCost * sum(taken.map((place) => tokensOf(candidates[place]))))
}

/** Less than any one take earns, under either reward. */
export const TOOK_NOTHING = -2

/** With nothing to find there is no score, which is not a score of 0. */
export function measure(gold: Gold, candidates: Chunk[], taken: number[]) {
  if (gold.needed === 0) return { evidence_f1: null, recall: null, precision: null }
  const recall = found(gold, candidates, taken) / gold.needed
  const precision = goldParagraphs(gold, candidates, taken) / (paragraphsIn(taken.map((at) => candidates[at])) || 1)
  return { evidence_f1: (2 * precision * recall) / (precision + recall || 1), recall, precision }
}

/** Each rung is a similarity, and what a take earns if it is below that. */
const LADDER = [
  [0.2, -1],
  [0.4, -0.5],
  [0.5, 0],
  [0.6, 0.5],
  [0.75, 1.5],
  [0.9, 2.5],
  [0.93, 4],
  [0.95, 5],
  [0.97, 6.5],
  [0.98, 8],
  [0.99, 9],
]

export function ladder(similarity: number): number {
  return LADDER.find(([below]) => similarity < below)?.[1] ?? 10
}
