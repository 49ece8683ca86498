import type { Tensor } from '@tensorflow/tfjs-core'
import { z } from 'zod'
import { UserError } from '../../base/errors.ts'
import { LIMITS } from '../../base/limits.ts'
import type { RotaryConfig } from './rotary.ts'

/** Reins's own engines cannot run a model that a backend may. `why` is a clause. */
export class BeyondEngines extends UserError {
  constructor(
    readonly why: string,
    remedy: string,
  ) {
    super(`${why}. ${remedy}`)
  }
}

/** What an architecture builds its forward pass from. It has N rows, one for each token. */
export interface Pass {
  /** [N] */
  tokens: Tensor
  /** [N] */
  positions: Tensor
  /** [N], where texts come in pairs: 1 in the second. */
  segments?: Tensor
  weight(name: string): Tensor
  /** These rows of the named table. */
  rows(name: string, indices: Tensor): Tensor
  /** Applies the named layer to x [N, in], with its bias and its LoRA adapter where it has them. */
  linear(name: string, x: Tensor): Tensor
  /** The same for several layers that read one x. */
  linears(names: string[], x: Tensor): Tensor[]
  /** Passes the hidden states on from one layer to the next. */
  between(x: Tensor): Tensor
  /** Attends over what each token may see, at most `window` positions back. All are [N, heads * size]. */
  attend(layer: number, queries: Tensor, keys: Tensor, values: Tensor, window?: number): Tensor
  /**
   * Each part as it was so many tokens back, or zeros before the start. Parts are as wide as keys, and are cached two
   * to a layer from this one on.
   */
  earlier(layer: number, parts: Tensor[], distance: number): Tensor[]
}

/** The output table of a model whose embeddings are not tied to it. */
export const LM_HEAD = 'lm_head.weight'

/** The part of a model that reads tokens, set up from one checkpoint's config.json. */
export interface Body {
  layers: number
  width: number
  headSize: number
  maxTokens: number
  /** The layers that LoRA can adapt. */
  linears: string[]
  /** Those layers are stored [in, out], not [out, in]. */
  transposed?: boolean
  /** Gives a stored tensor the name that transformers uses for it, or `undefined` if it is not a weight. */
  rename?(stored: string): string | undefined
  /** The final hidden states, [N, width]. */
  forward(pass: Pass): Tensor
}

/** How a layer rotates its heads, if it does, and how far back it sees if that is limited. */
export interface Attention {
  theta?: number
  rope?: RotaryConfig | null
  window?: number
}

/** What another program has to know to compute the same, and the weights do not show. */
export interface Design {
  activation: string
  /** Of its norms. */
  epsilon: number
  /** Nothing, for a layer that has no attention. */
  attentionOf(layer: number): Attention | undefined
  /** Added to the stored weights of every norm. */
  normOffset?: number
  /** Unset, it is one over the root of a head's size. */
  queryScale?: number
}

/** A model that writes text. */
export interface Architecture extends Body {
  design: Design
  heads: number
  keyHeads: number
  /** How many pairs of keys and values are cached for each token. */
  cacheLayers: number
  vocabulary: number
  /** In its matrices, which is nearly all of them. */
  parameters: number
  /** The name of the table with a row for each token. */
  embeddings: string
  /** By the config, the name of the matrix that turns hidden states into logits over the vocabulary. */
  outputTable: string
}

/** A model in which every token sees the whole text. */
export interface Encoder extends Body {
  /** The name of a classifier's last layer, which has a row for each label. */
  head: string
  /** The logits of the labels, from the hidden state of each text's first token. */
  classify(linear: Pass['linear'], first: Tensor): Tensor
}

/** Lists and arrays of these sizes are made before any weight is read. */
export const Layers = z.int().min(1).max(LIMITS.layers)
export const Width = z.int().min(1).max(LIMITS.width)
export const Positions = z.int().min(1)

/** `prefix.0.name`, `prefix.1.name` and so on, for each layer and name. */
export function inEveryLayer(prefix: string, layers: number, names: string[]): string[] {
  return Array.from({ length: layers }, (_, layer) => names.map((name) => `${prefix}.${layer}.${name}`)).flat()
}
