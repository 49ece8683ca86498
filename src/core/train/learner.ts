/** A model in training: its loss, its gradient and its optimiser. */

import { accumulate, globalNorm, mapValues, prefixed, unprefixed, type Weights } from '../base/arrays.ts'
import { Failure } from '../base/errors.ts'
import { Random, seedFrom } from '../base/random.ts'
import { mean, sum } from '../base/statistics.ts'
import { AdamW } from '../compute/adamw.ts'
import type { Tensors } from '../compute/engine/interface.ts'
import { type ArraysFor, type Jitted, jit } from '../compute/jit.ts'
import { differentiate } from '../compute/ops.ts'
import type { Checkpoint, Job, Json } from '../contracts/index.ts'
import type { TransformerInputs } from '../models/forward/transformer.ts'
import type { Adapter } from '../models/weights/adapter.ts'
import type { AdapterInfo } from '../models/weights/load.ts'
import type { Network } from '../models/weights/network.ts'
import type { Example, RowEncoding } from './examples.ts'
import { applyLoss, type LossInputs, lossInputs, MAX, MEAN, type ModelOutputs, type Objective } from './loss.ts'
import { refuseMixing } from './loss-faults.ts'
import type { DatasetOptions, LearnerOptions } from './options.ts'
import { learningRateAt } from './schedule.ts'

export type Metrics = Record<string, number>

export type LearnerJob = Pick<
  Job<LearnerOptions & Partial<DatasetOptions>>,
  'options' | 'model' | 'seed' | 'resumed' | 'note'
>

/** What a loop keeps in a checkpoint, beside the weights and the optimiser. */
export type Kept = Pick<Checkpoint, 'arrays' | 'state'> & { info?: Record<string, Json> }

/** What the loops drive: a `Learner`, or a model in a backend's processes. */
export interface Trainee {
  /** For examples of so many replies. */
  encoding(replies: 1 | 2): RowEncoding
  /** One update. With no examples, nothing moves. */
  step(batch: Example[], step: number, total: number): Promise<Metrics>
  /** The loss and its metrics with no update, and for each example the score or log-probability of each reply. */
  evaluate(examples: Example[]): Promise<{ metrics: Metrics; scores: number[][] }>
  /** With no gradient, for examples of one reply. */
  readReplies?(examples: Example[]): Promise<LogProbs[]>
  checkpoint(kept: Kept): Checkpoint | Promise<Checkpoint>
  /** Frees what was compiled, and the memory that it holds. */
  dispose?(): void
}

/** A reply's log-probability under the policy as it is now, and under the model that the run started from. */
export type LogProbs = { logProb: number; reference: number }

interface Start {
  base: Pick<Network, 'name' | 'revision' | 'weights'>
  adapter: Adapter
  /** Those of the adapter's weights that learn. */
  trainable: Weights
  /** As in `jit`, for the backward pass. */
  resident?: boolean
}

type PackInputs<Inputs> = { model: Inputs; loss: LossInputs }
type Compiled<Inputs> = Jitted<PackInputs<Inputs>, { outputs: Tensors; gradients?: Tensors }>

const BEFORE_ANY_UPDATE = 'Nothing was updated yet, so look in the loss for a division by 0 or a log of 0 or less.'

/** A subclass says how its kind of model reads a pack of examples. */
export abstract class Learner<Inputs extends TransformerInputs> implements Trainee {
  /** The weights as they are now. */
  readonly adapter: Adapter
  private readonly optimiser: AdamW
  private readonly training: Compiled<Inputs>
  private readonly validating: Compiled<Inputs>
  private gradients?: Weights
  private mixingChecked?: Promise<void>

  protected constructor(
    protected readonly job: LearnerJob,
    private readonly objective: Objective,
    private readonly start: Start,
  ) {
    const { base, adapter, trainable, resident } = start
    const outputsOf = ({ model, loss }: PackInputs<Inputs>, frozen: Tensors, isTraining: boolean) =>
      applyLoss(objective, this.forward(model, frozen), loss, isTraining)
    const validate = (inputs: PackInputs<Inputs>, frozen: Tensors) => ({ outputs: outputsOf(inputs, frozen, false) })
    function train(inputs: PackInputs<Inputs>, frozen: Tensors) {
      const { adapterWeights = {} } = inputs.model
      const weights = mapValues(trainable, (_, name) => adapterWeights[name])
      return differentiate(weights, () => outputsOf(inputs, frozen, true))
    }
    this.adapter = adapter
    this.optimiser = new AdamW(trainable, job.resumed && unprefixed('optimiser.', job.resumed.arrays ?? {}))
    this.training = jit(train, base.weights, { resident })
    this.validating = jit(validate, base.weights)
  }

