/** Tells from what a run left behind whether it ran out of memory, and what to do about that. */

import { appendFileSync, existsSync, fstatSync, readFileSync } from 'node:fs'
import { withFile, writing } from '../../../base/files.ts'
import { readBytes } from '../../../base/json-lines.ts'
import { isGpuEngine } from '../../../compute/setup/gpus.ts'
import { COMPACT_ENGINE } from '../../../models/weights/precision.ts'
import type { RunSpec } from '../../../store/runs/spec.ts'

/** It starts each attempt's part of the worker's log, so that an old crash is not blamed for a new one. */
const HEADING = /^--- Started at \S+?(?:, after (\d+) kills for memory on this machine)? ---$/m
const READ_BYTES = 2 ** 18

interface Attempt {
  printed: string
  /** What `countKills` gave when it started. */
  killsBefore?: number
}

/** How many processes the kernel has killed for lack of memory since it booted. Only Linux tells. */
export function countKills(): number | undefined {
  const count = existsSync('/proc/vmstat') && /^oom_kill (\d+)$/m.exec(readFileSync('/proc/vmstat', 'utf8'))
  return count ? Number(count[1]) : undefined
}

export function beginAttempt(log: string, kills = countKills()): void {
  const after = kills === undefined ? '' : `, after ${kills} kills for memory on this machine`
  writing(log, () => appendFileSync(log, `\n--- Started at ${new Date().toISOString()}${after} ---\n`))
}

/** The end of what the latest attempt printed. */
export function lastAttempt(log: string): Attempt {
  if (!existsSync(log)) return { printed: '' }
  const text = withFile(log, 'r', (descriptor) => {
    const { size } = fstatSync(descriptor)
    return readBytes(descriptor, Math.max(0, size - READ_BYTES), size).toString()
  })
  const parts = text.split(HEADING)
  const kills = parts.at(-2)
  return { printed: parts.at(-1) ?? '', killsBefore: kills === undefined ? undefined : Number(kills) }
}

/** `killed` is only a suspicion: the kernel counts its kills, and does not tell users whom it chose. */
export type Shortage = 'gpu' | 'heap' | 'memory' | 'killed'

/** In the words of CUDA and its libraries, PyTorch, TensorFlow, ONNX Runtime, WebGPU, V8, C++ and Python. */
const SIGNS: [Shortage, RegExp][] = [
  [
    'gpu',
    /(CUDA|HIP|MPS backend)( error| failure \d+)?:? out of memory|CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation/,
  ],
  ['gpu', /CU(BLAS|DNN)_STATUS_ALLOC_FAILED|OOM when allocating.*(device:GPU|allocator GPU)/],
  ['gpu', /VK_ERROR_OUT_OF_DEVICE_MEMORY|GPUOutOfMemoryError|E_OUTOFMEMORY|WebGPU.*out of memory/i],
  ['heap', /JavaScript heap out of memory/],
  ['memory', /Failed to allocate memory|bad_alloc|OOM when allocating|Array buffer allocation failed/],
  ['memory', /can(no|')t allocate memory|\bMemoryError\b|(process|is|ran) out of memory|Fatal process OOM/i],
]

const CAUSES: Record<Shortage, string> = {
  gpu: 'The GPU ran out of memory.',
  heap: "Node's heap ran out of memory.",
  memory: 'It ran out of memory.',
  killed: 'It may have run out of memory: the kernel has killed a process for that since the run started.',
}

/** Options that memory grows with, as trainers name them, and the least that is worth suggesting. */
const SIZES = {
  microBatch: 1,
  samplingBatch: 1,
  maxLength: 32,
  batchSize: 1,
  maxTokens: 16,
  prompts: 1,
  samples: 2,
  bufferSize: 1000,
  lanes: 1,
}
const MOST_SUGGESTED = 3
/** An allocation that failed before this much more was printed is not what ended the run. */
const LAST_WORDS = 12_000

interface Evidence extends Attempt {
  /** The run's own account of its failure. A run that is lost gave none. */
  error?: string
  killsNow?: number
}

export function shortageIn({ error, printed, killsBefore, killsNow = 0 }: Evidence): Shortage | undefined {
  const words = `${error ?? ''}\n${printed.slice(-LAST_WORDS)}`
  const [said] = SIGNS.find(([, sign]) => sign.test(words)) ?? []
  const wasKilled = error === undefined || /SIGKILL/.test(error)
  return said ?? (wasKilled && killsNow > (killsBefore ?? Infinity) ? 'killed' : undefined)
}

/** The cause and the remedies, which name only options that the run has. */
export function memoryAdvice(shortage: Shortage | undefined, { options, model, engine, backend }: RunSpec): string {
  const smaller = Object.entries(SIZES).flatMap(([name, least]) => {
    const half = typeof options[name] === 'number' ? Math.ceil(options[name] / 2) : 0
    return half >= least && half !== options[name] ? `--set ${name}=${half}` : []
  })
  // ONNX Runtime has the same words for the GPU's memory as for the machine's.
  const mayBeGpu = shortage === 'gpu' || (shortage === 'memory' && isGpuEngine(engine))
  const remedies = [
    ...(shortage === 'heap' ? ['a larger heap (NODE_OPTIONS=--max-old-space-size=8192)'] : []),
    ...(options.allWeights === true ? ['--set allWeights=false'] : []),
    ...smaller.slice(0, MOST_SUGGESTED),
    ...(model?.precision === 'fp32' && !options.allWeights && engine === COMPACT_ENGINE ? ['--precision int8'] : []),
    ...(backend && options.precision !== 'nf4' && !options.allWeights ? ['--precision nf4'] : []),
    ...(model ? ['a smaller model'] : []),
    mayBeGpu ? 'an idle GPU (--gpus free)' : 'more free memory',
  ]
  const list = new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(remedies)
  return `${shortage ? `${CAUSES[shortage]} ` : ''}Try ${list}.`
}

/** A resumed run has the options that it had, so only a new one can start from its weights with others. */
export function checkpointAdvice({ name, model }: RunSpec, step: number | undefined): string {
  if (step === undefined) return 'It has no checkpoint.'
  const anew = model ? `, and --model ${name}@last starts a new run from it` : ''
  return `Its last checkpoint is of step ${step}: "reins runs resume ${name}" goes on unchanged${anew}.`
}
