import * as tf from '@tensorflow/tfjs-core'
import { rmsNormalise, standardise } from '../../compute/ops.ts'
import type { Pass } from './architecture.ts'

export function layerNorm({ weight }: Pass, name: string, x: tf.Tensor, epsilon: number): tf.Tensor {
  return tf.add(tf.mul(standardise(x, epsilon), weight(`${name}.weight`)), weight(`${name}.bias`))
}

export function rmsNorm({ weight }: Pass, name: string, x: tf.Tensor, epsilon: number, offset = 0): tf.Tensor {
  const gain = weight(`${name}.weight`)
  return tf.mul(rmsNormalise(x, epsilon), offset ? tf.add(gain, offset) : gain)
}
