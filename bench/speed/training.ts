/** `reins train` beside TRL's trainers. Batches, adapter and step size are Reins's defaults, at a constant rate. */

import { packagePath } from '../../src/core/base/package.ts'
import { mean } from '../../src/core/base/statistics.ts'
import type { ScoredEpisode } from '../../src/core/contracts/index.ts'
import type { Precision } from '../../src/core/contracts/models.ts'
import { loadNetwork } from '../../src/core/models/weights/network.ts'
import { batches } from '../../src/core/train/schedule.ts'
import { type Bench, type Entry, insist, type Run, type Settings, scaled } from './case.ts'
import { LORA, modelFolder, startingAdapter } from './model.ts'
import { linesOf, peerScript, train, writeRows } from './sides.ts'
import { chatPrompts, comparisons } from './text.ts'

const LEARNER = { ...LORA, learningRate: 2e-4, schedule: 'constant', warmup: 0, weightDecay: 0, maxGradNorm: 1 }

/** `microBatch` splits a step's rows over several passes, which leaves the update as it is and saves padding. */
const TRL: Record<string, Settings> = {
  sft: { microBatch: 1, paddingFree: false },
  dpo: { microBatch: 1, precompute: true },
  grpo: { microBatch: 4, cache: 'dynamic' },
}

interface Job {
  trainer: 'sft' | 'dpo' | 'grpo'
  rows: object[]
  /** Rows in each step. */
  size: number
  steps: number
  options: Settings
  flags?: string[]
  precision?: Precision
}

export async function sidesOf(
  bench: Bench,
  { trainer, rows, size, steps, options, flags = [], precision = 'fp32' }: Job,
) {
  const [model, data] = [await modelFolder(bench.model), writeRows(bench, rows)]
  const batchAt = batches([...rows.keys()], size, bench.seed)
  /** The rows of each step, as Reins shuffles them. */
  const order = Array.from({ length: steps }, (_, step) => batchAt(step + 1))
  const task = { trainer, model, data, order, ...LEARNER, ...options }
  const line = [trainer, '--model', model, '--data', data, '--steps', String(steps), '--precision', precision, ...flags]
  return {
    task,
    against: bench.peer.bf16 ? 'TRL, bf16' : 'TRL, fp32',
    ours: () => train(bench, line, { ...LEARNER, ...options }),
    peer: async <Outcome>() =>
      peerScript<Outcome>(bench, 'trl_job.py', { ...task, adapter: await startingAdapter(bench) }, TRL[trainer]),
  }
}

type Losses = { losses: number[] }

function sameLosses({ losses }: Losses, { losses: theirs }: Losses, tolerance: number): string {
  const gap = Math.max(...losses.map((loss, step) => Math.abs(loss - theirs[step])))
  insist(losses.length === theirs.length && gap < tolerance, `the losses were ${losses} and the peer's ${theirs}.`)
  return `The losses of all ${losses.length} steps agree within ${gap.toExponential(1)}.`
}

async function onLosses(bench: Bench, job: Job) {
  const { against, ours, peer } = await sidesOf(bench, job)
  // Rounding errors grow from step to step, and are far larger in TF32 and bf16, where TRL's DPO strays by 0.18.
  const tolerance = bench.peer.bf16 ? 0.25 : bench.peer.tf32 ? 0.02 : 1e-3
  return {
    against,
    async ours(): Promise<Run & Losses> {
      const run = await ours()
      return { ...run, losses: run.metrics.map(({ loss }) => loss) }
    },
    peer: peer<Losses>,
    check: (ours: Losses, theirs: Losses) => sameLosses(ours, theirs, tolerance),
  }
}

export function sftJob(steps: number): Job {
  const batchSize = 8
  const rows = comparisons(batchSize * steps).map(({ prompt, chosen }) => ({ prompt, completion: chosen }))
  return { trainer: 'sft', rows, size: batchSize, steps, options: { batchSize, maxLength: 768 } }
}

export const sftSteps = (bench: Bench) => scaled(bench, 6, 2)

export const sft: Entry<Losses> = async (bench) => {
  const job = sftJob(sftSteps(bench))
  return {
    ...(await onLosses(bench, job)),
    job: `one epoch of ${job.rows.length} rows, ${job.size} a step`,
    step: { name: 'update', warm: 1 },
  }
}

