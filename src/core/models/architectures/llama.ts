/** Llama and SmolLM: pre-norm blocks with rotary positions, grouped-query attention and a gated MLP. */
import * as tf from '@tensorflow/tfjs-core'
import { z } from 'zod'
import { ACTIVATION_NAMES, ACTIVATIONS, type Architecture, inEveryLayer } from './architecture.ts'
import { rmsNorm } from './norms.ts'
import { RotaryConfig, rotary } from './rotary.ts'

const Config = z.object({
  num_hidden_layers: z.int(),
  hidden_size: z.int(),
  num_attention_heads: z.int(),
  num_key_value_heads: z.int().nullish(),
  head_dim: z.int().nullish(),
  max_position_embeddings: z.int().default(2048),
  hidden_act: z.enum(ACTIVATION_NAMES).default('silu'),
  rms_norm_eps: z.number().default(1e-6),
  rope_theta: z.number().default(10_000),
  rope_scaling: RotaryConfig.nullish(),
  rope_parameters: RotaryConfig.nullish(),
  tie_word_embeddings: z.boolean().default(false),
})

export function llama(json: unknown): Architecture {
  const config = Config.parse(json)
  const layers = config.num_hidden_layers
  const headSize = config.head_dim ?? config.hidden_size / config.num_attention_heads
  const activate = ACTIVATIONS[config.hidden_act]
  const attention = ['q', 'k', 'v', 'o'].map((part) => `self_attn.${part}_proj`)
  const mlp = ['gate', 'up', 'down'].map((part) => `mlp.${part}_proj`)

  return {
    layers,
    headSize,
    width: config.hidden_size,
    keyHeads: config.num_key_value_heads ?? config.num_attention_heads,
    maxTokens: config.max_position_embeddings,
    linears: inEveryLayer('model.layers', layers, [...attention, ...mlp]),
    outputTable: config.tie_word_embeddings ? 'model.embed_tokens.weight' : 'lm_head.weight',
    rename: (stored) => (stored.endsWith('inv_freq') ? undefined : stored),

    forward(pass) {
      const norm = (name: string, x: tf.Tensor) => rmsNorm(pass, name, x, config.rms_norm_eps)
      const rotate = rotary(pass.positions, headSize, config.rope_theta, config.rope_parameters ?? config.rope_scaling)
      let x = tf.gather(pass.weight('model.embed_tokens.weight'), pass.tokens)
      for (let layer = 0; layer < layers; layer++) {
        const block = `model.layers.${layer}`
        const linear = (name: string, input: tf.Tensor) => pass.linear(`${block}.${name}`, input)

        const toAttention = norm(`${block}.input_layernorm`, x)
        const [queries, keys, values] = ['q', 'k', 'v'].map((part) =>
          pass.heads(linear(`self_attn.${part}_proj`, toAttention)),
        )
        const attended = pass.attend(layer, tf.mul(rotate(queries), headSize ** -0.5), rotate(keys), values)
        x = tf.add(x, linear('self_attn.o_proj', attended))

        const toMlp = norm(`${block}.post_attention_layernorm`, x)
        const gated = tf.mul(activate(linear('mlp.gate_proj', toMlp)), linear('mlp.up_proj', toMlp))
        x = tf.add(x, linear('mlp.down_proj', gated))
      }
      return norm('model.norm', x)
    },
  }
}
