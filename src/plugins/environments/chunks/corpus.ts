/** Documents, cut into chunks and ready to be searched. */

import { type Document, Failure, type Models, seedFrom, UserError } from 'reins'
import { Bm25 } from './bm25.ts'
import { type Chunk, chunksOf, withTitle } from './chunking.ts'
import { NO_EMBEDDER } from './options.ts'
import { nameOf, phraseOf } from './words.ts'

export class Corpus {
  readonly chunks: Chunk[]
  readonly index: Bm25
  /** Of each chunk's text. Ties go by it, so that the order of the documents cannot show through. */
  readonly hashes: number[]
  private readonly byHash: number[]
  private readonly names = new Map<string, string>()
  private readonly vectors = new Map<string, Promise<Float32Array[]>>()

  constructor(documents: Document[], chunkSize: number) {
    this.chunks = chunksOf(documents, chunkSize)
    const texts = this.chunks.map(withTitle)
    this.index = new Bm25(texts)
    this.hashes = texts.map((text) => seedFrom(text))
    this.byHash = [...texts.keys()].sort((a, b) => this.hashes[a] - this.hashes[b])
  }

  /** Every chunk, best first. Scores have four decimals, so each makes one number with its tie-break, and those sort natively. */
  ranked(scores: number[]): number[] {
    const { length } = this.byHash
    const keys = Float64Array.from(this.byHash, (chunk, tie) => tie - Math.round(1e4 * scores[chunk]) * length).sort()
    return Array.from(keys, (key) => this.byHash[key - Math.floor(key / length) * length])
  }

  /** What other texts call a chunk's document or section, as a phrase. */
  nameOf(chunk: number): string {
    const { title } = this.chunks[chunk]
    const name = this.names.get(title) ?? phraseOf(nameOf(title))
    this.names.set(title, name)
    return name
  }

  /** A failure is forgotten. */
  embedded(name: string, models: Models): Promise<Float32Array[]> {
    const embed = async () => {
      const embedder = await models.embedder(name)
      return Promise.all(this.chunks.map((chunk) => embedder.embedDocument(withTitle(chunk))))
    }
    const vectors = this.vectors.get(name) ?? embed()
    this.vectors.set(name, vectors)
    vectors.catch(() => this.vectors.delete(name))
    return vectors
  }

  /** The cosine of the question with every chunk. */
  async similarities(question: string, name: string, models: Models): Promise<number[]> {
    const asking = models.embedder(name).then((embedder) => embedder.embedQuery(question))
    const [asked, vectors] = await Promise.all([asking, this.embedded(name, models)]).catch(without('embedder'))
    // The shared `dot` sees several kinds of array, which makes it too slow for this many.
    return vectors.map((vector) => {
      let cosine = 0
      for (let at = 0; at < asked.length; at++) cosine += asked[at] * vector[at]
      return cosine
    })
  }

  /** A cross-encoder's logits for these chunks. */
  relevances(question: string, chunks: number[], name: string, models: Models): Promise<number[]> {
    const rank = async () => {
      const { relevance } = await models.classifier(name)
      if (!relevance) throw new UserError(`${name} is not a cross-encoder.`)
      return Promise.all(chunks.map((chunk) => relevance(question, withTitle(this.chunks[chunk]))))
    }
    return rank().catch(without('reranker'))
  }
}

function without(option: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof UserError)) throw error
    const Kind = error instanceof Failure ? Failure : UserError
    throw new Kind(`${error.message} To go without one, set chunks.${option}=${NO_EMBEDDER}.`)
  }
}

/** An index is many times the size of its text, so only the latest are kept. Questions on one corpus come together. */
const MOST_KEPT = 8
const kept: { documents: Document[]; chunkSize: number; corpus: Corpus }[] = []

export function corpusOf(documents: Document[], chunkSize: number): Corpus {
  const known = kept.find((each) => each.documents === documents && each.chunkSize === chunkSize)
  if (known) return known.corpus
  const corpus = new Corpus(documents, chunkSize)
  if (kept.push({ documents, chunkSize, corpus }) > MOST_KEPT) kept.shift()
  return corpus
}
