import { isDeepStrictEqual } from 'node:util'
import * as tf from '@tensorflow/tfjs-core'
import { type Arrays, mapValues, type NdArray } from '../../base/arrays.ts'
import { messageOf } from '../../base/errors.ts'
import type { Computation } from '../engine/interface.ts'
import { COMPACT_KERNELS } from './compact-kernels.ts'
import { FUSED_KERNELS } from './derived-kernels.ts'
import type { Graph } from './graph.ts'
import { KERNELS } from './kernels.ts'
import { LARGE, SMALL, StandIns } from './lengths.ts'
import { Tracer } from './tracer.ts'

const BACKEND = 'jit'
const MOST_TRACES = 6

function impure(what: string, remedy: string): never {
  throw new Error(`A jitted function runs only while it is compiled, so it cannot ${what}. ${remedy}`)
}

/** A TensorFlow.js backend that holds no data: its kernels add nodes to a graph. */
class TracingBackend extends tf.KernelBackend {
  tracer = new Tracer(new StandIns(LARGE, new Set()))

  override write(values: tf.backend_util.BackendValues, shape: number[], dtype: tf.DataType): object {
    return this.tracer.literal(values as tf.TypedArray, shape, dtype).dataId
  }
  override readSync(): never {
    impure("read a tensor's values", 'Return the tensor and read it outside.')
  }
  override read(): never {
    this.readSync()
  }
  // TensorFlow.js calls this only to make or assign a variable.
  override incRef(): never {
    impure('make or assign a variable', 'Take the value as an input and return the new one.')
  }
  override disposeData(): boolean {
    return false
  }
  override numDataIds(): number {
    return 0
  }
  override floatPrecision(): 32 {
    return 32
  }
}

const backend = new TracingBackend()
tf.registerBackend(BACKEND, () => backend, -1)
for (const [kernelName, kernel] of Object.entries({ ...KERNELS, ...FUSED_KERNELS, ...COMPACT_KERNELS })) {
  tf.registerKernel({
    kernelName,
    backendName: BACKEND,
    kernelFunc: ({ inputs, attrs }) => kernel(backend.tracer, inputs as Record<string, tf.TensorInfo>, attrs),
  })
}

export interface Trace {
  graph: Graph
  /** The graph's value for each of the function's outputs. */
  outputs: Record<string, string>
}

export const inputName = (name: string) => `input/${name.replaceAll('\0', '/')}`
export const frozenName = (name: string) => `frozen/${name}`

/**
 * Runs the function on tensors shaped like `example`, and returns what it did as a graph. A graph that serves every
 * length cannot depend on the primes that stood in for them, so two traces in a row must agree. One that took a
 * constant for a length is outvoted by the next two, which avoid its numbers. Arithmetic on a length never agrees.
 */
export async function trace(computation: Computation, example: Arrays, mostParts?: number): Promise<Trace> {
  await tf.setBackend(BACKEND)
  const arrays = [...Object.values(example), ...Object.values(computation.frozen)]
  const met = new Set(arrays.flatMap(({ shape, axes }) => shape.filter((_, axis) => !axes?.[axis])))
  const varying = new Set(arrays.flatMap(({ axes = [] }) => axes.filter(Boolean)))
  const traceFrom = (least: number) => traceOnce(computation, example, new Tracer(new StandIns(least, met), mostParts))

  let last = traceFrom(LARGE)
  if (varying.size === 0) return last
  for (let count = 1; count < MOST_TRACES; count++) {
    const next = traceFrom(count % 2 === 1 ? SMALL : LARGE)
    if (isDeepStrictEqual(last.outputs, next.outputs) && last.graph.equals(next.graph)) return last
    last = next
  }
  throw new Error(
    `A jitted function computed with the length of a varying axis (${[...varying].join(', ')}), which is not known ` +
      'when it is compiled. Use ops, as in tf.sub(x.shape[0], 1), or leave out `axes` to compile for each length.',
  )
}

function traceOnce({ fn, frozen }: Computation, example: Arrays, tracer: Tracer): Trace {
  backend.tracer = tracer

  function placeholder({ shape, axes, data }: NdArray, name: string): tf.Tensor {
    const traced = shape.map((length, axis) => (axes?.[axis] ? tracer.lengths.standIn(axes[axis], name, axis) : length))
    const dtype = data instanceof Int32Array ? 'int32' : 'float32'
    return tf.engine().makeTensorFromTensorInfo(tracer.result(name, traced, dtype))
  }

  // Every unseeded random op in TensorFlow.js starts from Math.random.
  const { random } = Math
  Math.random = () => impure('draw random numbers', 'Pass the noise as an input.')
  try {
    const outputs = tf.tidy(() => {
      const inputs = mapValues(example, (array, name) => placeholder(array, inputName(name)))
      const constants = mapValues(frozen, (array, name) => placeholder(array, frozenName(name)))
      return mapValues(fn(inputs, constants), (result) => tracer.graph.output(tracer.use(tf.cast(result, 'float32'))))
    })
    return { graph: tracer.graph, outputs }
  } catch (error) {
    const [, missing] = /^Kernel '(\w+)' not registered/.exec(messageOf(error)) ?? []
    if (!missing) throw error
    throw new Error(`jit cannot trace TensorFlow.js's ${missing}. Write it with simpler ops, or do it outside.`)
  } finally {
    Math.random = random
  }
}
