/** A layer's weights, [outputs, inputs], behind the few things that are done with them, whatever their precision. */
import * as tf from '@tensorflow/tfjs-core'
import type { Tensors } from './engine/interface.ts'
import { after, targetLogProbs, untaped, withGradient } from './ops.ts'
import { hadamard, PARTS, rotationFor } from './quantise.ts'

type Tensor = tf.Tensor

export interface Matrix {
  /** x [N, inputs] through the layer. */
  apply(x: Tensor): Tensor
  rows(indices: Tensor): Tensor
  /** As `targetLogProbs`, with this as the table. */
  logProbs(hidden: Tensor, targets: Tensor): ReturnType<typeof targetLogProbs>
}

/** With `transposed`, it is stored [inputs, outputs]. */
export function plainMatrix(weight: Tensor, transposed = false): Matrix {
  return {
    apply: (x) => tf.matMul(x, weight, false, !transposed),
    rows: (indices) => tf.gather(weight, indices),
    logProbs: (hidden, targets) => targetLogProbs(hidden, weight, targets),
  }
}

const run = (kernel: string, inputs: Tensors) => untaped(() => tf.engine().runKernel<Tensor>(kernel, inputs, {}))

/** The frozen matrix of this name in fewer bits, if that is how it was loaded. */
export function compactMatrix(frozen: Tensors, name: string, transposed = false): Matrix | undefined {
  const part = (suffix: string) => frozen[name + suffix]
  const halves = part(PARTS.halves)
  if (!halves && !part(PARTS.forward)) return undefined

  function product(x: Tensor, isBackward: boolean): Tensor {
    const side = isBackward ? PARTS.backward : PARTS.forward
    if (!part(side)) return tf.matMul(x, run('Widen', { halves, after: x }), false, isBackward === transposed)
    const size = rotationFor(x.shape[1] as number)
    const rotated = tf.reshape(tf.matMul(tf.reshape(x, [-1, size]), tf.tensor(hadamard(size), [size, size])), x.shape)
    return run('Int8Product', { x: rotated, bytes: part(side), scales: part(side + PARTS.scales) })
  }

  function apply(x: Tensor): Tensor {
    const y = untaped(() => product(x, false))
    return withGradient(y, [x], [], (dy) => [product(dy, true)])
  }

  /** The logits' gradient is rounded as a whole. Rounding its two terms apart would drown it wherever the model is sure. */
  function logProbs(hidden: Tensor, targets: Tensor): ReturnType<Matrix['logProbs']> {
    const { value, slope, entropy } = untaped(() => {
      const logits = product(hidden, false)
      const probs = tf.softmax(logits)
      const hot = tf.oneHot(targets, logits.shape[1] as number, 1, 0, 'float32')
      const logTotal = tf.sub(tf.max(logits, 1), tf.log(tf.max(probs, 1)))
      const meanOver = (shares: Tensor) => tf.sum(tf.mul(shares, logits), 1)
      const slope = product(tf.sub(hot, probs), true)
      return { value: tf.sub(meanOver(hot), logTotal), slope, entropy: tf.sub(logTotal, meanOver(probs)) }
    })
    const gradient = (dy: Tensor, [slope]: Tensor[]) => [tf.mul(slope, tf.expandDims(dy, 1))]
    return { logProbs: withGradient(after([slope, entropy], value), [hidden], [slope], gradient), entropy }
  }

  return { apply, rows: (indices) => run('WidenRows', { halves, indices }), logProbs }
}
