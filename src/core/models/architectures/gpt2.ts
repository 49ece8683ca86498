/** GPT-2: pre-norm blocks with learned positions. Its dropout is never applied, in training either. */
import * as tf from '@tensorflow/tfjs-core'
import { z } from 'zod'
import { type Architecture, inEveryLayer, Layers, LM_HEAD, Positions, Width } from './architecture.ts'
import { ACTIVATIONS, Activation, layerNorm } from './blocks.ts'

const Config = z.object({
  n_layer: Layers.default(12),
  n_embd: Width.default(768),
  n_head: Width.default(12),
  vocab_size: z.int().positive().default(50_257),
  n_positions: Positions.default(1024),
  activation_function: Activation.default('gelu_new'),
  layer_norm_epsilon: z.number().default(1e-5),
  tie_word_embeddings: z.boolean().default(true),
  scale_attn_weights: z.literal(true).optional(),
  scale_attn_by_inverse_layer_idx: z.literal(false).optional(),
})

const EMBEDDINGS = 'transformer.wte.weight'

export function gpt2(json: unknown): Architecture {
  const config = Config.parse(json)
  const headSize = config.n_embd / config.n_head
  const activate = ACTIVATIONS[config.activation_function]

  return {
    design: { activation: config.activation_function, epsilon: config.layer_norm_epsilon, attentionOf: () => ({}) },
    layers: config.n_layer,
    cacheLayers: config.n_layer,
    width: config.n_embd,
    vocabulary: config.vocab_size,
    heads: config.n_head,
    keyHeads: config.n_head,
    headSize,
    parameters: config.n_embd * (12 * config.n_layer * config.n_embd + config.vocab_size + config.n_positions),
    embeddings: EMBEDDINGS,
    maxTokens: config.n_positions,
    linears: inEveryLayer('transformer.h', config.n_layer, ['attn.c_attn', 'attn.c_proj', 'mlp.c_fc', 'mlp.c_proj']),
    transposed: true,
    outputTable: config.tie_word_embeddings ? EMBEDDINGS : LM_HEAD,

    rename(stored) {
      // Old checkpoints store the causal mask, and the first ones have no prefix.
      if (/\.attn\.(masked_)?bias$/.test(stored)) return undefined
      return /^(h|wte|wpe|ln_f)\./.test(stored) ? `transformer.${stored}` : stored
    },

    forward(pass) {
      const norm = (name: string, x: tf.Tensor) => layerNorm(pass, name, x, config.layer_norm_epsilon)
      const places = tf.gather(pass.weight('transformer.wpe.weight'), pass.positions)
      let x = tf.add(pass.rows(EMBEDDINGS, pass.tokens), places)
      for (let layer = 0; layer < config.n_layer; layer++) {
        const block = `transformer.h.${layer}`
        const linear = (name: string, input: tf.Tensor) => pass.linear(`${block}.${name}`, input)

        const [queries, keys, values] = tf.split(linear('attn.c_attn', norm(`${block}.ln_1`, x)), 3, 1)
        x = tf.add(x, linear('attn.c_proj', pass.attend(layer, tf.mul(queries, headSize ** -0.5), keys, values)))
        x = pass.between(tf.add(x, linear('mlp.c_proj', activate(linear('mlp.c_fc', norm(`${block}.ln_2`, x))))))
      }
      return norm('transformer.ln_f', x)
    },
  }
}
