/**
 * Times Reins beside TRL, transformers, llama.cpp and stable-baselines3. Each side does the whole job in a process of its own,
 * in turn, and the two are checked to have computed the same thing.
 *
 *   case          job                                        checked to be the same                 target ratio
 *   sft           one epoch of 48 rows, 8 a step             every step's loss, within 0.001        2.3
 *   dpo           three epochs of 12 pairs, 4 a step         every step's loss, within 0.001        3
 *   grpo          3 rounds of 4 prompts x 4 samples          the prompts, and roughly the length    3.3
 *   sample        32 greedy replies, 8 at a time             every token                            2.5
 *   chat-1.7b     3 greedy replies in int8, one at a time    their starts, and roughly the length   1
 *   sample-1.7b   24 of them, 8 at a time                    the same                               1.5
 *   sft-int8      sft in int8, beside Reins in fp32          every step's loss, within 0.03         1.25
 *   sft-int8-1.7b half of that job, on the larger model      the same                               1.5
 *   ppo-cartpole  100,000 steps, hidden layers of 64         the updates, and a return over 475     8
 *   sac-pendulum  6,000 steps, hidden layers of 256          the updates, and a return over -600    3
 *
 * Training is LoRA of rank 16 on every linear layer, from the same adapter and on the same rows. The sides
 * cannot draw the same random numbers, so the checks of sampled cases are looser. Reins skips the reference model
 * while the policy still equals it, and refills a batch as replies end, which `generate` cannot.
 *
 * Each peer has the fastest settings that were tried. On a CPU, TRL takes one row, pair or group a pass, and
 * precomputes DPO's reference; larger passes and padding_free were slower.
 *
 * Peak memory is resident memory, summed over Reins's command and its worker, without a GPU's. Run this on an idle
 * machine: threads that wait for each other slow down several times over when they share their cores.
 */
import { mkdtempSync, rmSync } from 'node:fs'
import { availableParallelism, cpus, tmpdir } from 'node:os'
import { join } from 'node:path'
import { Command, InvalidArgumentError } from 'commander'
import { messageOf } from '../src/core/base/errors.ts'
import { engineFor } from '../src/core/compute/best.ts'
import { DEFAULT_ENGINE } from '../src/core/compute/engines.ts'
import { table } from '../src/ui/text/lines.ts'
import { type Bench, type Case, type Figure, race, type Settings } from './speed/case.ts'
import { ppoCartpole, ppoCartpolePlain, sacPendulum } from './speed/control.ts'
import { dpoInInt8, dpoLong, inBf16, matmulShare, scaling } from './speed/extras.ts'
import { besideLlamaCpp } from './speed/llama-cpp.ts'
import { LARGE_MODEL, randomModel } from './speed/model.ts'
import { sample } from './speed/sample.ts'
import { dpo, grpo, sft, sftInInt8 } from './speed/training.ts'

const MAIN: Record<string, Case> = {
  sft: race(sft),
  dpo: race(dpo),
  grpo: race(grpo),
  sample: race(sample),
  'chat-1.7b': race(besideLlamaCpp(1)),
  'sample-1.7b': race(besideLlamaCpp(8)),
  'sft-int8': race(sftInInt8()),
  'sft-int8-1.7b': race(sftInInt8(LARGE_MODEL, 3)),
  'ppo-cartpole': race(ppoCartpole()),
  'sac-pendulum': race(sacPendulum(256)),
}
const EXTRA: Record<string, Case> = {
  'sft-bf16': inBf16(sft),
  'dpo-bf16': inBf16(dpo),
  'grpo-bf16': inBf16(grpo),
  'ppo-cartpole-sbx': race(ppoCartpole({ library: 'sbx' })),
  'sac-pendulum-sbx': race(sacPendulum(256, { library: 'sbx' })),
  'ppo-cartpole-plain': race(ppoCartpolePlain),
  'sac-pendulum-64': race(sacPendulum(64)),
  'matmul-share': matmulShare,
  scaling,
  'dpo-long': dpoLong,
  'dpo-1.7b': dpoInInt8,
}
const CASES = { ...MAIN, ...EXTRA }