  abstract encoding(replies: 1 | 2): RowEncoding
  protected abstract packsOf(batch: Example[]): Example[][] | Promise<Example[][]>
  /** There is `noise` only in training. */
  protected abstract inputsOf(pack: Example[], noise?: Random): ArraysFor<Inputs>
  protected abstract forward(inputs: Inputs, frozen: Tensors): ModelOutputs

  /** Until the first update, the model is still its own reference. */
  protected get hasMoved(): boolean {
    return this.optimiser.steps > 0
  }

  async step(batch: Example[], step: number, total: number): Promise<Metrics> {
    const metrics = batch.length > 0 ? await this.backward(batch) : {}
    const [name, value] = Object.entries(metrics).find(([, each]) => !Number.isFinite(each)) ?? []
    if (name && !this.hasMoved) throw new Failure(`${name} was ${value} at step ${step}. ${BEFORE_ANY_UPDATE}`)
    return { ...metrics, ...this.update(step, total) }
  }

  /** Adds a batch's gradient to the learner's. */
  async backward(batch: Example[]): Promise<Metrics> {
    const outputs = await this.run(batch, new Random(seedFrom(this.job.seed, 'dropout', this.optimiser.steps)))
    return { loss: sum(outputs.loss), ...metricsIn(outputs) }
  }

  async evaluate(examples: Example[]): Promise<{ metrics: Metrics; scores: number[][] }> {
    const outputs = await this.run(examples)
    const replies = outputs.scores.length / examples.length
    return {
      metrics: { loss: mean(outputs.loss), ...metricsIn(outputs) },
      scores: examples.map((_, index) => outputs.scores.slice(index * replies, (index + 1) * replies)),
    }
  }

  /** Applies the loss a pack at a time. Each of its outputs comes back as one list over all the packs. */
  protected async run(batch: Example[], noise?: Random, unmoved = false): Promise<Record<string, number[]>> {
    if (batch.length > 1) this.mixingChecked ??= refuseMixing(this.objective, batch.slice(0, 8))
    await this.mixingChecked
    const lossInputsOf = lossInputs(this.objective, batch, unmoved)
    const lists: Record<string, number[]> = {}
    for (const pack of await this.packsOf(batch)) {
      const inputs = { model: this.inputsOf(pack, noise), loss: lossInputsOf(pack) } as ArraysFor<PackInputs<Inputs>>
      const { outputs, gradients } = await (noise ? this.training : this.validating)(inputs)
      for (const [name, { data }] of Object.entries(outputs)) {
        lists[name] ??= []
        for (const value of data) lists[name].push(value)
      }
      if (gradients && this.gradients) accumulate(this.gradients, gradients)
      else this.gradients ??= gradients
    }
    return lists
  }

  dispose(): void {
    this.training.dispose()
    this.validating.dispose()
  }

  /** Hands over the gradient gathered since the last update. */
  takeGradients(): Weights | undefined {
    const { gradients } = this
    this.gradients = undefined
    return gradients
  }

  /** Clips the gradient and takes one step at the schedule's learning rate. */
  private update(step: number, total: number): Metrics {
    const { weightDecay, maxGradNorm } = this.job.options
    const learningRate = learningRateAt(step, total, this.job.options)
    const gradients = this.takeGradients()
    this.adapter.updates = step
    if (!gradients) return { grad_norm: 0, learning_rate: learningRate }
    const norm = globalNorm(gradients)
    if (!Number.isFinite(norm)) {
      const [name] = Object.entries(gradients).find(([, { data }]) => !data.every(Number.isFinite)) ?? []
      const advice = this.hasMoved ? 'Train again with a lower learningRate.' : BEFORE_ANY_UPDATE
      throw new Failure(`The gradient of ${name} became ${norm} at step ${step}. ${advice}`)
    }
    const gradientScale = maxGradNorm > 0 ? Math.min(1, maxGradNorm / (norm + 1e-6)) : 1
    this.optimiser.step(gradients, { learningRate, weightDecay, gradientScale })
    return { grad_norm: norm, learning_rate: learningRate }
  }

  checkpoint({ arrays, state, info }: Kept = {}): Checkpoint {
    const { name: base, revision = null } = this.start.base
    const own: AdapterInfo = { kind: kindOf(this.objective), base, revision, lora: this.adapter.lora ?? null }
    return {
      weights: this.adapter.weights,
      info: { ...own, ...info },
      state,
      arrays: { ...arrays, ...prefixed('optimiser.', this.optimiser.state) },
    }
  }
}

function kindOf({ head }: Objective): AdapterInfo['kind'] {
  return head === 'reward' ? 'reward-model' : head === 'prediction' ? 'predictor' : 'language-model'
}

export function metricsIn(outputs: Record<string, number[]>): Metrics {
  return {
    ...mapValues(unprefixed(MEAN, outputs), (values) => mean(values)),
    ...mapValues(unprefixed(MAX, outputs), (values) => values.reduce((most, value) => Math.max(most, value))),
  }
}
