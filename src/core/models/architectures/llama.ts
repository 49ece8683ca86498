/** Llama and SmolLM, and Qwen, which adds little to them. Qwen2's biases need no code: a layer uses one if it has one. */
import { z } from 'zod'
import { type Architecture, Layers, Positions, Width } from './architecture.ts'
import { Activation } from './blocks.ts'
import { DecoderConfig, gatedDecoder, LayerTypes } from './gated-decoder.ts'
import { RotaryConfig } from './rotary.ts'

const LlamaConfig = DecoderConfig.extend({
  hidden_act: Activation.default('silu'),
  rope_parameters: RotaryConfig.nullish(),
  // Before transformers 5, these two said the same.
  rope_theta: z.number().default(10_000),
  rope_scaling: RotaryConfig.nullish(),
})

const QwenConfig = LlamaConfig.extend({
  max_position_embeddings: Positions.default(32_768),
  use_sliding_window: z.boolean().default(false),
  sliding_window: z.int().nullable().default(4096),
  max_window_layers: z.int().default(28),
  layer_types: LayerTypes.nullish(),
})

const SmolLm3Config = LlamaConfig.extend({
  num_key_value_heads: Width.nullish().default(4),
  max_position_embeddings: Positions.default(32_768),
  tie_word_embeddings: z.boolean().default(true),
  rope_theta: z.number().default(2_000_000),
  /** Despite its name, it has a 1 for each layer that rotates. */
  no_rope_layers: z.array(z.int()).nullish(),
  no_rope_layer_interval: Layers.default(4),
  // No SmolLM3 sets it.
  use_sliding_window: z.literal(false).optional(),
})

function rotationOf(config: z.infer<typeof LlamaConfig>) {
  return { theta: config.rope_theta, rope: config.rope_parameters ?? config.rope_scaling }
}

export function llama(json: unknown): Architecture {
  const config = LlamaConfig.parse(json)
  return gatedDecoder(config, { activation: config.hidden_act, attentionOf: () => rotationOf(config) })
}

export function smollm3(json: unknown): Architecture {
  const config = SmolLm3Config.parse(json)
  const rotates = (layer: number) => config.no_rope_layers?.[layer] ?? (layer + 1) % config.no_rope_layer_interval
  return gatedDecoder(config, {
    activation: config.hidden_act,
    attentionOf: (layer) => (rotates(layer) ? rotationOf(config) : {}),
  })
}

export function qwen2(json: unknown): Architecture {
  return qwen(QwenConfig.parse(json), false)
}

export function qwen3(json: unknown): Architecture {
  return qwen(QwenConfig.extend({ head_dim: Width.default(128) }).parse(json), true)
}

function qwen(config: z.infer<typeof QwenConfig>, headNorms: boolean): Architecture {
  const window = (config.use_sliding_window && config.sliding_window) || undefined
  const slides = (layer: number) =>
    config.layer_types ? config.layer_types[layer] === 'sliding_attention' : layer >= config.max_window_layers
  return gatedDecoder(config, {
    activation: config.hidden_act,
    headNorms,
    attentionOf: (layer) => ({ ...rotationOf(config), window: slides(layer) ? window : undefined }),
  })
}
