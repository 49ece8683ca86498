/** A language model in training. It reads examples as prefix trees, and keeps the model that it started from. */

import { type NdArray, scalar, sizeOf, type Weights, zeros } from '../base/arrays.ts'
import { Random, seedFrom } from '../base/random.ts'
import { sum } from '../base/statistics.ts'
import type { Tensors } from '../compute/engine/interface.ts'
import type { ArraysFor } from '../compute/jit.ts'
import type { Policy } from '../contracts/index.ts'
import { applyHead } from '../models/forward/heads.ts'
import { intoPacks } from '../models/forward/pack.ts'
import {
  compileMeasure,
  type ForwardInputs,
  forwardInputs,
  forwardPass,
  logProbsOf,
  type Measure,
} from '../models/forward/replies.ts'
import { mustRecompute, packLimit } from '../models/forward/tiles.ts'
import { inProcess } from '../models/language-model.ts'
import { localPolicy } from '../models/local-policy.ts'
import { type Adapter, isLoraWeight, merged, newAdapters, SCORE_HEAD, VALUE_HEAD } from '../models/weights/adapter.ts'
import { adapterOf, type LoadedModel } from '../models/weights/load.ts'
import type { Network } from '../models/weights/network.ts'
import { byExample, Encoder, type Example, type RowEncoding, repliesOf } from './examples.ts'
import { Learner, type LearnerJob, type LogProbs } from './learner.ts'
import { type ModelOutputs, type Objective, tokensIn } from './loss.ts'
import type { Player, Trajectory } from './rollouts.ts'

export interface Setup extends Objective {
  /** Train every weight, not an adapter. */
  allWeights?: boolean
  /** On the adapters' inputs. */
  dropout?: number
  /** That at which the examples were sampled. */
  temperature?: number
  /** A pack attends as far as its longest example needs, so packs waste least if like lengths go together. */
  sortsByLength?: boolean
}

/** Drawing a number for every input of every adapter would take a fifth of a step, so tokens pick among fresh masks. */
const DROPOUT_MASKS = 256

export class LanguageLearner extends Learner<ForwardInputs> implements Player {
  readonly network: Network
  /** The adapter that the model had when the run started. */
  private readonly reference?: Adapter
  private readonly valueHead: Measure

  constructor(
    job: LearnerJob,
    private readonly setup: Setup,
    start: LoadedModel,
  ) {
    const adapter = job.resumed ? adapterOf(job.resumed) : startingAdapter(job, setup, start)
    const trainable = Object.entries(adapter.weights).filter(
      ([name]) => setup.allWeights || name === headOf(setup) || isLoraWeight(name),
    )
    super(job, setup, { base: start.network, adapter, trainable: Object.fromEntries(trainable) })
    this.network = start.network
    this.reference = start.adapter
    this.valueHead = compileMeasure(this.network, (pass, weights) => applyHead(pass, weights[VALUE_HEAD]))
  }

  encoding(replies: 1 | 2): RowEncoding {
    return Encoder.of(this.job, this.network, replies).forRows(this.setup.head === 'reward')
  }

  /** Samples from the weights as they are at that moment. */
  policy(): Policy {
    return localPolicy(this.job.model.name, inProcess(this))
  }

  async referenceOf(trajectories: Trajectory[]): Promise<number[][]> {
    if (!this.hasMoved) return trajectories.map(({ logProbs }) => logProbs)
    return byExample(await this.readWith(this.reference, trajectories), trajectories)
  }

  /** In int8, the sampler rounds its activations differently. */
  async reread(trajectories: Trajectory[], isClipped: boolean): Promise<number[][]> {
    if (this.network.precision !== 'int8' || !isClipped) return []
    return byExample(await this.readWith(this.adapter, trajectories), trajectories)
  }

  async valuesOf(examples: Example[]): Promise<number[][]> {
    return byExample(await this.valueHead(sequencesOf(examples), this.adapter), examples)
  }

  async readReplies(examples: Example[]): Promise<LogProbs[]> {
    const now = byExample(await logProbsOf(this.network, sequencesOf(examples), this.adapter), examples)
    const before = this.hasMoved ? byExample(await this.readWith(this.reference, examples), examples) : now
    return now.map((tokens, index) => ({ logProb: sum(tokens), reference: sum(before[index]) }))
  }

  /** Fills in each example's `reference`, unless it has one. Before the first update that takes no pass of its own. */
  protected override async run(given: Example[], noise?: Random): Promise<Record<string, number[]>> {
    const batch = noise && this.setup.sortsByLength ? byLength(given) : given
    const unread = batch.filter(({ reference }) => this.setup.reference && Number.isNaN(reference?.[0] ?? Number.NaN))
    if (unread.length === 0) return super.run(batch, noise)

    const isByToken = this.setup.reference === 'tokens'
    for (const example of unread)
      example.reference ??= new Array(isByToken ? tokensIn(example) : repliesOf(example).length).fill(Number.NaN)
    if (!this.hasMoved) {
      const outputs = await super.run(batch, noise, true)
      fillReferences(batch, outputs.reference)
      return outputs
    }
    const logProbs = await this.readWith(this.reference, unread)
    const values = isByToken
      ? logProbs.flatMap((turn) => [...turn])
      : unread.flatMap(repliesOf).map((turns) => sum(logProbs.splice(0, turns.length).map(sum)))
    fillReferences(unread, values)
    return super.run(batch, noise)
  }

