/**
 * Times a whole LoRA step (forward, backward, clip, AdamW) in Reins and in PyTorch + PEFT, one after the other, each
 * in a process of its own, from the same adapter, on the same tokens, in fp32 and with as many threads.
 *
 *   npm run bench -- [--json] [--steps 8] [--model ID]
 */
import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { availableParallelism, cpus, tmpdir } from 'node:os'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { packagePath } from '../src/core/package.ts'
import { table } from '../src/ui/drawing/table.ts'
import { runPeer } from '../test/peers/python.ts'

export interface Task {
  model: string
  steps: number
  threads: number
  batchSize: number
  length: number
  rank: number
  alpha: number
  learningRate: number
  /** Where Reins leaves its tokens and its starting adapter for the peer. */
  folder: string
}

export interface Result {
  losses: number[]
  seconds: number[]
  peakBytes: number
}

/** These steps compile graphs and grow allocators, so they are not timed. */
const WARM_UP = 2

function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
}

async function runBoth(task: Task): Promise<Result[]> {
  const args = [...process.execArgv, packagePath('bench', 'lora-step.reins.ts'), JSON.stringify(task)]
  const ours = execFileSync(process.execPath, args, { encoding: 'utf8' })
  const peer = await runPeer('bench/peers/lora_step.py', JSON.stringify(task))
  return [JSON.parse(ours), JSON.parse(peer)]
}

const { values: flags } = parseArgs({
  options: {
    json: { type: 'boolean' },
    steps: { type: 'string', default: '8' },
    model: { type: 'string', default: 'HuggingFaceTB/SmolLM2-135M-Instruct' },
  },
})
if (!/^[1-9]\d*$/.test(flags.steps)) throw new Error('--steps takes a whole number above 0.')

const task: Task = {
  model: flags.model,
  steps: WARM_UP + Number(flags.steps),
  threads: Number(process.env.REINS_THREADS) || availableParallelism(),
  batchSize: 4,
  length: 128,
  rank: 16,
  alpha: 32,
  learningRate: 2e-4,
  folder: mkdtempSync(join(tmpdir(), 'reins-bench-')),
}
const [ours, peer] = await runBoth(task).finally(() => rmSync(task.folder, { recursive: true }))

const gap = Math.max(...ours.losses.map((loss, step) => Math.abs(loss / peer.losses[step] - 1)))
if (!(gap < 1e-4)) throw new Error(`The two did not do the same work. Losses: ${ours.losses} against ${peer.losses}.`)

const compare = (name: string, measure: (result: Result) => number) => ({
  name,
  ours: measure(ours),
  peer: measure(peer),
  ratio: measure(peer) / measure(ours),
})
const rows = [
  compare('LoRA step, median seconds', ({ seconds }) => median(seconds.slice(WARM_UP))),
  compare('LoRA step, peak GB', ({ peakBytes }) => peakBytes / 1e9),
]

if (flags.json) console.log(JSON.stringify(rows))
else {
  const cells = rows.map(({ name, ours, peer, ratio }) => [
    name,
    ...[ours, peer, ratio].map((value) => value.toFixed(2)),
  ])
  console.log(`${task.model}, rank ${task.rank}, ${task.batchSize} x ${task.length} tokens, fp32`)
  console.log(`${flags.steps} timed steps on ${task.threads} threads of ${cpus()[0]?.model}\n`)
  console.log(table([['', 'Reins', 'PyTorch + PEFT', 'peer / Reins'], ...cells]))
  console.log(`\nThe losses agree within ${gap.toExponential(1)} (relative) at every step.`)
}
