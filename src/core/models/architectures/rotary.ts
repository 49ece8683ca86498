/** Rotary position embeddings, pairing each value with the one half a head away, as transformers does. */
import * as tf from '@tensorflow/tfjs-core'
import { z } from 'zod'
import { rotate } from '../../compute/ops.ts'

export const RotaryConfig = z.object({
  rope_type: z.enum(['default', 'linear', 'llama3']).optional(),
  /** The older name of `rope_type`. */
  type: z.enum(['default', 'linear']).optional(),
  rope_theta: z.number().optional(),
  factor: z.number().default(1),
  low_freq_factor: z.number().default(1),
  high_freq_factor: z.number().default(4),
  original_max_position_embeddings: z.number().default(8192),
})
export type RotaryConfig = z.infer<typeof RotaryConfig>

/** Rotates x [N, heads * size], and scales it in the same pass. */
export type Rotation = (x: tf.Tensor, scale: number) => tf.Tensor

/** The rotation for `positions` [N]. */
export function rotary(positions: tf.Tensor, size: number, theta: number, config?: RotaryConfig | null): Rotation {
  const base = config?.rope_theta ?? theta
  const frequencies = Array.from({ length: size / 2 }, (_, pair) =>
    stretch(1 / Math.fround(base ** ((2 * pair) / size)), config),
  )
  const angles = tf.mul(tf.expandDims(tf.cast(positions, 'float32'), 1), tf.tensor1d(frequencies))
  const [cos, sin] = [tf.cos(angles), tf.sin(angles)]
  return (x, scale) => rotate(x, tf.mul(cos, scale), tf.mul(sin, scale))
}

export function scalingOf(config?: RotaryConfig | null): NonNullable<RotaryConfig['rope_type']> {
  return config?.rope_type ?? config?.type ?? 'default'
}

/** Slows a frequency down to fit a longer context than the model was first trained on. */
export function stretch(frequency: number, config?: RotaryConfig | null): number {
  const type = scalingOf(config)
  if (!config || type === 'default') return frequency
  if (type === 'linear') return frequency / config.factor
  const turns = (config.original_max_position_embeddings * frequency) / (2 * Math.PI)
  const kept = (turns - config.low_freq_factor) / (config.high_freq_factor - config.low_freq_factor)
  const share = Math.min(1, Math.max(0, kept))
  return frequency * (share + (1 - share) / config.factor)
}
