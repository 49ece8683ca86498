/** Kernels that ONNX has no node for, written with those that it has. */
import * as tf from '@tensorflow/tfjs-core'
import type { Tensors } from '../engines.ts'
import type { Kernel } from './tracer.ts'

function derived<Attributes>(compute: (inputs: Tensors, attributes: Attributes) => tf.Tensor): Kernel {
  return (_, inputs, attributes) => compute(inputs as Tensors, attributes as Attributes)
}

export const DERIVED_KERNELS: Record<string, Kernel> = {
  AddN: derived((parts) => Object.values(parts).reduce((sum, part) => tf.add(sum, part), tf.zerosLike(parts[0]))),
  ArgMin: derived<tf.ArgMinAttrs>(({ x }, { axis }) => tf.argMax(tf.neg(x), axis)),
  EluGrad: derived(({ dy, y }) => tf.mul(dy, tf.add(tf.minimum(y, 0), 1))),
  LeakyRelu: derived<tf.LeakyReluAttrs>(({ x }, { alpha }) => tf.where(tf.greater(x, 0), x, tf.mul(x, alpha))),
  SquaredDifference: derived(({ a, b }) => tf.square(tf.sub(a, b))),

  // Near 0, adding or taking away 1 would lose the digits that these two exist to keep.
  Expm1: derived(({ x }) => tf.where(nearZero(x), series(x, [1, 1 / 2, 1 / 6, 1 / 24]), tf.sub(tf.exp(x), 1))),
  Log1p: derived(({ x }) => tf.where(nearZero(x), series(x, [1, -1 / 2, 1 / 3, -1 / 4]), tf.log(tf.add(x, 1)))),
}

function nearZero(x: tf.Tensor): tf.Tensor {
  return tf.less(tf.abs(x), 0.03)
}

/** The sum of x, x², x³ and so on, each times its coefficient. */
function series(x: tf.Tensor, coefficients: number[]): tf.Tensor {
  return coefficients.reduceRight(
    (higher, coefficient) => tf.mul(x, tf.add(higher, coefficient)),
    tf.scalar(0) as tf.Tensor,
  )
}
