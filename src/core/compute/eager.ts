import '@tensorflow/tfjs-backend-wasm'
import * as tf from '@tensorflow/tfjs-core'
import { type Arrays, mapValues } from './arrays.ts'
import type { Engine, Tensors } from './engines.ts'

// This backend's OneHot writes whole numbers even into an array of floats.
const oneHot = tf.getKernel(tf.OneHot, 'wasm')
tf.unregisterKernel(tf.OneHot, 'wasm')
tf.registerKernel({
  ...oneHot,
  kernelFunc({ inputs, backend, attrs }) {
    const hot = oneHot.kernelFunc({ inputs, backend, attrs: { ...attrs, dtype: 'int32' } }) as tf.TensorInfo
    return tf.cast(tf.engine().makeTensorFromTensorInfo(hot), attrs?.dtype as tf.DataType)
  },
})

/** Runs the function itself, op by op, on every call. */
export async function wasmEngine(): Promise<Engine> {
  if (!(await tf.setBackend('wasm'))) throw new Error('WebAssembly did not load')
  return {
    async compile({ fn, frozen }) {
      await tf.setBackend('wasm')
      const constants = toTensors(frozen)
      return {
        async run(inputs) {
          await tf.setBackend('wasm')
          const outputs = tf.tidy(() => fn(toTensors(inputs), constants))
          const arrays = mapValues(outputs, (output) => ({
            shape: output.shape,
            data: Float32Array.from(output.dataSync()),
          }))
          const kept = new Set(Object.values(constants))
          tf.dispose(Object.values(outputs).filter((output) => !kept.has(output)))
          return arrays
        },
        dispose: () => tf.dispose(constants),
      }
    },
  }
}

function toTensors(arrays: Arrays): Tensors {
  return mapValues(arrays, ({ shape, data }) => tf.tensor(data, shape))
}
