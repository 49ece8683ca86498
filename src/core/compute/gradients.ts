import * as tf from '@tensorflow/tfjs-core'

/**
 * TensorFlow.js's own gradients for these kernels build arrays of ones as large as the input, or use
 * kernels that not every backend has.
 */
const REPLACEMENTS: tf.GradConfig[] = [
  {
    kernelName: tf.Sum,
    inputsToSave: ['x'],
    gradFunc: (dy, [x], { axis }) => ({ x: () => spreadOver(x, dy as tf.Tensor, axis as number[]) }),
  },
  {
    kernelName: tf.Mean,
    inputsToSave: ['x'],
    gradFunc: (dy, [x], { axis }) => ({
      x: () => spreadOver(x, tf.div(dy as tf.Tensor, x.size / (dy as tf.Tensor).size), axis as number[]),
    }),
  },
  {
    kernelName: tf.GatherV2,
    inputsToSave: ['x', 'indices'],
    gradFunc: (dy, [x, indices], { axis, batchDims }) => ({
      x: () => {
        if (axis !== 0 || batchDims) throw new Error('Only a gather along axis 0 has a gradient. Transpose first.')
        const rows = tf.reshape(dy as tf.Tensor, [indices.size, x.size / x.shape[0]])
        return tf.reshape(
          tf.scatterND(tf.reshape(indices, [-1, 1]), rows, [x.shape[0], rows.shape[1] as number]),
          x.shape,
        )
      },
    }),
  },
]

let registered: Promise<void> | undefined

export function registerGradients(): Promise<void> {
  // tfjs-core ships its gradients only for bundlers. Loading tfjs-layers registers them.
  registered ??= import('@tensorflow/tfjs-layers').then(() => {
    tf.enableProdMode()
    for (const replacement of REPLACEMENTS) tf.registerGradient(replacement)
  })
  return registered
}

function spreadOver(x: tf.Tensor, reduced: tf.Tensor, axis: number | number[]): tf.Tensor {
  const axes = tf.util.parseAxisParam(axis, x.shape)
  return tf.broadcastTo(
    tf.reshape(
      reduced,
      x.shape.map((length, index) => (axes.includes(index) ? 1 : length)),
    ),
    x.shape,
  )
}
