/**
 * Times a whole LoRA step (forward, backward, clip, AdamW) in Reins and in PyTorch + PEFT: from the same adapter, on the
 * same tokens, in fp32 and with as many threads. Each runs in a process of its own. They take turns, a step at a time,
 * so that a machine whose speed drifts slows both alike.
 *
 *   npm run bench -- [--json] [--steps 12] [--model ID]
 */
import { spawn } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { availableParallelism, cpus, tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import { packagePath } from '../src/core/package.ts'
import { table } from '../src/ui/drawing/table.ts'
import { PYTHON } from '../test/peers/python.ts'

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

/** Each side answers a line on its stdin with one of these. */
export interface Step {
  loss: number
  seconds: number
  peakBytes: number
}

const CASES = {
  chat: '8 conversations, with the loss on the replies. Reins reads the system message that they share once.',
  dense: '4 x 128 tokens that share nothing, with the loss on all of them. Both do the same arithmetic.',
}

/** These steps compile graphs and grow allocators, so they are not timed. */
const WARM_UP = 2
/** Long enough for the other side's threads to stop spinning. */
const PAUSE_MS = 300

const { values: flags } = parseArgs({
  options: {
    json: { type: 'boolean' },
    steps: { type: 'string', default: '12' },
    model: { type: 'string', default: 'HuggingFaceTB/SmolLM2-135M-Instruct' },
  },
})
if (!/^[1-9]\d*$/.test(flags.steps)) throw new Error('--steps takes a whole number above 0.')
const threads = Number(process.env.REINS_THREADS) || availableParallelism()

function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
}

function start(command: string, args: string[]): { step(): Promise<Step>; end(): void } {
  const env = { ...process.env, HF_HUB_DISABLE_TELEMETRY: '1', HF_HUB_DISABLE_PROGRESS_BARS: '1' }
  const child = spawn(command, args, { env, stdio: ['pipe', 'pipe', 'inherit'] })
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  return {
    async step() {
      await sleep(PAUSE_MS)
      child.stdin.write('\n')
      const { value, done } = await lines.next()
      if (done) throw new Error(`${command} ended early.`)
      return JSON.parse(value)
    },
    end: () => child.stdin.end(),
  }
}

async function takeTurns(task: Task): Promise<[ours: Step, peer: Step][]> {
  const ours = start(process.execPath, [
    ...process.execArgv,
    packagePath('bench', 'lora-step.reins.ts'),
    JSON.stringify(task),
  ])
  const peer = start(PYTHON, [packagePath('bench', 'peers', 'lora_step.py'), JSON.stringify(task)])
  const steps: [Step, Step][] = []
  try {
    while (steps.length < task.steps) steps.push([await ours.step(), await peer.step()])
    return steps
  } finally {
    ours.end()
    peer.end()
  }
}

async function measure(name: Task['name']): Promise<{ name: string; ours: number; peer: number; ratio: number }[]> {
  const folder = mkdtempSync(join(tmpdir(), 'reins-bench-'))
  const task: Task = {
    name,
    model: flags.model,
    steps: WARM_UP + Number(flags.steps),
    threads,
    rank: 16,
    alpha: 32,
    learningRate: 2e-4,
    folder,
  }
  const steps = await takeTurns(task).finally(() => rmSync(folder, { recursive: true }))

  const gap = Math.max(...steps.map(([ours, peer]) => Math.abs(ours.loss / peer.loss - 1)))
  if (!(gap < 1e-4)) throw new Error(`The two did not do the same work: their losses differ by ${gap} (relative).`)
  console.error(`${name}: ${CASES[name]} The losses agree within ${gap.toExponential(1)}.`)

  const compare = (what: string, pairs: number[][]) => ({
    name: `lora-step/${name}/${what}`,
    ours: median(pairs.map(([ours]) => ours)),
    peer: median(pairs.map(([, peer]) => peer)),
    ratio: median(pairs.map(([ours, peer]) => peer / ours)),
  })
  return [
    compare(
      'seconds',
      steps.slice(WARM_UP).map((both) => both.map(({ seconds }) => seconds)),
    ),
    compare(
      'peak-gb',
      steps.slice(-1).map((both) => both.map(({ peakBytes }) => peakBytes / 1e9)),
    ),
  ]
}

console.error(
  `${flags.model}, rank 16, fp32: medians of ${flags.steps} steps on ${threads} threads of ${cpus()[0].model}`,
)
const results = [...(await measure('chat')), ...(await measure('dense'))]
const rows = results.map(({ name, ours, peer, ratio }) => [
  name,
  ...[ours, peer, ratio].map((value) => value.toFixed(2)),
])
console.log(flags.json ? JSON.stringify(results) : table([['', 'Reins', 'PyTorch + PEFT', 'peer / Reins'], ...rows]))