/** Both sides are Reins. Rounding the weights is done once, and is not timed. */
export function sftInInt8(model?: string, usualSteps = 6): Entry<Losses> {
  return async (given) => {
    const bench = { ...given, model: model ?? given.model }
    const job = sftJob(scaled(bench, usualSteps, 2))
    await loadNetwork({ base: await modelFolder(bench.model), precision: 'int8' })
    const [compact, exact] = [await onLosses(bench, { ...job, precision: 'int8' }), await onLosses(bench, job)]
    return {
      job: `one epoch of ${job.rows.length} rows, ${job.size} a step`,
      against: 'Reins, fp32',
      step: { name: 'update', warm: 1 },
      ours: compact.ours,
      peer: exact.ours,
      check: (ours, peer) => sameLosses(ours, peer, 0.03),
    }
  }
}

export const dpo: Entry<Losses> = async (bench) => {
  // TRL's default is three epochs, and a trial takes two.
  const [batchSize, epochs, perEpoch] = [4, bench.scale < 1 ? 2 : 3, scaled(bench, 3, 1)]
  const rows = comparisons(batchSize * perEpoch)
  const options = { batchSize, maxLength: 768, beta: 0.1 }
  return {
    ...(await onLosses(bench, { trainer: 'dpo', rows, size: batchSize, steps: epochs * perEpoch, options })),
    job: `${epochs} epochs of ${rows.length} pairs, ${batchSize} a step`,
    // Reins reads the reference during the first epoch, and TRL before it.
    step: { name: 'update', warm: perEpoch },
  }
}

/** Each has an entry for each step. Reins logs only some of a step's prompts. */
type Rounds = { prompts: string[][]; lengths: number[]; flatGroups: number[] }

export const grpo: Entry<Rounds> = async (bench) => {
  const options = { prompts: 4, samples: 4, maxTokens: 80, temperature: 1, beta: 0.04 }
  const steps = scaled(bench, 3, 2)
  const { against, ours, peer } = await sidesOf(bench, {
    trainer: 'grpo',
    rows: chatPrompts(options.prompts * steps).map((prompt) => ({ prompt })),
    size: options.prompts,
    steps,
    options,
    flags: [
      ...['--env', 'chat', '--reward', 'vowels', '--config', packagePath('bench', 'speed', 'vowels.config.ts')],
      // TRL's side plays no held-out episodes either.
      ...['--split', 'all', '--set', 'validations=0', '--set', 'audit=never'],
    ],
  })
  return {
    job: `${steps} rounds of ${options.prompts} prompts, ${options.samples} samples each of up to ${options.maxTokens} tokens, with a KL term`,
    against,
    step: { name: 'round', warm: 1 },
    async ours() {
      const run = await ours()
      const samples = linesOf<ScoredEpisode & { step: number }>(run.folder.samples)
      return {
        ...run,
        prompts: run.marks.map(({ step }) =>
          samples.filter((sample) => sample.step === step).map(({ episode }) => String(episode.task.prompt)),
        ),
        lengths: run.metrics.map((metrics) => metrics['completions/mean_length']),
        flatGroups: run.metrics.map((metrics) => metrics.frac_reward_zero_std),
      }
    },
    peer: peer<Rounds>,
    check(ours, peer) {
      const isSameRound = (prompts: string[], step: number) =>
        peer.prompts[step]?.length === options.prompts * options.samples &&
        prompts.length > 0 &&
        prompts.every((prompt) => peer.prompts[step].includes(prompt))
      insist(ours.prompts.length === steps && ours.prompts.every(isSameRound), 'the two sampled other prompts.')
      insist(Math.max(...ours.flatGroups, ...peer.flatGroups) <= 0.25, 'the rewards did not vary inside groups.')
      const [length, theirs] = [mean(ours.lengths), mean(peer.lengths)]
      const lengths = `averaged ${length.toFixed(1)} tokens, and the peer's ${theirs.toFixed(1)}.`
      insist(Math.abs(Math.log(length / theirs)) < 0.25, `replies ${lengths}`)
      return `The prompts are the same. Replies ${lengths}`
    },
  }
}