  private readWith(adapter: Adapter | undefined, examples: Example[]): Promise<Float32Array[]> {
    return logProbsOf(this.network, sequencesOf(examples), adapter, this.setup.temperature)
  }

  protected async packsOf(batch: Example[]): Promise<Example[][]> {
    const limit = await packLimit(this.network, sequencesOf(batch))
    return intoPacks(batch, ({ sequences }) => sequences.map(({ tokens }) => tokens), limit)
  }

  protected inputsOf(pack: Example[], noise?: Random): ArraysFor<ForwardInputs> {
    const inputs = forwardInputs(sequencesOf(pack), this.adapter, this.setup.temperature)
    if (!noise) return inputs
    const { tokens, mask } = inputs.text
    return {
      ...inputs,
      dropout: dropoutNoise(this.adapter, tokens.shape, this.setup.dropout ?? 0, noise),
      recompute: mustRecompute(this.network, tokens.data.length, mask.shape[3]) ? scalar(1) : undefined,
    }
  }

  protected forward(inputs: ForwardInputs, frozen: Tensors): ModelOutputs {
    const pass = forwardPass(this.network, inputs, frozen)
    const head = inputs.adapterWeights?.[headOf(this.setup) ?? '']
    return {
      predict: this.setup.head === 'reward' ? undefined : pass.predict,
      head: head && (() => applyHead(pass, head)),
    }
  }
}

/** A run that starts from an adapter goes on training a copy of it, so its own checkpoints stand alone. */
export function startingAdapter(
  job: LearnerJob,
  setup: Pick<Setup, 'allWeights' | 'head'>,
  { network, adapter }: LoadedModel,
): Adapter {
  const head = headOf(setup)
  const heads: Weights = head ? { [head]: zeros([1, network.architecture.width]) } : {}
  if (setup.allWeights) return { weights: { ...merged(network, adapter), ...heads } }
  // An earlier run's head is left behind, since it measured that run's reward.
  const weights: Weights = {}
  for (const [name, { shape, data }] of Object.entries(adapter?.weights ?? {}))
    if (isLoraWeight(name) || name in network.weights) weights[name] = { shape, data: data.slice() }
  Object.assign(weights, heads)
  if (adapter?.lora) {
    job.note(`Going on from the adapter of ${job.model.name}, with its rank (${adapter.lora.rank}), alpha and targets.`)
    return { weights, lora: adapter.lora }
  }
  const { rank, alpha, targets } = job.options
  const adapters = newAdapters(network, rank, targets, new Random(seedFrom(job.seed, 'adapters')))
  return { weights: { ...weights, ...adapters }, lora: { rank, alpha } }
}

/** The name of the [1, width] matrix that reads one number off a hidden state. */
function headOf({ head }: Pick<Setup, 'head'>): string | undefined {
  return head && (head === 'value' ? VALUE_HEAD : SCORE_HEAD)
}

function sequencesOf(examples: Example[]): Example['sequences'] {
  return examples.flatMap(({ sequences }) => sequences)
}

function byLength(batch: Example[]): Example[] {
  const longest = ({ sequences }: Example) => Math.max(...sequences.map(({ tokens }) => tokens.length))
  return batch.toSorted((a, b) => longest(a) - longest(b))
}

/** In place, since a stored example's `reference` is a view of the run's cache. */
export function fillReferences(examples: Example[], values: number[]): void {
  let next = 0
  for (const { reference = [] } of examples) for (const index of reference.keys()) reference[index] = values[next++]
}

type Dropout = Record<'masks' | 'picks', NdArray>

/** The `dropout` input of `forward`, or nothing where there is none to apply. */
function dropoutNoise({ weights }: Adapter, shape: number[], rate: number, random: Random): Dropout | undefined {
  const widths = Object.entries(weights).flatMap(([name, array]) =>
    name.endsWith('.lora_A.weight') ? array.shape[1] : [],
  )
  if (!rate || widths.length === 0) return undefined
  const widest = Math.max(...widths)
  const masks = new Float32Array(DROPOUT_MASKS * widest).map(() => (random.next() < rate ? 0 : 1 / (1 - rate)))
  const picks = new Int32Array(widths.length * sizeOf(shape)).map(() => random.integer(DROPOUT_MASKS))
  return {
    masks: { shape: [DROPOUT_MASKS, widest], data: masks },
    picks: { shape: [widths.length, ...shape], axes: [null, 'batch', 'tokens'], data: picks },
  }
}
