import { createRequire } from 'node:module'
import { dirname } from 'node:path'
import type * as Runtime from 'onnxruntime-common'
import { type Arrays, bytesOf, mapValues, type NdArray, sizeOf } from '../../base/arrays.ts'
import { sum } from '../../base/statistics.ts'
import type { Engine } from '../engine/interface.ts'
import { asHeld, handleOf, placeOf } from '../engine/interface.ts'
import { runtimeFolder } from '../setup/cuda.ts'
import { findInputRange } from './compact-kernels.ts'
import { encodeModel } from './encode.ts'
import { type Node, neededFor, type ValueType } from './graph.ts'
import { recompute } from './recompute.ts'
import { type Provider, sessionOptions } from './session-options.ts'
import { frozenName, inputName, trace } from './trace.ts'

/** Traces the function to a graph and runs that on one of ONNX Runtime's providers. */
export function onnxEngine(provider: Provider): Engine {
  const folder = runtimeFolder()
  if (!folder) throw new Error('onnxruntime-node is not installed')
  const runtime: typeof Runtime = createRequire(folder)(folder)
  const { InferenceSession, Tensor } = runtime
  let probed: Promise<void> | undefined
  const gpu = provider !== 'cpu'
  // A WebGPU shader may be able to bind no more than eight buffers, its input among them.
  const mostParts = provider === 'webgpu' ? 7 : Infinity

  function toTensor(array: NdArray): Runtime.Tensor {
    const { shape, data } = array
    return handleOf<Runtime.Tensor>(array) ?? new Tensor(data instanceof Int32Array ? 'int32' : 'float32', data, shape)
  }

  return {
    // From Node, only this provider can hand out a buffer. So on CUDA the KV cache crosses the bus on every call.
    holds: provider === 'webgpu',
    gpu,
    async compile(computation, example) {
      const mapped = Object.values(computation.frozen).map(placeOf).find(Boolean)
      probed ??= mapped && findInputRange(runtime)
      await probed
      const { graph, outputs } = await trace(computation, example, mostParts)
      const outputNames = [...new Set(Object.values(outputs))]
      const { nodes: traced, used } = neededFor(outputNames, recompute(graph.all, graph.types))
      const nodes = foldAdditions(traced, outputNames, graph.types)
      const usedOf = (arrays: Arrays, rename: (name: string) => string) =>
        Object.keys(arrays).flatMap((name) => (used.has(rename(name)) ? [[name, rename(name)]] : []))
      const inputs = usedOf(example, inputName)
      const frozen = Object.fromEntries(
        usedOf(computation.frozen, frozenName).map(([name, inGraph]) => [inGraph, computation.frozen[name]]),
      )

      // On the CPU, inputs are read where they lie and initializers are prepacked. A GPU is sent its inputs on every run.
      const [fed, external]: Arrays[] = [{}, {}]
      for (const [name, array] of Object.entries(frozen)) {
        const isFed = mapped ? !placeOf(array) : !gpu && !computation.resident
        ;(isFed ? fed : external)[name] = array
      }
      const values = sum(Object.values(external).map(({ shape }) => sizeOf(shape)))
      const files = mapped && { folder: dirname(mapped.path), prepacks: computation.resident, values }
      const model = encodeModel({
        nodes,
        inputs: [...inputs.map(([, inGraph]) => inGraph), ...Object.keys(fed)],
        types: graph.types,
        outputs: outputNames,
        constants: [...graph.constants].filter(([name]) => used.has(name)),
        external,
      })
      const session = await InferenceSession.create(model, {
        ...sessionOptions(provider, nodes, graph.types, files),
        externalData: Object.values(mapped ? {} : external).map(({ data }, index) => ({
          path: String(index),
          data: bytesOf(data),
        })),
        ...(computation.held && { preferredOutputLocation: 'gpu-buffer' }),
      })
      const fedTensors = mapValues(fed, toTensor)

      return {
        async run(arrays) {
          const feeds = { ...fedTensors }
          for (const [name, inGraph] of inputs) feeds[inGraph] = toTensor(arrays[name])
          const results = await session.run(feeds)
          return mapValues(outputs, (name) => {
            const shape = [...results[name].dims]
            return computation.held ? asHeld(shape, results[name]) : { shape, data: results[name].data as Float32Array }
          })
        },
        dispose: () => void session.release(),
      }
    },
  }
}

/** Turns `Add(Gemm(a, b), c)` into `Gemm(a, b, c)` wherever nothing else reads the product, which saves a pass. */
function foldAdditions(nodes: Node[], outputs: string[], types: Map<string, ValueType>): Node[] {
  const readers = new Map<string, number>()
  for (const value of [...nodes.flatMap(({ inputs }) => inputs), ...outputs])
    readers.set(value, (readers.get(value) ?? 0) + 1)
  /** By its first output, and in order. */
  const kept = new Map<string, Node>()
  const shapeOf = (value: string) => String(types.get(value)?.shape)

  /** The products that add up to `value`, from the one that starts from zeros, or nothing if there is none. */
  function chainTo(value: string, shape: string): Node[] | undefined {
    const node = kept.get(value)
    if (node?.op !== 'Gemm' || readers.get(value) !== 1 || shapeOf(value) !== shape) return undefined
    return node.inputs.length === 2 ? [node] : chainTo(node.inputs[2], shape)?.concat(node)
  }

  for (const node of nodes) {
    const chains = node.op === 'Add' ? node.inputs.map((value) => chainTo(value, shapeOf(node.outputs[0]))) : []
    const side = chains.findLastIndex(Boolean)
    const chain = chains[side] ?? []
    if (chain.length === 0) kept.set(node.outputs[0], node)
    // The whole chain moves to where the addition was, since only there is the other side sure to be ready.
    for (const [place, product] of chain.entries()) {
      const inputs = place === 0 ? [...product.inputs, node.inputs[1 - side]] : product.inputs
      const { outputs } = place === chain.length - 1 ? node : product
      kept.delete(product.outputs[0])
      kept.set(outputs[0], { ...product, inputs, outputs })
    }
  }
  return [...kept.values()]
}
