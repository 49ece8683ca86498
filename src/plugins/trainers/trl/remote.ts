/** A model in training in TRL's processes. What it learns passes through this one, a tensor at a time, for checkpoints. */
import { join } from 'node:path'
import { prefixed, type Weights } from '../../../core/base/arrays.ts'
import { resolvePath } from '../../../core/base/paths.ts'
import { seedFrom } from '../../../core/base/random.ts'
import { sum } from '../../../core/base/statistics.ts'
import type { ChatRequest, Checkpoint, Job, LoopExtras, Policy, Progress } from '../../../core/contracts/index.ts'
import { lazySafetensors, writeSafetensors } from '../../../core/formats/safetensors.ts'
import { localPolicy } from '../../../core/models/local-policy.ts'
import type { Sequence } from '../../../core/models/text/tokenizer.ts'
import { type Adapter, isLoraWeight, isReplacement, loraScaleOf } from '../../../core/models/weights/adapter.ts'
import type { AdapterInfo } from '../../../core/models/weights/load.ts'
import type { Network } from '../../../core/models/weights/network.ts'
import { byExample, Encoder, type Example, type RowEncoding } from '../../../core/train/examples.ts'
import { type Setup, startingAdapter } from '../../../core/train/language-learner.ts'
import type { Kept, LogProbs, Metrics, Trainee } from '../../../core/train/learner.ts'
import type { Player } from '../../../core/train/rollouts.ts'
import { learningRateAt } from '../../../core/train/schedule.ts'
import type { LoopOptions } from '../../../core/train/trainers.ts'
import { remoteBatch } from './batches.ts'
import { Channel } from './channel.ts'
import { startLaunch } from './launch.ts'
import type { GenerationOptions, LaunchOptions } from './options.ts'
import { adapterIn, fetchModel, networkOf, type Outline } from './outline.ts'

export type RemoteJob = Job<LoopOptions & LaunchOptions & GenerationOptions> & LoopExtras

export interface RemoteSetup {
  trainer: 'sft' | 'dpo' | 'grpo' | 'reward-model' | 'sloped'
  /** Fields of the TRL trainer's config. */
  config?: Record<string, unknown>
  /** Those of TRL's metrics to report, by their names in Reins. */
  metrics: Record<string, string>
  /** Added to each checkpoint's `info`. */
  info?: object
  /** What it adds to `metrics` is reported in place of TRL's. */
  rowsOf(batch: Example[], remote: Remote, metrics: Metrics): RemoteRow[] | Promise<RemoteRow[]>
  /** For a trainer that validates on stored rows. */
  evaluate?(examples: Example[], remote: Remote): ReturnType<Trainee['evaluate']>
}

/** `weight` is the row's share of its batch's loss. */
export type RemoteRow = { sides: Side[]; weight: number }

/** Tokens, and where each reply among them starts and ends. */
export type Side = { tokens: number[]; replies: [number, number][] }

type Read = { logProbs: number[]; entropy?: number[]; values?: number[] }
type Ready = { version: string; processes: number; device: string; precision: string; sharing: string | null }

/** Weights cross as files in the launch's folder. */
const [GIVEN, SAVED] = ['given.safetensors', 'saved.safetensors']
const OPTIMISER = 'optimiser.'

export function sideOf({ tokens, start }: Sequence): Side {
  return { tokens, replies: [[start, tokens.length]] }
}

/** Starts TRL for `train`, and sees to it that no process outlasts that. */
export async function* onTrl(
  job: RemoteJob,
  setup: RemoteSetup & Setup,
  train: (remote: Remote) => AsyncIterable<Progress>,
): AsyncIterable<Progress> {
  const { accelerate, processes, precision, weightDecay, maxGradNorm, recompute } = job.options
  const { base, revision } = job.model
  const loaded = await fetchModel(job.model, job.onActivity)
  job.onActivity?.({ text: `Loading ${job.model.name} on the trl backend` })
  const tokenizer = loaded.with(setup.trainer === 'reward-model' ? {} : job.model.options)
  const request = { file: accelerate && resolvePath(accelerate), processes, precision }
  const launch = await startLaunch(request, job.note)
  const channel = new Channel(launch)
  job.starting?.addEventListener('abort', () => launch.kill())
  try {
    job.starting?.throwIfAborted()
    const common = { weight_decay: weightDecay, max_grad_norm: maxGradNorm, gradient_checkpointing: recompute }
    const config = { ...common, ...setup.config }
    const { trainer, allWeights = false } = setup
    const outline = await channel.ask<Outline>({ do: 'open', trainer, base, revision, precision, allWeights, config })
    const remote = new Remote(job, setup, channel, launch.folder, networkOf(job.model, outline, tokenizer))
    await remote.adapt()
    yield* train(remote)
  } finally {
    await channel.close()
  }
}

export class Remote implements Trainee, Player {
  /** What the run trains, as it starts. It is empty if that is every weight. */
  private readonly start: Adapter
  /** What an earlier run learned that goes into the base itself. */
  private readonly merged: Adapter
  private ready?: Ready
  private hasStepped = false

  constructor(
    private readonly job: RemoteJob,
    private readonly setup: RemoteSetup & Setup,
    private readonly channel: Channel,
    private readonly folder: string,
    readonly network: Network,
  ) {
    const { adapterPath } = job.model
    const { weights, lora }: Adapter = adapterPath ? adapterIn(adapterPath, network) : { weights: {} }
    const isMerged = (name: string) => isReplacement(name) || (Boolean(setup.allWeights) && isLoraWeight(name))
    this.merged = { weights: only(weights, isMerged), lora }
    const adapter = { weights: only(weights, isLoraWeight), lora }
    this.start = setup.allWeights ? { weights: {} } : startingAdapter(job, setup, { network, adapter })
  }

