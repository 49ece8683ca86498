/** A model in training in TRL's processes. Its weights never enter this one; its adapter does, for checkpoints. */
import { join } from 'node:path'
import { mapValues, prefixed, type Weights } from '../../../core/base/arrays.ts'
import { UserError } from '../../../core/base/errors.ts'
import { resolvePath } from '../../../core/base/paths.ts'
import { seedFrom } from '../../../core/base/random.ts'
import type { Checkpoint, Job, Policy, Progress } from '../../../core/contracts/index.ts'
import { readSafetensors, writeSafetensors } from '../../../core/formats/safetensors.ts'
import { openRepository } from '../../../core/hub/repository.ts'
import type { Architecture } from '../../../core/models/architectures/architecture.ts'
import type { Sequence, Tokenizer } from '../../../core/models/text/tokenizer.ts'
import { type Adapter, isLoraWeight } from '../../../core/models/weights/adapter.ts'
import { type AdapterInfo, adapterOf } from '../../../core/models/weights/load.ts'
import { loadTokenizer, type Network, readJsonObject } from '../../../core/models/weights/network.ts'
import { isAdapter, readAdapter } from '../../../core/models/weights/peft.ts'
import { readCheckpoint } from '../../../core/store/runs/checkpoints.ts'
import { byExample, Encoder, type Example, type RowEncoding } from '../../../core/train/examples.ts'
import { startingAdapter } from '../../../core/train/language-learner.ts'
import type { Kept, Metrics, Trainee } from '../../../core/train/learner.ts'
import type { Player, Trajectory } from '../../../core/train/rollouts.ts'
import { learningRateAt } from '../../../core/train/schedule.ts'
import type { LoopOptions } from '../../../core/train/trainers.ts'
import { Channel } from './channel.ts'
import { startLaunch } from './launch.ts'
import type { GenerationOptions, LaunchOptions } from './options.ts'
import { remotePolicy } from './sampling.ts'

export type RemoteJob = Job<LoopOptions & LaunchOptions & GenerationOptions>

export interface RemoteSetup {
  trainer: 'sft' | 'dpo' | 'grpo' | 'reward-model'
  /** Fields of the TRL trainer's config. */
  config?: Record<string, unknown>
  /** Those of TRL's metrics to report, by their names in Reins. */
  metrics: Record<string, string>
  dropout?: number
  /** Added to each checkpoint's `info`. */
  info?: object
  rowsOf(batch: Example[]): RemoteRow[]
  /** For a trainer that validates on stored rows. */
  evaluate?(examples: Example[], remote: Remote): ReturnType<Trainee['evaluate']>
}

/** `weight` is the row's share of its batch's loss. */
export type RemoteRow = { sides: Side[]; weight: number }

/** Tokens, and where each reply among them starts and ends. */
export type Side = { tokens: number[]; replies: [number, number][] }

type Outline = { layers: Record<string, number[]>; width: number; maxTokens: number; parameters: number }
type Ready = { version: string; processes: number; device: string; precision: string; sharing: string | null }

/** An adapter crosses as a file in the launch's folder. */
const TENSORS = 'tensors.safetensors'
const OPTIMISER = 'optimiser.'

export function sideOf({ tokens, start }: Sequence): Side {
  return { tokens, replies: [[start, tokens.length]] }
}

/** Starts TRL for `train`, and sees to it that no process outlasts that. */
export async function* onTrl(
  job: RemoteJob,
  setup: RemoteSetup,
  train: (remote: Remote) => AsyncIterable<Progress>,
): AsyncIterable<Progress> {
  const { accelerate, processes, precision, weightDecay, maxGradNorm, recompute } = job.options
  const { base, revision } = job.model
  const repository = await openRepository(base, { revision })
  const loaded = await loadTokenizer(repository, readJsonObject(await repository.file('config.json')))
  const tokenizer = loaded.with(setup.trainer === 'reward-model' ? {} : job.model.options)
  const request = { file: accelerate && resolvePath(accelerate), processes, precision }
  const launch = await startLaunch(request, job.note)
  const channel = new Channel(launch)
  job.starting?.addEventListener('abort', () => launch.kill())
  try {
    job.starting?.throwIfAborted()
    const common = { weight_decay: weightDecay, max_grad_norm: maxGradNorm, gradient_checkpointing: recompute }
    const config = { ...common, ...setup.config }
    const outline = await channel.ask<Outline>({ do: 'open', trainer: setup.trainer, base, revision, config })
    const remote = new Remote(job, setup, channel, join(launch.folder, TENSORS), outline, tokenizer)
    await remote.adapt()
    yield* train(remote)
  } finally {
    await channel.close()
  }
}

export class Remote implements Trainee, Player {
  /** Has the tokenizer and the shapes of the layers, but no weights. */
  readonly network: Network
  private readonly start: Adapter
  private readonly info: AdapterInfo & { parameters: number }

