import * as tf from '@tensorflow/tfjs-core'
import { rmsNormalise, standardise } from '../../compute/ops.ts'
import type { Pass } from './architecture.ts'

export function layerNorm({ weight }: Pass, name: string, x: tf.Tensor, epsilon: number): tf.Tensor {
  return tf.add(standardise(x, weight(`${name}.weight`), epsilon), weight(`${name}.bias`))
}

/** Over each row or, where the weights are only as long as a head, over each head. */
export function rmsNorm({ weight }: Pass, name: string, x: tf.Tensor, epsilon: number, offset = 0): tf.Tensor {
  const gain = weight(`${name}.weight`)
  const rows = tf.reshape(x, [-1, gain.size])
  return tf.reshape(rmsNormalise(rows, offset ? tf.add(gain, offset) : gain, epsilon), x.shape)
}
