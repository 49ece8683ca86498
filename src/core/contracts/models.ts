import type { Policy } from './policy.ts'

/**
 * What is read of a text that is too long for the model: only its start, only its end, or at least this many of its
 * last characters. Those may take several windows, whose logits are averaged.
 */
export type Keep = 'start' | 'end' | number

/** A model that gives a text one logit for each of its labels. */
export interface Classifier {
  labels: string[]
  /** A text has exactly one of the labels, so their logits compete. Otherwise each stands alone. */
  exclusive: boolean
  /** `keep` is the start unless it is given. Calls made together are batched. */
  logits(text: string, keep?: Keep): Promise<number[]>
  /** Of a cross-encoder: the logit that a passage answers a query. Calls made together are batched, and kept on disk. */
  relevance?(query: string, passage: string): Promise<number>
}

/** A model that places texts so that those of like meaning lie near each other. */
export interface Embedder {
  /** A vector of length 1, so that a dot product is a cosine. Calls made together are batched, and kept on disk. */
  embed(text: string): Promise<Float32Array>
  /** The same for the two sides of a search, each after the prompt that the model has for it, if it has one. */
  embedQuery(text: string): Promise<Float32Array>
  embedDocument(text: string): Promise<Float32Array>
  /**
   * Of a local model only: a vector of length 1 for each token, the two that mark the text's ends included, as
   * `layer` leaves it. That is the last layer unless one is given.
   */
  tokens?(text: string, layer?: number): Promise<Float32Array[]>
}

/** Calls that a model is likely to get, for telling their cost beforehand. `input` and `output` are the tokens of one. */
export interface Calls {
  model: string
  count: number
  input: number
  output: number
}

/** Opens models by the names that users give: one from the config, a Hugging Face id, a folder or a run. */
export interface Models {
  /** Whether the config has a model of this name, or the workspace a run. */
  has(name: string): boolean
  policy(name: string): Promise<Policy>
  classifier(name: string): Promise<Classifier>
  embedder(name: string): Promise<Embedder>
}

/** Of a local model's frozen weights. Adapters are always in fp32. */
export type Precision = 'fp32' | 'bf16' | 'int8'
