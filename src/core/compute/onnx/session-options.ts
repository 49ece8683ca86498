/** How ONNX Runtime is to run a graph, which depends on how much work the graph is. */
import { availableParallelism } from 'node:os'
import type { InferenceSession } from 'onnxruntime-common'
import { sizeOf } from '../../base/arrays.ts'
import type { Node, ValueType } from './graph.ts'

export type Provider = 'cpu' | 'cuda' | 'webgpu'
type Types = Map<string, ValueType>

/** In multiply-adds: about 0.4 ms of one core. Less work than this gains nothing from a second thread. */
const WORTH_THREADS = 2 ** 24
/** What writing one value costs, in multiply-adds. */
const WRITE = 8
const GUESSED_LENGTH = 8
const MOST_WITH_ARENA = 1e9

/** The folder of the weights that are mapped. Unless they are prepacked, all sessions and processes share their pages. */
type Files = { folder: string; prepacks: boolean; values: number }

export function sessionOptions(
  provider: Provider,
  nodes: Node[],
  types: Types,
  files?: Files,
): InferenceSession.SessionOptions {
  const isThreaded = provider === 'cpu' && workOf(nodes, types) > WORTH_THREADS
  // Such a graph is a small policy's, which is called again and again with next to nothing in between.
  const isFixed = provider === 'cpu' && [...types.values()].every(({ shape }) => shape.every(Number.isInteger))
  return {
    executionProviders: [provider],
    intraOpNumThreads: isThreaded ? Number(process.env.REINS_THREADS) || availableParallelism() : 1,
    extra: {
      session: {
        ...(isFixed
          ? { intra_op: { spin_duration_us: '500' } }
          : {
              // Threads that spin on after a run would take the cores from the next session's.
              force_spinning_stop: '1',
              // Hands out work in shrinking pieces, so that one slow core does not hold up the rest.
              dynamic_block_base: '4',
            }),
        // Else it copies resident weights before it prepacks them, and keeps the room that the copies took.
        use_external_initializer_file_buffers_directly: '1',
        prepack: { enable_parallel: files ? '0' : '1' },
        ...(files && {
          model_external_initializers_file_folder_path: files.folder,
          disable_prepacking: files.prepacks ? '0' : '1',
        }),
      },
    },
    // A memory plan is made and kept for each new shape, and those that vary seldom repeat.
    enableMemPattern: isFixed,
    // Each session's arena keeps the most that it ever took. Going without slows a small model by a sixth.
    enableCpuMemArena: !files || files.prepacks || files.values < MOST_WITH_ARENA,
    logSeverityLevel: 4,
  }
}

function workOf(nodes: Node[], types: Types): number {
  const shapeOf = (name: string) =>
    types.get(name)?.shape.map((length) => (typeof length === 'number' ? length : GUESSED_LENGTH)) ?? []
  let work = 0
  for (const { op, inputs, outputs, attributes } of nodes) {
    const inner = op === 'Gemm' || op.includes('MatMul') ? shapeOf(inputs[0]).at(attributes.transA ? 0 : -1) : 0
    for (const output of outputs) work += sizeOf(shapeOf(output)) * (WRITE + (inner ?? 0))
  }
  return work
}
