/** Divides the machine among runs: what each run needs, and which of those that wait can start. */

import { availableParallelism } from 'node:os'
import { UserError } from '../../../base/errors.ts'
import { numbersIn } from '../../../base/options.ts'
import { machineBytes } from '../../../base/processes.ts'
import { sum } from '../../../base/statistics.ts'
import {
  canBeGivenGpus,
  emptiestFirst,
  freeBytesOf,
  type Gpu,
  isGpuEngine,
  isIdle,
  isQuiet,
  readGpus,
} from '../../../compute/setup/gpus.ts'
import type { Allocation } from '../../../store/runs/events.ts'
import type { Needs, Placement, RunSpec } from '../../../store/runs/spec.ts'
import type { Project } from '../../names/resolver.ts'

type Wanted = number[] | 'free' | 'all'

export interface PlacementRequest {
  /** The most runs of a group that may train at once. */
  jobs?: number
  /** By nvidia-smi's numbers. A lone run gets them all, and each run of a group one. */
  gpus?: Wanted
}

/** A run as the queue sees it. */
export interface QueuedRun {
  spec: Placement & { group?: { name: string } }
  allocation?: Allocation
}

/** About what training the default language model takes. */
const MODEL_RUN_BYTES = 4 * 2 ** 30
/** A weight, its gradient and AdamW's two moments. */
const COPIES_IN_TRAINING = 4

export function gpusIn(text: string): Wanted {
  if (text === 'free' || text === 'all') return text
  const numbers = numbersIn(text)
  if (numbers) return [...new Set(numbers)]
  throw new UserError('Give GPUs by their numbers in nvidia-smi, such as 0,1, or "free" or "all".')
}

/** The free card that a run on a GPU takes if it was told nothing of cards, by its options or by the user's shell. */
export async function usualCard({ plugins }: Project, spec: RunSpec): Promise<Needs['gpu']> {
  const { backend, engine, model, options } = spec
  const isTold = process.env.CUDA_VISIBLE_DEVICES !== undefined || plugins.traitsOf(spec).spreads
  const gpus = isTold || !(backend || canBeGivenGpus(engine)) ? [] : await readGpus()
  if (gpus.length === 0) return undefined
  const { SHARE_OF_FP32, weightFilesOf } = await import('../../../models/weights/sizes.ts')
  const { fp32Bytes = 0 } = model && !model.endpoint ? await weightFilesOf(model) : {}
  const frozen = backend ? SHARE_OF_FP32[options.precision === 'nf4' ? 'nf4' : 'bf16'] : 1
  const likely = MODEL_RUN_BYTES + 1.5 * fp32Bytes * (options.allWeights ? COPIES_IN_TRAINING : frozen)
  const largest = Math.max(...gpus.map(({ totalMiB = Infinity }) => totalMiB * 2 ** 20))
  // A desktop holds part of its card for good, and a run must not wait for that.
  return { among: gpus.map(({ index }) => index), idle: true, bytes: Math.min(likely, 0.6 * largest) }
}

export async function placeAlone({ gpus }: PlacementRequest, usual?: Needs['gpu']): Promise<Placement> {
  if (gpus === undefined) return usual ? { needs: { atOnce: 1, gpu: usual } } : {}
  const among = await usableGpus(gpus)
  return gpus === 'free' ? { needs: { atOnce: 1, gpu: { among, idle: true } } } : { gpus: among }
}

/** What each run of a group needs. */
export async function placeGroup(
  specs: { engine: string; model?: unknown }[],
  { jobs, gpus }: PlacementRequest,
  cores = availableParallelism(),
  card?: Needs['gpu'],
): Promise<Needs> {
  const onGpu = isGpuEngine(specs[0].engine)
  const among = gpus
    ? await usableGpus(gpus)
    : canBeGivenGpus(specs[0].engine) || card
      ? (await readGpus()).map(({ index }) => index)
      : []
  const fixedThreads = Number(process.env.REINS_THREADS) || undefined
  const fitting = specs.some(({ model }) => model) ? machineBytes() / MODEL_RUN_BYTES : Infinity
  // A GPU that nvidia-smi does not know, such as a Mac's, is taken to be the only one.
  const usual = onGpu ? 1 : Math.max(1, Math.floor(Math.min(cores / (fixedThreads ?? 1), fitting)))
  const atOnce = Math.min(specs.length, among.length > 0 ? Math.min(among.length, jobs ?? Infinity) : (jobs ?? usual))
  return {
    atOnce,
    threads: fixedThreads ?? Math.max(1, Math.floor(cores / atOnce)),
    gpu: (!gpus && card) || (among.length > 0 ? { among, idle: gpus === 'free' } : undefined),
  }
}

/** Refuses GPUs that are not there, since a run would wait for them for ever. */
export async function usableGpus(wanted: Wanted): Promise<number[]> {
  const present = (await readGpus()).map(({ index }) => index)
  if (present.length === 0) {
    const within = process.env.CUDA_VISIBLE_DEVICES === undefined ? '' : ' within CUDA_VISIBLE_DEVICES'
    throw new UserError(`nvidia-smi finds no GPU${within}. Check the driver, or train without --gpus.`)
  }
  if (typeof wanted === 'string') return present
  const missing = wanted.find((index) => !present.includes(index))
  if (missing !== undefined) throw new UserError(`There is no GPU ${missing}. Choose from: ${present.join(', ')}.`)
  return wanted
}

/** The threads and the GPU that a waiting run can have beside those that are training, if there is room. */
export function allocationFor(
  { spec: { needs, group } }: QueuedRun,
  training: QueuedRun[],
  gpus: Gpu[],
  cores = availableParallelism(),
): Allocation | undefined {
  if (!needs) return undefined
  const { threads, atOnce, gpu } = needs
  if (group && training.filter(({ spec }) => spec.group?.name === group.name).length >= atOnce) return undefined
  if (gpu) {
    const taken = training.flatMap(({ allocation }) => allocation?.gpus ?? [])
    const hasRoom = (each: Gpu) => gpu.bytes !== undefined && isQuiet(each) && freeBytesOf(each) >= gpu.bytes
    const open = gpus.filter(({ index }) => gpu.among.includes(index) && !taken.includes(index))
    const [emptiest] = emptiestFirst(open.filter((each) => !gpu.idle || isIdle(each) || hasRoom(each)))
    return emptiest && { threads, gpus: [emptiest.index] }
  }
  const used = sum(training.map(({ allocation }) => (allocation?.gpus ? 0 : (allocation?.threads ?? 0))))
  // --jobs may ask for more runs than there are cores.
  return used + (threads ?? 1) <= Math.max(cores, atOnce * (threads ?? 1)) ? { threads } : undefined
}
