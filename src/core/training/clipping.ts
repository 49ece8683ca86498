import * as tf from '@tensorflow/tfjs-core'

/** PPO's clipped surrogate loss for each token, and which tokens the clip took the gradient from. */
export function clippedSurrogate(
  ratio: tf.Tensor,
  advantages: tf.Tensor,
  below: number,
  above = below,
): { loss: tf.Tensor; clipped: tf.Tensor } {
  const free = tf.mul(ratio, advantages)
  const bound = tf.mul(tf.clipByValue(ratio, 1 - below, 1 + above), advantages)
  return { loss: tf.neg(tf.minimum(free, bound)), clipped: tf.cast(tf.less(bound, free), 'float32') }
}
