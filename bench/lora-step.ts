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
  name: keyof typeof CASES
  model: string
  steps: number
  threads: number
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

const CASES = {
  chat: '8 conversations, with the loss on the replies. Reins reads the system message that they share once.',
  dense: '4 x 128 tokens that share nothing, with the loss on all of them. Both do the same arithmetic.',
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

const threads = Number(process.env.REINS_THREADS) || availableParallelism()

async function measure(name: Task['name']): Promise<{ name: string; ours: number; peer: number; ratio: number }[]> {
  const folder = mkdtempSync(join(tmpdir(), 'reins-bench-'))
  const steps = WARM_UP + Number(flags.steps)
  const task: Task = { name, model: flags.model, steps, threads, rank: 16, alpha: 32, learningRate: 2e-4, folder }
  const [ours, peer] = await runBoth(task).finally(() => rmSync(folder, { recursive: true }))

  const gap = Math.max(...ours.losses.map((loss, step) => Math.abs(loss / peer.losses[step] - 1)))
  if (!(gap < 1e-4)) throw new Error(`The two did not do the same work. Losses: ${ours.losses} against ${peer.losses}.`)
  console.error(`${name}: ${CASES[name]} The losses agree within ${gap.toExponential(1)}.`)

  const compare = (what: string, of: (result: Result) => number) => ({
    name: `lora-step/${name}/${what}`,
    ours: of(ours),
    peer: of(peer),
    ratio: of(peer) / of(ours),
  })
  return [
    compare('seconds', ({ seconds }) => median(seconds.slice(WARM_UP))),
    compare('peak-gb', ({ peakBytes }) => peakBytes / 1e9),
  ]
}

console.error(
  `${flags.model}, rank 16, fp32: the median of ${flags.steps} steps on ${threads} threads of ${cpus()[0].model}`,
)
const results = [...(await measure('chat')), ...(await measure('dense'))]
const rows = results.map(({ name, ours, peer, ratio }) => [
  name,
  ...[ours, peer, ratio].map((value) => value.toFixed(2)),
])
console.log(flags.json ? JSON.stringify(results) : table([['', 'Reins', 'PyTorch + PEFT', 'peer / Reins'], ...rows]))