const ABOUT = `
Cases:  ${Object.keys(MAIN).join(', ')}
Extras: ${Object.keys(EXTRA).join(', ')} (when named, or as "extras")

In a race, ours and peer are the seconds of the whole job, with starting, loading and compiling, and ratio is
peer / ours: above 1, Reins is faster. "step" leaves out the first steps. REINS_THREADS sets both sides' threads,
and REINS_PEERS names the peers' virtual environment or its Python.`

function positive(text: string): number {
  if (Number(text) > 0) return Number(text)
  throw new InvalidArgumentError('Give a number above 0.')
}

function setting(text: string, earlier: Settings): Settings {
  const [, key, value] = /^(\w+)=(.+)$/.exec(text) ?? []
  if (!key) throw new InvalidArgumentError('Give it as key=value.')
  return { ...earlier, [key]: /^(true|false|[\d.]+)$/.test(value) ? JSON.parse(value) : value }
}

const program = new Command('npm run bench --')
  .argument('[case...]', 'what to measure (default: all but the extras)')
  .option('--json', 'print [{name, ours, peer, ratio}]')
  .option(
    '--repeats <n>',
    'take medians over this many runs of each side (default: 3, or those begun in 10 minutes)',
    positive,
  )
  .option('--scale <x>', 'multiply the length of each job: 0.3 is a quick trial', positive, 1)
  .option('--only <side>', 'run only "reins" or only "peer", with no check')
  .option('--unchecked', 'report a race even if the two sides disagree')
  .option('--engine <name>', "Reins's engine; with a GPU engine the language peers use CUDA", DEFAULT_ENGINE)
  .option('--model <model>', 'a Hugging Face id or a folder', 'HuggingFaceTB/SmolLM2-135M-Instruct')
  .option('--random', "use random weights in SmolLM2-135M's shape, and only the tokenizer of --model")
  .option('--seed <n>', 'for both sides', Number, 0)
  .option('--peer <key=value>', "change one of the peer's settings in bench/speed/ (repeatable)", setting, {})
  .addHelpText('after', ABOUT)
  .parse()
const flags = program.opts<Omit<Bench, 'threads' | 'folder'> & { json?: boolean; random?: boolean }>()
const named = program.args.flatMap((name) => (name === 'extras' ? Object.keys(EXTRA) : name))
const names = named.length > 0 ? named : Object.keys(MAIN)
const unknown = names.find((name) => !Object.hasOwn(CASES, name))
if (unknown)
  program.error(`There is no case "${unknown}". Choose from: ${Object.keys(CASES).join(', ')}.`, { exitCode: 2 })
if (flags.only && !['reins', 'peer'].includes(flags.only)) program.error('--only takes reins or peer.', { exitCode: 2 })

const bench: Bench = {
  ...flags,
  engine: await engineFor(flags.engine),
  threads: Number(process.env.REINS_THREADS) || availableParallelism(),
  folder: mkdtempSync(join(tmpdir(), 'reins-bench-')),
}
process.on('exit', () => rmSync(bench.folder, { recursive: true, force: true }))
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130))
if (flags.random) bench.model = randomModel(bench, 'smollm2-135m')
const weights = flags.random ? "Random weights in SmolLM2-135M's shape" : bench.model
console.error(`${weights} on ${bench.engine}, with ${bench.threads} threads of ${cpus()[0]?.model}`)

const figures: Figure[] = []
for (const name of names) {
  try {
    figures.push(...(await CASES[name](bench, name)))
  } catch (error) {
    console.error(`${name} failed: ${messageOf(error)}`)
    process.exitCode = 1
  }
}

const shown = (value?: number | null) => (value == null ? '' : String(Number(value.toPrecision(3))))
const rows = figures.flatMap(({ name, unit, against, step, memory, ...whole }) =>
  [[name, unit, whole] as const, ['', step?.unit ?? '', step] as const, ['', 'peak GB', memory] as const].flatMap(
    ([label, unit, pair]) =>
      pair ? [[label, unit, shown(pair.ours), shown(pair.peer), shown(pair.ratio), label && against]] : [],
  ),
)
console.log(flags.json ? JSON.stringify(figures) : table([['', '', 'Reins', 'peer', 'ratio', ''], ...rows]))
