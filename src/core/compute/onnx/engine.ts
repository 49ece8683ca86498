import { availableParallelism } from 'node:os'
import { InferenceSession, Tensor } from 'onnxruntime-node'
import type { NdArray } from '../../contracts/index.ts'
import { type Arrays, bytesOf, mapValues } from '../arrays.ts'
import type { Engine } from '../engines.ts'
import { encodeModel } from './encode.ts'
import { frozenName, inputName, trace } from './trace.ts'

/** Traces the function to a graph and runs that on ONNX Runtime's CPU provider. */
export const onnxEngine: Engine = {
  async compile(computation, example) {
    const { graph, outputs } = await trace(computation, example)
    const outputNames = [...new Set(Object.values(outputs))]
    const { nodes, used } = graph.neededFor(outputNames)
    const inGraph = (arrays: Arrays, rename: (name: string) => string): Arrays =>
      Object.fromEntries(
        Object.entries(arrays)
          .map(([name, array]) => [rename(name), array] as const)
          .filter(([name]) => used.has(name)),
      )

    // As inputs, frozen arrays are read where they lie. As initializers, they are copied and prepacked.
    const frozen = inGraph(computation.frozen, frozenName)
    const [fed, external] = computation.resident ? [{}, frozen] : [frozen, {}]
    const model = encodeModel({
      nodes,
      inputs: Object.keys({ ...inGraph(example, inputName), ...fed }),
      types: graph.types,
      outputs: outputNames,
      constants: [...graph.constants].filter(([name]) => used.has(name)),
      external,
    })
    const session = await InferenceSession.create(model, {
      externalData: Object.values(external).map(({ data }, index) => ({ path: String(index), data: bytesOf(data) })),
      intraOpNumThreads: Number(process.env.REINS_THREADS) || availableParallelism(),
      extra: {
        session: {
          // Threads that spin on after a run would take the cores from the next session's.
          force_spinning_stop: '1',
          // Hands out work in shrinking pieces, so that one slow core does not hold up the rest.
          dynamic_block_base: '4',
          prepack: { enable_parallel: '1' },
        },
      },
      // A memory plan is made and kept for each new shape, and ours seldom repeat.
      enableMemPattern: false,
      logSeverityLevel: 4,
    })
    const fedTensors = mapValues(fed, toTensor)

    return {
      async run(inputs) {
        const results = await session.run({ ...fedTensors, ...mapValues(inGraph(inputs, inputName), toTensor) })
        return mapValues(outputs, (name) => ({
          shape: [...results[name].dims],
          data: results[name].data as Float32Array,
        }))
      },
      dispose: () => void session.release(),
    }
  },
}

function toTensor({ shape, data }: NdArray): Tensor {
  return data instanceof Int32Array ? new Tensor('int32', data, shape) : new Tensor('float32', data, shape)
}
