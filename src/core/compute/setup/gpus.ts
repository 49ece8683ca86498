/** What nvidia-smi says of the machine's GPUs. */
import { execFile } from 'node:child_process'
import { sum } from '../../base/statistics.ts'

/** A figure is missing where the card or its driver does not give it. */
export interface Gpu {
  index: number
  /** In percent. */
  load?: number
  usedMiB?: number
  totalMiB?: number
  watts?: number
}

const QUERY = [
  '--query-gpu=index,uuid,utilization.gpu,memory.used,memory.total,power.draw',
  '--format=csv,noheader,nounits',
]
const PATIENCE_MS = 10_000
/** A driver or a desktop holds a little of an idle card. */
const IDLE = { load: 10, usedMiB: 1024 }
const ROOM_TO_GROW = 0.1

export function isGpuEngine(engine: string): boolean {
  return /gpu|cuda/.test(engine)
}

/** A run is given its GPUs through CUDA_VISIBLE_DEVICES, which Vulkan does not read. */
export function canBeGivenGpus(engine: string): boolean {
  return isGpuEngine(engine) && engine !== 'onnx-webgpu'
}

export function isIdle({ load = 0, usedMiB = 0 }: Gpu): boolean {
  return load < IDLE.load && usedMiB < IDLE.usedMiB
}

/** Held, perhaps, but not working. */
export function isQuiet({ load = 0 }: Gpu): boolean {
  return load < IDLE.load
}

/** A card that is in use keeps some room for its user to grow into. */
export function freeBytesOf(gpu: Gpu): number {
  const { totalMiB = Infinity, usedMiB = 0 } = gpu
  return Math.max(0, (isIdle(gpu) ? 1 : 1 - ROOM_TO_GROW) * totalMiB - usedMiB) * 2 ** 20
}

/** Idle cards come first, in their order. */
export function emptiestFirst(gpus: Gpu[]): Gpu[] {
  const usedOf = (gpu: Gpu) => (isIdle(gpu) ? -1 : (gpu.usedMiB ?? 0))
  return gpus.toSorted((a, b) => usedOf(a) - usedOf(b))
}

/** For a model outside training: one card with room, or else as few idle ones as will hold it. */
export function cardsFor(bytes: number, gpus: Gpu[]): number[] | undefined {
  const one = emptiestFirst(gpus).find((gpu) => freeBytesOf(gpu) >= bytes)
  if (one) return [one.index]
  const idle = gpus.filter(isIdle)
  const last = idle.findIndex((_, at) => sum(idle.slice(0, at + 1).map(freeBytesOf)) >= bytes)
  return last < 0 ? undefined : idle.slice(0, last + 1).map(({ index }) => index)
}

/** The variables that hold a process to these GPUs. Left alone, CUDA numbers the fastest first, not by the bus. */
export function onlyOn(gpus: number[]): NodeJS.ProcessEnv {
  return { CUDA_VISIBLE_DEVICES: gpus.join(','), CUDA_DEVICE_ORDER: 'PCI_BUS_ID' }
}

/** The GPUs that CUDA_VISIBLE_DEVICES leaves to this process. There are none if nvidia-smi is missing or fails. */
export function readGpus(): Promise<Gpu[]> {
  return new Promise((resolve) => {
    // With a wedged driver it can outlast even SIGKILL, so the answer does not wait for it to end.
    const timer = setTimeout(() => resolve([]), PATIENCE_MS).unref()
    const child = execFile('nvidia-smi', QUERY, { timeout: PATIENCE_MS, killSignal: 'SIGKILL' }, (_, text) => {
      clearTimeout(timer)
      resolve(text.split('\n').flatMap((line) => parseGpu(line) ?? []))
    })
    child.stdin?.end()
  })
}

function parseGpu(line: string): Gpu | undefined {
  const [index, uuid, ...cells] = line.split(',').map((cell) => cell.trim())
  if (!/^\d+$/.test(index) || !uuid || !isVisible(index, uuid)) return undefined
  const [load, usedMiB, totalMiB, watts] = cells.map((cell) => (/^\d+(\.\d+)?$/.test(cell) ? Number(cell) : undefined))
  return { index: Number(index), load, usedMiB, totalMiB, watts }
}

function isVisible(index: string, uuid: string): boolean {
  const visible = process.env.CUDA_VISIBLE_DEVICES?.split(',').map((entry) => entry.trim())
  return visible?.some((entry) => entry === index || (entry.startsWith('GPU-') && uuid.startsWith(entry))) ?? true
}
