/** One pass through the candidates, and what the selector sees of it. */

import { type ActRequest, type Baseline, dot, type NumericRole, sum, UserError } from 'reins'
import { type Candidate, likelihood, overall, rounded, type Shortlist } from './candidates.ts'
import { tokensOf } from './chunking.ts'
import { NO_EMBEDDER, type Options, rerankerOf } from './options.ts'

export const FEATURES = [
  'bm25',
  'bm25Rank',
  'similarity',
  'similarityGap',
  'denseRank',
  'titleAsked',
  'titleOverlap',
  'namedByLikely',
  'opens',
  'length',
  'namedByTaken',
  'namesTaken',
  'newWords',
  'titleTaken',
  'rivalAhead',
  'taken',
  'budgetLeft',
  'nearEnd',
  'relevance',
  'relevanceGap',
  'relevanceRank',
  'overallGap',
  'namedByBest',
  'namesBest',
  'takenNone',
  'takenTwo',
] as const

export type Feature = (typeof FEATURES)[number]

/** The logit of a take before any training: the best chunk by all the retrievers, and those that come close to it. */
const STARTING: Partial<Record<Feature, number>> = { overallGap: 12, takenNone: 3, takenTwo: -1 }
const STARTING_BIAS = 1.5
export const START = [...FEATURES.map((name) => STARTING[name] ?? 0), STARTING_BIAS]

export const SELECTOR: NumericRole = {
  kind: 'numeric',
  observation: { kind: 'box', low: FEATURES.map(() => -1), high: FEATURES.map(() => 1) },
  action: { kind: 'discrete', size: 2, labels: ['skip', 'take'] },
  continuous: { kind: 'box', low: [0], high: [1] },
  grownFrom: [FEATURES.indexOf('relevance')],
  start: [START.map(() => 0), START],
}

export type Budget = Pick<Options, 'maxTakes' | 'maxTokens' | 'chunkSize'>

export class Selection {
  /** Places among the candidates. */
  readonly taken: number[] = []
  tokens = 0
  readonly candidates: Candidate[]
  private readonly bestSimilarity: number
  private readonly namedByLikely: number[]
  /** How far each is behind the first, by all the retrievers together. */
  private readonly gaps: number[]
  /** The places, in the cross-encoder's order. */
  private readonly byRelevance: number[]
  /** The weights of the question's words, with 0 for those that a taken chunk has. */
  private readonly uncovered: number[]

  constructor(
    { candidates, weights }: Shortlist,
    private readonly budget: Budget,
  ) {
    this.candidates = candidates
    this.uncovered = [...weights]
    this.bestSimilarity = Math.max(...candidates.map(({ similarity }) => similarity))
    const scores = candidates.map((each) => overall(each, this.bestSimilarity))
    this.gaps = scores.map((score) => score - scores[0])
    this.byRelevance = [...candidates.keys()].sort(
      (a, b) => (candidates[b].relevance ?? 0) - (candidates[a].relevance ?? 0),
    )
    this.namedByLikely = candidates.map(() => 0)
    for (const { bm25, similarity, names } of candidates) {
      const likely = likelihood(bm25, similarity - this.bestSimilarity)
      for (const named of names) this.namedByLikely[named] = Math.max(this.namedByLikely[named], likely)
    }
  }

  get isFull(): boolean {
    return this.taken.length >= this.budget.maxTakes
  }

  fits(place: number): boolean {
    return this.tokens + tokensOf(this.candidates[place]) <= this.budget.maxTokens
  }

  take(place: number): void {
    this.taken.push(place)
    this.tokens += tokensOf(this.candidates[place])
    for (const word of this.candidates[place].covers) this.uncovered[word] = 0
  }

  observe(place: number): number[] {
    const { candidates, taken, budget } = this
    const chunk = candidates[place]
    const isNamedByTaken = (other: number) => taken.some((each) => candidates[each].names.includes(other))
    const isTitleTaken = ({ title }: Candidate) => taken.some((each) => candidates[each].title === title)
    const isRival = (other: Candidate, at: number) =>
      at > place && other.title !== chunk.title && !isTitleTaken(other) && (other.titleAsked || isNamedByTaken(at))
    const { relevance = 0 } = chunk
    const bestOf = (places: number[]) => Math.max(0, ...places.map((at) => Math.exp(2 * this.gaps[at])))
    const seen: Record<Feature, number | boolean> = {
      bm25: chunk.bm25,
      bm25Rank: 1 / chunk.bm25Rank,
      similarity: chunk.similarity,
      similarityGap: 2 * (chunk.similarity - this.bestSimilarity),
      denseRank: 1 / chunk.denseRank,
      titleAsked: chunk.titleAsked,
      titleOverlap: chunk.titleOverlap,
      namedByLikely: this.namedByLikely[place],
      opens: chunk.opens,
      length: chunk.text.length / (2 * budget.chunkSize),
      namedByTaken: isNamedByTaken(place),
      namesTaken: chunk.names.some((named) => taken.includes(named)),
      newWords: 2 * sum(chunk.covers.map((word) => this.uncovered[word])),
      titleTaken: isTitleTaken(chunk),
      rivalAhead: candidates.some(isRival),
      taken: 1 - 1 / (1 + taken.length),
      budgetLeft: 1 - Math.max(taken.length / budget.maxTakes, this.tokens / budget.maxTokens),
      nearEnd: 1 / (candidates.length - place),
      relevance: relevance / 12,
      relevanceGap: (relevance - (candidates[this.byRelevance[0]].relevance ?? 0)) / 12,
      relevanceRank: 1 / (this.byRelevance.indexOf(place) + 1),
      overallGap: this.gaps[place] / 2,
      namedByBest: bestOf(candidates.flatMap(({ names }, at) => (names.includes(place) ? at : []))),
      namesBest: bestOf(chunk.names),
      takenNone: taken.length === 0,
      takenTwo: taken.length >= 2,
    }
    return FEATURES.map((name) => rounded(Math.max(-1, Math.min(1, Number(seen[name])))))
  }
}

function taking(wants: (request: ActRequest) => boolean) {
  return { act: (request: ActRequest) => [Number(wants(request) && (request.allowed?.[1] ?? true))] }
}

const read = (observation: number[], feature: Feature) => observation[FEATURES.indexOf(feature)]

function top(k: number, rank: Feature) {
  return taking(({ observation }) => Math.round(1 / read(observation, rank)) <= k)
}

export function linearPolicy(weights: ArrayLike<number>) {
  return taking(({ observation }) => dot([...observation, 1], weights) > 0)
}

/** They read the same observation as a trained policy, and spend from the same budget. */
export const BASELINES: Record<string, Baseline<Options>> = {
  bm25: (_, { k }) => top(k, 'bm25Rank'),

  hybrid: () => linearPolicy(START),

  dense(_, { k, embedder }) {
    if (embedder === NO_EMBEDDER) throw new UserError('dense needs an embedder. Set chunks.embedder, or choose bm25.')
    return top(k, 'denseRank')
  },

  rerank(_, options) {
    if (!rerankerOf(options)) throw new UserError('rerank needs a cross-encoder. Set chunks.reranker, or choose bm25.')
    return top(options.k, 'relevanceRank')
  },

  /** Takes each of the chunks that are left with the chance that makes every set of k equally likely. */
  random: (_, { k }) =>
    taking(({ observation, random }) => {
      const taken = 1 / (1 - read(observation, 'taken')) - 1
      return random() * Math.round(1 / read(observation, 'nearEnd')) < k - Math.round(taken)
    }),

  all: () => taking(() => true),
}