  async adapt(): Promise<void> {
    const { resumed, note } = this.job
    const learned = only(resumed?.weights ?? {}, (name) => this.setup.allWeights || !isReplacement(name))
    writeSafetensors(join(this.folder, GIVEN), {
      ...prefixed('merged.', this.merged.weights),
      ...prefixed('start.', this.start.weights),
      ...prefixed('resumed.', { ...learned, ...resumed?.arrays }),
    })
    const order = { do: 'adapt', ...this.start.lora, dropout: this.setup.dropout ?? 0, scale: loraScaleOf(this.merged) }
    this.ready = await this.channel.ask<Ready>(order)
    const { version, processes, device, precision, sharing } = this.ready
    const team = processes === 1 ? '1 process' : `${processes} processes`
    note(`Training with TRL ${version}: ${team} on ${device}, in ${precision}${sharing ? `, with ${sharing}` : ''}.`)
  }

  encoding(replies: 1 | 2): RowEncoding {
    return Encoder.of(this.job, this.network, replies).forRows(this.setup.head === 'reward')
  }

  policy(): Policy {
    const size = this.job.options.samplingBatch * (this.ready?.processes ?? 1)
    const open = () => remoteBatch((order) => this.channel.ask(order))
    const batches = () => ({ open, fitting: () => size, refill: size / 4 })
    const { reply, ...policy } = localPolicy(this.job.model.name, { ...this.network, batches }) as Required<Policy>
    // TRL's losses read each token among the whole vocabulary.
    return { ...policy, reply: ({ allowedPrefixes, ...request }: ChatRequest) => reply(request) }
  }

  async step(batch: Example[], step: number, total: number): Promise<Metrics> {
    const { options, seed } = this.job
    const learningRate = learningRateAt(step, total, options)
    if (batch.length === 0) return { grad_norm: 0, learning_rate: learningRate }
    const own: Metrics = {}
    const rows = await this.setup.rowsOf(batch, this, own)
    const order = { do: 'step', rows, learningRate, most: options.microBatch, seed: seedFrom(seed, 'dropout', step) }
    const logged = await this.channel.ask<Record<string, number>>(order)
    this.hasStepped = true
    const names = Object.entries({ loss: 'loss', ...this.setup.metrics, grad_norm: 'grad_norm' })
    const kept = names.flatMap(([name, inTrl]) => (inTrl in logged ? [[name, logged[inTrl]]] : []))
    return { ...own, ...Object.fromEntries(kept), ...own, learning_rate: learningRate }
  }

  async evaluate(examples: Example[]): ReturnType<Trainee['evaluate']> {
    if (!this.setup.evaluate) throw new Error(`TRL's ${this.setup.trainer} does not validate on stored rows.`)
    return this.setup.evaluate(examples, this)
  }

  referenceOf(examples: Example[]): Promise<number[][]> {
    return this.readExamples(examples, 'logProbs', true)
  }

  logProbsOf(examples: Example[]): Promise<number[][]> {
    return this.readExamples(examples, 'logProbs')
  }

  valuesOf(examples: Example[]): Promise<number[][]> {
    return this.readExamples(examples, 'values')
  }

  /** In 16 bits, the sampler's own numbers differ a little. */
  async reread(examples: Example[]): Promise<number[][]> {
    return this.ready?.precision === 'fp32' ? [] : this.logProbsOf(examples)
  }

  async readReplies(examples: Example[]): Promise<LogProbs[]> {
    const [now, before] = [await this.logProbsOf(examples), await this.referenceOf(examples)]
    return now.map((tokens, at) => ({ logProb: sum(tokens), reference: sum(before[at]) }))
  }

  /** What the model makes of each reply token, now or as it was when the run started. */
  read(sequences: Sequence[], byReference = false): Promise<Read[]> {
    return this.forEach(sequences, { do: 'read', byReference })
  }

  /** What a reward model makes of each whole sequence. */
  scores(sequences: Sequence[]): Promise<number[]> {
    return this.forEach(sequences, { do: 'score' })
  }

  /** Like a native run's, but with no cache of the reference. It can be read until the next is asked for. */
  async checkpoint({ state }: Kept): Promise<Checkpoint> {
    const { model, resumed } = this.job
    if (resumed && !this.hasStepped) return { ...resumed, state }
    await this.channel.ask({ do: 'save' })
    const saved = lazySafetensors(join(this.folder, SAVED))
    const isMoment = (name: string) => name.startsWith(OPTIMISER)
    const weights = { ...(!this.setup.allWeights && this.merged.weights), ...only(saved, (name) => !isMoment(name)) }
    const kind = this.setup.head === 'reward' ? 'reward-model' : 'language-model'
    const info: AdapterInfo = {
      kind,
      base: model.base,
      revision: model.revision ?? null,
      lora: this.start.lora ?? null,
    }
    return { weights, arrays: only(saved, isMoment), info: { ...this.setup.info, ...info }, state }
  }

  private async readExamples(examples: Example[], what: keyof Read, byReference = false): Promise<number[][]> {
    const turns = examples.flatMap(({ sequences }) => sequences)
    const values = (await this.read(turns, byReference)).map((each) => each[what] ?? [])
    return byExample(values, examples)
  }

  private forEach<Value>(sequences: Sequence[], order: { do: string; byReference?: boolean }): Promise<Value[]> {
    if (sequences.length === 0) return Promise.resolve([])
    const rows = sequences.map((sequence) => ({ sides: [sideOf(sequence)] }))
    return this.channel.ask({ ...order, rows, most: this.job.options.microBatch })
  }
}

function only(weights: Weights, isWanted: (name: string) => boolean | undefined): Weights {
  return Object.fromEntries(Object.entries(weights).filter(([name]) => isWanted(name)))
}
