/** Picks the chunks that the selector is shown, and their order. Nothing here is given the answer or the evidence. */

import { type Models, sum } from 'reins'
import { type Chunk, withTitle } from './chunking.ts'
import type { Corpus } from './corpus.ts'
import { NO_EMBEDDER, type Options, rerankerOf } from './options.ts'
import { nameOf, phraseOf, termsOf } from './words.ts'

export type Candidate = Chunk & {
  /** Of its title and text, in UTF-8. */
  bytes?: number
  /** As a share of the best chunk's score. */
  bm25: number
  similarity: number
  /** The cross-encoder's logit, if there is one. */
  relevance?: number
  /** Among all the chunks, from 1. */
  bm25Rank: number
  denseRank: number
  /** The question has its title, and not only as part of a longer title. */
  titleAsked: boolean
  /** The share of its title's words that the question has. */
  titleOverlap: number
  /** It is the first chunk of its document or section. */
  opens: boolean
  /** The places in `weights` of the question's words that it has. */
  covers: number[]
  /** The places of the candidates from other documents whose title its text mentions. */
  names: number[]
}

/** `weights` says how rare each word of the question is, and adds up to 1. */
export type Shortlist = { candidates: Candidate[]; weights: number[]; chunks: number }

/** The share of the places that can go to documents which the best chunks mention, whatever their own scores. */
const MENTIONED_SHARE = 1 / 6

/** The chunks that are `added` are candidates too, whatever their scores. */
export async function shortlist(
  question: string,
  corpus: Corpus,
  options: Options,
  models: Models,
  added: number[] = [],
): Promise<Shortlist> {
  const { embedder, candidates: limit } = options
  const { chunks, index, hashes } = corpus
  const terms = [...new Set(termsOf(question))]
  const total = sum(terms.map((term) => index.weight(term)))
  const weights = terms.map((term) => rounded(index.weight(term) / total))
  const covered = (chunk: number) => terms.flatMap((term, place) => (index.has(chunk, term) ? place : []))
  const scores = index.scores(terms).map(rounded)
  const similarities = (
    embedder === NO_EMBEDDER
      ? chunks.map((_, chunk) => sum(covered(chunk).map((place) => weights[place])))
      : await corpus.similarities(question, embedder, models)
  ).map(rounded)

  const bestFirst = (places: number[], score: (chunk: number) => number) =>
    places.toSorted((a, b) => score(b) - score(a) || hashes[a] - hashes[b])
  const byBm25 = corpus.ranked(scores)
  const byDense = corpus.ranked(similarities)
  const alternating = new Set<number>()
  for (const [rank, chunk] of byBm25.entries()) alternating.add(chunk).add(byDense[rank])
  const inTurn = [...alternating]

  const opens = (chunk: number) =>
    chunks[chunk - 1]?.document !== chunks[chunk].document || chunks[chunk - 1].title !== chunks[chunk].title
  const nameIn = (chunk: number) => corpus.nameOf(chunk)
  const leading = phraseOf([question, ...inTurn.slice(0, 2).map((chunk) => chunks[chunk].text)].join(' '))
  const sure = inTurn.slice(0, limit - Math.floor(limit * MENTIONED_SHARE))
  const mentioned = inTurn.filter((chunk) => opens(chunk) && leading.includes(nameIn(chunk)))
  const best = [...new Set([...sure, ...mentioned, ...inTurn.slice(0, limit)])].slice(0, limit)
  const chosen = [...new Set([...best, ...added])]
  const reranker = rerankerOf(options)
  const logits = reranker ? await corpus.relevances(question, chosen, reranker, models) : []
  const relevances = new Map(logits.map((logit, at) => [chosen[at], Math.round(logit * 100) / 100]))

  const bm25 = (chunk: number) => rounded(scores[chunk] / (scores[byBm25[0]] || 1))
  const order = bestFirst(chosen, (chunk) =>
    overall(
      { bm25: bm25(chunk), similarity: similarities[chunk], relevance: relevances.get(chunk) },
      similarities[byDense[0]],
    ),
  )
  const titles = order.map(nameIn)
  const asked = namedIn(question, titles)
  const candidates = order.map((chunk, place): Candidate => {
    const titleTerms = termsOf(nameOf(chunks[chunk].title))
    return {
      ...chunks[chunk],
      bytes: Buffer.byteLength(withTitle(chunks[chunk])),
      bm25: bm25(chunk),
      similarity: similarities[chunk],
      relevance: relevances.get(chunk),
      bm25Rank: byBm25.indexOf(chunk) + 1,
      denseRank: byDense.indexOf(chunk) + 1,
      titleAsked: asked.includes(place),
      titleOverlap: rounded(titleTerms.filter((term) => terms.includes(term)).length / (titleTerms.length || 1)),
      opens: opens(chunk),
      covers: covered(chunk),
      names: namedIn(chunks[chunk].text, titles).filter((other) => titles[other] !== titles[place]),
    }
  })
  return { candidates, weights, chunks: chunks.length }
}

/** How good the two retrievers together think a chunk is: 1 if both put it first. */
export function likelihood(bm25: number, similarityGap: number): number {
  return (bm25 + Math.exp(5 * similarityGap)) / 2
}

/** So many of the cross-encoder's logits weigh as much as being first with both retrievers. */
const LOGITS = 6

/** What all the retrievers together make of a chunk. Only differences mean anything. */
export function overall(
  { bm25, similarity, relevance = 0 }: Pick<Candidate, 'bm25' | 'similarity' | 'relevance'>,
  bestSimilarity: number,
): number {
  return likelihood(bm25, similarity - bestSimilarity) + relevance / LOGITS
}

/** The places of the titles that a text mentions. "New York Times" is no mention of "New York". */
function namedIn(text: string, titles: string[]): number[] {
  let rest = phraseOf(text)
  const found = new Set<string>()
  for (const title of [...new Set(titles)].sort((a, b) => b.length - a.length)) {
    if (rest.includes(title)) found.add(title)
    rest = rest.replaceAll(title, ' | ')
  }
  return titles.flatMap((title, place) => (found.has(title) ? place : []))
}

/** Keeps journals short, and the last bits of a batched embedding from breaking ties. */
export function rounded(value: number): number {
  return Math.round(value * 1e4) / 1e4
}
