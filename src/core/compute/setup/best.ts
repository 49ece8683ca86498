import { existsSync } from 'node:fs'
import { ENGINES } from './catalog.ts'
import { packageFolder } from './packages.ts'
import { probeEngine } from './probe.ts'

export const AUTO = 'auto'

/** A driver that only imitates a GPU, such as SwiftShader, stays far below this, and any card far above. */
const SLOWEST_GPU_GFLOPS = 100

let best: Promise<string> | undefined

/** What `auto` stands for. Without an NVIDIA card, finding out starts no process. */
export function bestEngine(): Promise<string> {
  best ??= bestOnGpu().then((name) => name ?? bestOnCpu())
  return best
}

/** The engine for a job. Small policies stay on the CPU, where a call takes less time than a GPU needs to start one. */
export async function engineFor(asked: string, { small = false } = {}): Promise<string> {
  if (asked !== AUTO) return asked
  return small ? bestOnCpu() : bestEngine()
}

async function bestOnGpu(): Promise<string | undefined> {
  // The second is the card as WSL shows it.
  if (!['/dev/nvidiactl', '/dev/dxg'].some(existsSync) || process.env.CUDA_VISIBLE_DEVICES === '') return undefined
  for (const [name, { gpu }] of Object.entries(ENGINES)) {
    if (gpu && ((await probeEngine(name)).gflops ?? 0) > SLOWEST_GPU_GFLOPS) return name
  }
  return undefined
}

async function bestOnCpu(): Promise<string> {
  if (packageFolder('onnxruntime-node')) return 'onnx-cpu'
  return (await probeEngine('tensorflow')).available ? 'tensorflow' : 'wasm'
}
