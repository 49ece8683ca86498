/** Products with frozen weights in int8 or bf16. `matrix.ts` uses them, and only the CPU provider runs them. */
import type * as Runtime from 'onnxruntime-common'
import { encodeModel } from './encode.ts'
import { ELEMENT_TYPES, type ElementType, Graph } from './graph.ts'
import type { Kernel, Tracer } from './tracer.ts'

/** An input is rounded to a whole number from minus this to this. */
let levels = 127

/** A processor without VNNI adds pairs of products in 16 bits, which overflow unless the inputs give up a bit. */
export async function findInputRange({ InferenceSession, Tensor }: typeof Runtime): Promise<void> {
  const [graph, size] = [new Graph(), 64]
  const weights = graph.constant('int8', [size, size], new Int8Array(size ** 2).fill(127))
  const output = graph.cast(graph.add('MatMulInteger', ['x', weights]), 'float32')
  graph.types.set('x', { type: 'uint8', shape: [size, size] })
  const parts = { nodes: graph.all, types: graph.types, constants: [...graph.constants], external: {} }
  const model = encodeModel({ ...parts, inputs: ['x'], outputs: [output] })
  const session = await InferenceSession.create(model, { intraOpNumThreads: 1 })
  const results = await session.run({ x: new Tensor(new Uint8Array(size ** 2).fill(255), [size, size]) })
  levels = results[output].data[0] === size * 255 * 127 ? 127 : 63
  await session.release()
}

function typed(tracer: Tracer, name: string, shape: number[], type: ElementType): string {
  tracer.result(name, shape, type as 'float32')
  return name
}

export const COMPACT_KERNELS: Record<string, Kernel> = {
  // Each row has its own scale, so that a token's result does not depend on the rest of the batch.
  Int8Product(tracer, { x, bytes, scales }) {
    const { graph } = tracer
    const column = { shape: [x.shape[0], 1], dtype: x.dtype }
    const reduced = (op: string) => tracer.node(op, [x, graph.longs([1])], column, { keepdims: 1 })
    const lowest = tracer.node('Neg', [reduced('ReduceMin')], column)
    const largest = tracer.node('Max', [reduced('ReduceMax'), lowest, tracer.number(1e-30)], column)
    const inRange = tracer.node('Div', [x, largest], x)
    const [step, zero] = [tracer.number(1 / levels), graph.constant('uint8', [], Uint8Array.of(levels + 1))]
    const rounded = typed(tracer, graph.add('QuantizeLinear', [tracer.use(inRange), step, zero]), x.shape, 'uint8')
    const result = { shape: [x.shape[0], bytes.shape[1]], dtype: x.dtype }
    const product = tracer.node('com.microsoft.MatMulIntegerToFloat', [rounded, bytes, step, scales, zero], result)
    return tracer.node('Mul', [product, largest], result)
  },

  // With no input to wait for, the runtime would widen every matrix before the first product.
  Widen(tracer, { halves, after }) {
    const { graph } = tracer
    const zero = graph.add('Mul', [graph.add('Size', [tracer.use(after)]), graph.longs([0])])
    const late = graph.add('Reshape', [tracer.use(halves), graph.add('Add', [graph.longs(halves.shape), zero])])
    return tracer.node('Cast', [late], halves, { to: ELEMENT_TYPES.float32 })
  },

  WidenRows(tracer, { halves, indices }) {
    const rows = tracer.graph.add('Gather', [tracer.use(halves), tracer.use(indices)])
    return tracer.result(tracer.graph.cast(rows, 'float32'), [...indices.shape, halves.shape[1]], 'float32')
  },
}
