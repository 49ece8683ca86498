/** LFM2. In most of its layers, a gated convolution over the last few tokens takes the place of attention. */
import * as tf from '@tensorflow/tfjs-core'
import { z } from 'zod'
import { gatedSilu } from '../../compute/ops.ts'
import { type Architecture, LM_HEAD, type Pass, Positions, Width } from './architecture.ts'
import { rmsNorm } from './blocks.ts'
import { DecoderConfig, EMBEDDINGS } from './gated-decoder.ts'
import { RotaryConfig, rotary } from './rotary.ts'

const Config = DecoderConfig.extend({
  num_key_value_heads: Width.default(8),
  max_position_embeddings: Positions.default(128_000),
  norm_eps: z.number().default(1e-5),
  tie_word_embeddings: z.boolean().default(true),
  conv_bias: z.boolean().default(false),
  block_auto_adjust_ff_dim: z.boolean().default(true),
  layer_types: z.array(z.enum(['full_attention', 'conv'])).nullish(),
  rope_parameters: RotaryConfig.nullish(),
  // The first checkpoints have these instead.
  full_attn_idxs: z.array(z.int()).nullish(),
  rope_theta: z.number().default(1_000_000),
  block_ff_dim: z.int().positive().optional(),
  tie_embedding: z.boolean().optional(),
})

const QKV = ['self_attn.q_proj', 'self_attn.k_proj', 'self_attn.v_proj']
const GATE_AND_UP = ['feed_forward.w1', 'feed_forward.w3']
const LINEARS = {
  attention: [...QKV, 'self_attn.out_proj'],
  convolution: ['conv.in_proj', 'conv.out_proj'],
  always: [...GATE_AND_UP, 'feed_forward.w2'],
}

export function lfm2(json: unknown): Architecture {
  const config = Config.parse(json)
  const { hidden_size: width, num_attention_heads: heads, num_key_value_heads: keyHeads } = config
  const headSize = config.head_dim ?? width / heads
  const attends = Array.from({ length: config.num_hidden_layers }, (_, layer) =>
    config.layer_types ? config.layer_types[layer] !== 'conv' : (config.full_attn_idxs?.includes(layer) ?? true),
  )
  const isTied = config.tie_embedding ?? config.tie_word_embeddings
  const inner = (config.block_ff_dim ?? config.intermediate_size) * (config.block_auto_adjust_ff_dim ? 2 / 3 : 1)
  // A convolution's inputs are cached in the places of keys and values, so that packs and prefixes work as they are.
  const pairs = Math.ceil(width / (2 * keyHeads * headSize))
  const totalOver = (some: boolean[], attention: number, convolution: number) =>
    some.reduce((total, isAttention) => total + (isAttention ? attention : convolution), 0)

  function convolve(pass: Pass, name: string, cacheLayer: number, x: tf.Tensor): tf.Tensor {
    const taps = tf.unstack(tf.reshape(pass.weight(`${name}.weight`), [width, -1]), 1).toReversed()
    const spare = 2 * pairs * keyHeads * headSize - width
    const parts = tf.split(
      tf.pad(x, [
        [0, 0],
        [0, spare],
      ]),
      2 * pairs,
      1,
    )
    let total = tf.mul(x, taps[0])
    for (let distance = 1; distance < taps.length; distance++) {
      const earlier = tf.concat(pass.earlier(cacheLayer, parts, distance), 1)
      total = tf.add(total, tf.mul(tf.slice(earlier, [0, 0], [-1, width]), taps[distance]))
    }
    return config.conv_bias ? tf.add(total, pass.weight(`${name}.bias`)) : total
  }

  return {
    design: {
      activation: 'silu',
      epsilon: config.norm_eps,
      attentionOf: (layer) => (attends[layer] ? { theta: config.rope_theta, rope: config.rope_parameters } : undefined),
    },
    layers: attends.length,
    cacheLayers: totalOver(attends, 1, pairs),
    width,
    heads,
    keyHeads,
    headSize,
    vocabulary: config.vocab_size,
    maxTokens: config.max_position_embeddings,
    parameters:
      width * (totalOver(attends, 2 * (heads + keyHeads) * headSize, 4 * width) + 3 * inner * attends.length) +
      width * (isTied ? 1 : 2) * config.vocab_size,
    linears: attends.flatMap((isAttention, layer) =>
      [...LINEARS[isAttention ? 'attention' : 'convolution'], ...LINEARS.always].map(
        (name) => `model.layers.${layer}.${name}`,
      ),
    ),
    embeddings: EMBEDDINGS,
    outputTable: isTied ? EMBEDDINGS : LM_HEAD,

    forward(pass) {
      const rotate = rotary(pass.positions, headSize, config.rope_theta, config.rope_parameters)
      let x = pass.rows(EMBEDDINGS, pass.tokens)
      for (const [layer, isAttention] of attends.entries()) {
        const inLayer = (name: string) => `model.layers.${layer}.${name}`
        const linear = (name: string, input: tf.Tensor) => pass.linear(inLayer(name), input)
        const norm = (name: string, input: tf.Tensor) => rmsNorm(pass, inLayer(name), input, config.norm_eps)
        const cacheLayer = totalOver(attends.slice(0, layer), 1, pairs)

        const input = norm('operator_norm', x)
        if (isAttention) {
          const [q, k, values] = pass.linears(QKV.map(inLayer), input)
          const queries = rotate(norm('self_attn.q_layernorm', q), headSize ** -0.5)
          const keys = rotate(norm('self_attn.k_layernorm', k), 1)
          x = tf.add(x, linear('self_attn.out_proj', pass.attend(cacheLayer, queries, keys, values)))
        } else {
          const [before, after, values] = tf.split(linear('conv.in_proj', input), 3, 1)
          const mixed = convolve(pass, inLayer('conv.conv'), cacheLayer, tf.mul(before, values))
          x = tf.add(x, linear('conv.out_proj', tf.mul(after, mixed)))
        }
        const [gate, up] = pass.linears(GATE_AND_UP.map(inLayer), norm('ffn_norm', x))
        x = pass.between(tf.add(x, linear('feed_forward.w2', gatedSilu(gate, up))))
      }
      return rmsNorm(pass, 'model.embedding_norm', x, config.norm_eps)
    },
  }
}
