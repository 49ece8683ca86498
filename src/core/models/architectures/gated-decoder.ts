/** What Llama, Qwen and Gemma share: pre-norm blocks with rotary positions, grouped-query attention and a gated MLP. */
import * as tf from '@tensorflow/tfjs-core'
import { z } from 'zod'
import { gatedSilu } from '../../compute/ops.ts'
import {
  type Architecture,
  type Attention,
  type Design,
  inEveryLayer,
  Layers,
  LM_HEAD,
  Positions,
  Width,
} from './architecture.ts'
import { ACTIVATIONS, rmsNorm } from './blocks.ts'
import { type Rotation, rotary } from './rotary.ts'

export const DecoderConfig = z.object({
  num_hidden_layers: Layers,
  hidden_size: Width,
  intermediate_size: z.int().positive().default(11_008),
  vocab_size: z.int().positive().default(32_000),
  num_attention_heads: Width,
  num_key_value_heads: Width.nullish(),
  head_dim: Width.nullish(),
  max_position_embeddings: Positions.default(2048),
  rms_norm_eps: z.number().default(1e-6),
  tie_word_embeddings: z.boolean().default(false),
})

export const EMBEDDINGS = 'model.embed_tokens.weight'

export const LayerTypes = z.array(z.enum(['full_attention', 'sliding_attention']))

/** Where the families differ. */
export interface Variant extends Omit<Design, 'epsilon'> {
  activation: keyof typeof ACTIVATIONS
  attentionOf(layer: number): Attention
  /** Each head's queries and keys are normalised. */
  headNorms?: boolean
  /** What attention and the MLP put out is normalised too. */
  outputNorms?: boolean
  embeddingScale?: number
}

const unrotated: Rotation = (x, scale) => (scale === 1 ? x : tf.mul(x, scale))

export function gatedDecoder(config: z.infer<typeof DecoderConfig>, variant: Variant): Architecture {
  const layers = config.num_hidden_layers
  const headSize = config.head_dim ?? config.hidden_size / config.num_attention_heads
  const { headNorms, outputNorms, normOffset, embeddingScale, queryScale = headSize ** -0.5 } = variant
  const activate = ACTIVATIONS[variant.activation]
  const qkv = ['self_attn.q_proj', 'self_attn.k_proj', 'self_attn.v_proj']
  const gateAndUp = ['mlp.gate_proj', 'mlp.up_proj']
  const { hidden_size: width, num_attention_heads: heads } = config
  const keyHeads = config.num_key_value_heads ?? heads
  const perLayer = 2 * (heads + keyHeads) * headSize + 3 * config.intermediate_size

  return {
    design: { ...variant, epsilon: config.rms_norm_eps },
    layers,
    cacheLayers: layers,
    headSize,
    width,
    vocabulary: config.vocab_size,
    heads,
    keyHeads,
    parameters: width * (layers * perLayer + (config.tie_word_embeddings ? 1 : 2) * config.vocab_size),
    embeddings: EMBEDDINGS,
    maxTokens: config.max_position_embeddings,
    linears: inEveryLayer('model.layers', layers, [...qkv, 'self_attn.o_proj', ...gateAndUp, 'mlp.down_proj']),
    outputTable: config.tie_word_embeddings ? EMBEDDINGS : LM_HEAD,
    rename: (stored) => (stored.endsWith('inv_freq') ? undefined : stored),

    forward(pass) {
      const normalise = (name: string, x: tf.Tensor) => rmsNorm(pass, name, x, config.rms_norm_eps, normOffset)
      const rotations = new Map<string, Rotation>()
      let x = pass.rows(EMBEDDINGS, pass.tokens)
      if (embeddingScale) x = tf.mul(x, embeddingScale)
      for (let layer = 0; layer < layers; layer++) {
        const inLayer = (name: string) => `model.layers.${layer}.${name}`
        const linear = (name: string, input: tf.Tensor) => pass.linear(inLayer(name), input)
        const linears = (names: string[], input: tf.Tensor) => pass.linears(names.map(inLayer), input)
        const norm = (name: string, input: tf.Tensor) => normalise(inLayer(name), input)
        const { theta, rope, window } = variant.attentionOf(layer)
        const kind = JSON.stringify([theta, rope])
        const rotate = rotations.get(kind) ?? (theta ? rotary(pass.positions, headSize, theta, rope) : unrotated)
        rotations.set(kind, rotate)

        const [q, k, values] = linears(qkv, norm('input_layernorm', x))
        const [queries, keys] = headNorms ? [norm('self_attn.q_norm', q), norm('self_attn.k_norm', k)] : [q, k]
        const mixed = pass.attend(layer, rotate(queries, queryScale), rotate(keys, 1), values, window)
        const attended = linear('self_attn.o_proj', mixed)
        x = tf.add(x, outputNorms ? norm('post_attention_layernorm', attended) : attended)

        const toMlp = norm(outputNorms ? 'pre_feedforward_layernorm' : 'post_attention_layernorm', x)
        const [gate, up] = linears(gateAndUp, toMlp)
        const gated = variant.activation === 'silu' ? gatedSilu(gate, up) : tf.mul(activate(gate), up)
        const projected = linear('mlp.down_proj', gated)
        x = pass.between(tf.add(x, outputNorms ? norm('post_feedforward_layernorm', projected) : projected))
      }
      return normalise('model.norm', x)
    },
  }
}