  constructor(
    private readonly job: RemoteJob,
    private readonly setup: RemoteSetup,
    readonly channel: Channel,
    private readonly file: string,
    { layers, width, maxTokens, parameters }: Outline,
    tokenizer: Tokenizer,
  ) {
    const { base, revision, adapterPath } = job.model
    const shapes = Object.fromEntries(Object.entries(layers).map(([name, shape]) => [`${name}.weight`, shape]))
    const network = {
      name: base,
      tokenizer,
      precision: 'fp32' as const,
      architecture: { linears: Object.keys(layers), width, maxTokens } as Architecture,
      weights: mapValues(shapes, (shape) => ({ shape, data: new Float32Array() })),
    }
    const scores = setup.trainer === 'reward-model'
    const adapter = adapterPath === undefined ? undefined : adapterIn(adapterPath, network, job.model.name)
    this.network = network
    this.start = startingAdapter(job, { head: scores ? 'reward' : undefined }, { network, adapter })
    const kind = scores ? 'reward-model' : 'language-model'
    this.info = { ...setup.info, kind, base, revision: revision ?? null, lora: this.start.lora ?? null, parameters }
  }

  async adapt(): Promise<void> {
    const { resumed, note } = this.job
    writeSafetensors(this.file, { ...prefixed('start.', this.start.weights), ...resumed?.weights, ...resumed?.arrays })
    const order = { do: 'adapt', ...this.start.lora, dropout: this.setup.dropout ?? 0 }
    const { version, processes, device, precision, sharing } = await this.channel.ask<Ready>(order)
    const team = processes === 1 ? '1 process' : `${processes} processes`
    note(`Training with TRL ${version}: ${team} on ${device}, in ${precision}${sharing ? `, with ${sharing}` : ''}.`)
  }

  encoding(replies: 1 | 2): RowEncoding {
    return Encoder.of(this.job, this.network, replies).forRows(this.setup.trainer === 'reward-model')
  }

  policy(): Policy {
    return remotePolicy(this.job, this)
  }

  async step(batch: Example[], step: number, total: number): Promise<Metrics> {
    const { options, seed } = this.job
    const rows = this.setup.rowsOf(batch)
    const learningRate = learningRateAt(step, total, options)
    if (rows.length === 0) return { grad_norm: 0, learning_rate: learningRate }
    const order = { do: 'step', rows, learningRate, most: options.microBatch, seed: seedFrom(seed, 'dropout', step) }
    const logged = await this.channel.ask<Record<string, number>>(order)
    const names = Object.entries({ loss: 'loss', ...this.setup.metrics, grad_norm: 'grad_norm' })
    const kept = names.flatMap(([name, inTrl]) => (inTrl in logged ? [[name, logged[inTrl]]] : []))
    return { ...Object.fromEntries(kept), learning_rate: learningRate }
  }

  async evaluate(examples: Example[]): ReturnType<Trainee['evaluate']> {
    if (!this.setup.evaluate) throw new Error(`TRL's ${this.setup.trainer} does not validate on stored rows.`)
    return this.setup.evaluate(examples, this)
  }

  async referenceOf(trajectories: Trajectory[]): Promise<number[][]> {
    const turns = trajectories.flatMap(({ sequences }) => sequences)
    return byExample(await this.logProbs(turns, true), trajectories)
  }

  /** The log-probability of each reply token, now or under the model that the run started from. */
  logProbs(sequences: Sequence[], byReference = false): Promise<number[][]> {
    return this.forEach(sequences, { do: 'read', byReference })
  }

  /** What a reward model makes of each whole sequence. */
  scores(sequences: Sequence[]): Promise<number[]> {
    return this.forEach(sequences, { do: 'score' })
  }

  /** Like a native run's. TRL reads the reference itself, so it has no cache of that. */
  async checkpoint({ state }: Kept): Promise<Checkpoint> {
    await this.channel.ask({ do: 'save' })
    const read = (wanted: boolean): Weights =>
      readSafetensors(this.file, (name) => name.startsWith(OPTIMISER) === wanted)
    return { weights: read(false), arrays: read(true), info: this.info, state }
  }

  private forEach<Value>(sequences: Sequence[], order: { do: string; byReference?: boolean }): Promise<Value[]> {
    const rows = sequences.map((sequence) => ({ sides: [sideOf(sequence)] }))
    return this.channel.ask({ ...order, rows, most: this.job.options.microBatch })
  }
}

function adapterIn(folder: string, network: Network, name: string): Adapter {
  const adapter = isAdapter(folder) ? readAdapter(folder, network) : adapterOf(readCheckpoint(folder))
  if (Object.keys(adapter.weights).every((each) => isLoraWeight(each) || each.startsWith('value_head.'))) return adapter
  throw new UserError(
    `${name} changed its model's own weights, and TRL is handed only adapters. Train on the folder from: reins runs export ${name} --merged --out DIR`,
  )
}
