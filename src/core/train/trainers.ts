/** Makes a whole `Trainer` of a language model from its options, its examples and its loss. */

import { z } from 'zod'
import { UserError } from '../base/errors.ts'
import { firstIssue } from '../base/problems.ts'
import type {
  ExampleRow,
  Job,
  LoopExtras,
  LoopHooks,
  Progress,
  Split,
  Trainer,
  TrainerTraits,
} from '../contracts/index.ts'
import { FEEDBACK } from '../data/names.ts'
import { openPredictorModel } from '../models/predictor.ts'
import { loadModel } from '../models/weights/load.ts'
import type { BatchData } from './batch-data.ts'
import { type DatasetPlan, datasetLoop, type HeldOut, type Tested } from './dataset-loop.ts'
import { type Defaults, defaultsOf } from './defaults.ts'
import { pairOf } from './examples.ts'
import { LanguageLearner, type Setup } from './language-learner.ts'
import type { Trainee } from './learner.ts'
import type { Batch, Loss } from './loss.ts'
import { callLoss } from './loss-faults.ts'
import {
  allOptions,
  type DatasetOptions,
  datasetOptions,
  type LearnerOptions,
  learnerOptions,
  type PairingOptions,
  pairingOptions,
  type ReplyOptions,
  type RolloutOptions,
  refuseUnknownKeys,
  replyOptions,
  rolloutOptions,
  type SamplingOptions,
  samplingOptions,
  type ValidationOptions,
  validationOptions,
} from './options.ts'
import { pairByScore } from './pairing.ts'
import { PredictionLearner } from './prediction-learner.ts'
import { openLiveReward, openReward } from './reward-model.ts'
import { type RolloutPlan, type Round, rolloutLoop, rolloutPlays } from './rollout-loop.ts'
import { checkSampling, type Player, type Trajectory } from './rollouts.ts'
import { type RowSource, readAll, requireRows, rowsOf } from './rows.ts'

/** A trainer's own options, with those that the loop adds. */
type With<Own, Added> = Own & Omit<LearnerOptions & Added, keyof Own>

/** What both kinds of trainer are made from. */
interface Definition<Own, Options, Data> extends Pick<Trainer<Options>, 'name' | 'description' | 'check' | 'traits'> {
  /** A zod object. The loop adds its own options, such as `learningRate`, so this cannot have their names. */
  options?: z.ZodType<Own>
  /** Other defaults for options: a value, a rule, or a zod schema, which replaces the whole option. */
  defaults?: Defaults<NoInfer<Own> & LoopOptions, Options>
  /** What the loss has a number for. It is each example unless this says otherwise. */
  per?: 'example' | 'token'
  /** It is compiled, as by `jit`, so it must be made of TensorFlow.js ops alone. */
  loss(batch: Batch<Data>, options: Options): Loss
  /** Values to use in place of the loop's options, and whether to train every weight or apply LoRA dropout. */
  configure?(options: Options): Partial<LearnerOptions & DatasetOptions> & { allWeights?: boolean; dropout?: number }
}

export interface DatasetDefinition<Own, Row extends ExampleRow, Options = With<Own, DatasetOptions>, Data = unknown>
  extends Definition<Own, Options, { score: number } & Data>,
    Pick<Trainer, 'defaultData' | 'fits'>,
    Pick<LoopHooks<Options>, 'encoder'> {
  /** Replies to imitate, pairs of a chosen and a rejected reply, or rows of your own choosing. */
  examples: 'replies' | 'pairs' | ((job: Job<Options>, split: Split) => Row[] | Promise<Row[]>)
  /** Sees each whole batch before the loss does, and returns for each row more numbers for the loss's `data`. */
  batchData?: BatchData<Row, Options, Data>
  /** With pairs: given a reward, it pairs its own samples by that, and reads no stored ones. */
  online?: boolean
  /** The loss reads the reference's log-probability of each reply or, with `tokens`, of each token too. */
  reference?: boolean | 'tokens'
  /** The model gives a logit for each reply, and the run is a reward; or for each prompt, and it is a classifier. */
  head?: 'reward' | 'prediction'
  /** The most rows to validate on: 200 unless given. With 0, it does not validate. */
  validationRows?: number
  /** More metrics for each validation. */
  validate?(heldOut: HeldOut<Row>): Record<string, number>
  /** Measures the best step on the test split, on up to twice `validationRows`. It is reported when the run ends. */
  test?(heldOut: HeldOut<Row>): Tested
}

export interface RolloutDefinition<Own, Item extends Trajectory, Options = With<Own, SamplingOptions & RolloutOptions>>
  extends Definition<Own, Options, Item> {
  /** Picks the episodes to learn from, and adds what the loss needs to them. `groups` has those of each task. */
  examples(groups: Trajectory[][], options: Options, round: Round): Item[] | Promise<Item[]>
  /** Episodes and the loss get the reference's log-probability of each token, and the KL is logged. */
  reference?: boolean | ((options: Options) => boolean)
  /** The model has a critic: a linear head that gives each token a value. */
  valueHead?: boolean
}

/** Every option that a loop may read. A trainer has those that its loop does read. */
export type LoopOptions = LearnerOptions &
  DatasetOptions &
  ValidationOptions &
  PairingOptions &
  ReplyOptions &
  SamplingOptions &
  RolloutOptions

/** The parts of a trainer's `train`, so that a backend can run the same loop with a model of its own. */
export interface Loop extends LoopHooks<LoopOptions> {
  configured<Options extends LoopOptions>(job: Job<Options>): Job<Options>
  setupOf(options: LoopOptions): Setup
  run(job: Job<LoopOptions>, learner: Trainee, openBest?: DatasetPlan['openBest']): AsyncIterable<Progress>
}

/** Of a trainer that was made here. */
export function loopOf({ loop }: Trainer): Loop {
  return loop as Loop
}

/** A trainer of language models that learns from stored rows, as SFT and DPO do. */
export function datasetTrainer<Own, Row extends ExampleRow = ExampleRow, Data = unknown>(
  definition: DatasetDefinition<Own, Row, With<Own, DatasetOptions>, Data>,
): Trainer<With<Own, DatasetOptions>> {
  const given = definition as unknown as DatasetDefinition<unknown, ExampleRow, LoopOptions>
  checkKeys(given, 'defaultData fits batchData online head encoder validationRows validate test')
  const { name, head, validationRows = 200 } = given
  const examples = given.examples as RowSource
  if (typeof examples !== 'function' && examples !== 'replies' && examples !== 'pairs')
    throw new UserError(`The trainer ${name} needs \`examples\`: 'replies', 'pairs' or a function that returns rows.`)
  if (given.online && (examples !== 'pairs' || head))
    throw new UserError(`The trainer ${name} can be online only with examples: 'pairs' and no head.`)
  if (given.batchData && (given.online || head))
    throw new UserError(`The trainer ${name} can have \`batchData\` only if it is not online and has no head.`)
  if (head && given.reference) throw new UserError(`The trainer ${name} has a head, and so no reference.`)

  const reference = given.reference === 'tokens' ? 'tokens' : given.reference ? 'replies' : undefined
  const plan: DatasetPlan = { ...given, examples, reference, validationRows, batchData: given.batchData as BatchData }
  const samples = (job: Job) => Boolean(given.online) && job.rewards.length > 0
  const setupOf = (options: LoopOptions): Setup => ({
    ...setupFor(given, options),
    reference,
    head,
    sortsByLength: head === undefined,
  })
  const onlinePlan = ({ options }: Job<LoopOptions>): RolloutPlan => ({
    examples: (groups) =>
      groups
        .flatMap((group) => pairByScore(group, ({ reward }) => reward, options))
        .map(([better, worse]) => ({ ...pairOf(better.sequences, worse.sequences), score: 1 })),
    replies: 2,
    reference: false,
    reuse: 1,
    live: samplingTraits(given, options).live,
  })

  const { maxLength, template, ...batching } = datasetOptions
  const added = {
    ...batching,
    ...(head !== 'prediction' && { maxLength, template }),
    ...learnerOptions,
    ...(examples === 'replies' && replyOptions),
    ...(examples === 'pairs' && pairingOptions),
    ...(validationRows > 0 && validationOptions),
    ...(given.online && samplingOptions),
  }
  const loop: Loop = {
    configured: (job) => configuredBy(given, job),
    setupOf,
    run: (job, learner, openBest) =>
      samples(job)
        ? rolloutLoop(job, onlinePlan(job), learner as Trainee & Player)
        : datasetLoop(job, { ...plan, openBest }, learner),
    encoder: given.encoder,
    dataset: {
      imitates: examples === 'replies' && !head,
      needsHeldOut: Boolean(head || given.test),
      examples: (job) => rowsOf(examples, job, 'train'),
    },

    ...(head === 'reward' && {
      liveReward: (checkpoint, options) =>
        openLiveReward(checkpoint, { ...options, ...given.configure?.(options) }, setupOf(options)),
    }),
  }

  return trainerOf(given, added, loop, {
    uses: given.online ? ['model', 'data', 'environment', 'rewards'] : ['model', 'data'],
    fits: given.fits,
    defaultData: given.defaultData ?? (typeof examples === 'function' ? undefined : FEEDBACK),
    ...(head !== 'prediction' && {
      async examples(job) {
        if (samples(job)) return undefined
        const { maxLength, template } = configuredBy(given, job).options
        return { rows: readAll(await rowsOf(examples, job, 'train')), scores: head === 'reward', maxLength, template }
      },
    }),
    traits: (options) => ({
      ...(given.online ? samplingTraits(given, options) : { dryRun: validationRows > 0 ? { validations: 0 } : {} }),
      batchSize: options.batchSize,
    }),
    ...(given.online && { plays: (job) => (samples(job) ? rolloutPlays(job, 1) : { steps: 0, groups: [] }) }),
    defaultsFor: async (job) =>
      defaultsOf(given, job, samples(job) ? undefined : await rowsOf(examples, job, 'train'), examples === 'replies'),

    async check(job) {
      if (!samples(job)) return requireRows(given, examples, job, await rowsOf(examples, job, 'train'))
      if (job.options.samples < 2)
        throw new UserError(`${name.toUpperCase()} needs at least 2 samples of a task to make a pair.`)
      await checkSampling(job)
    },

    reward: head === 'reward' ? openReward : undefined,
  })
}

/** A trainer of language models that learns from its own scored episodes, as GRPO and PPO do. */
export function rolloutTrainer<Own, Item extends Trajectory>(
  definition: RolloutDefinition<Own, Item>,
): Trainer<With<Own, SamplingOptions & RolloutOptions>> {
  const given = definition as unknown as RolloutDefinition<unknown, Trajectory, LoopOptions>
  checkKeys(given, 'valueHead')
  if (typeof given.examples !== 'function')
    throw new UserError(`The trainer ${given.name} needs \`examples\`: a function that is given groups of episodes.`)
  const hasReference = (options: LoopOptions) =>
    Boolean(typeof given.reference === 'function' ? given.reference(options) : given.reference)

  const loop: Loop = {
    configured: (job) => configuredBy(given, job),
    setupOf: (options) => ({
      ...setupFor(given, options),
      reference: hasReference(options) ? 'tokens' : undefined,
      head: given.valueHead ? 'value' : undefined,
      temperature: options.temperature,
    }),
    run(job, learner) {
      const { options } = job
      const plan: RolloutPlan = {
        async examples(groups, round) {
          const episodes = await given.examples(groups, options, round)
          if (Array.isArray(episodes) && episodes.every((episode) => episode?.sequences)) return episodes
          throw new UserError(`The \`examples\` of ${given.name} must return a flat list of { ...episode, yourField }.`)
        },
        replies: 1,
        reference: hasReference(options),
        valueHead: given.valueHead,
        reuse: options.reuse,
        live: samplingTraits(given, options).live,
      }
      return rolloutLoop(job, plan, learner as Trainee & Player)
    },
  }

  const added = { ...samplingOptions, ...rolloutOptions, ...learnerOptions }
  return trainerOf(given, added, loop, {
    uses: ['model', 'environment', 'rewards', 'data'],
    traits: (options) => samplingTraits(given, options, options.reuse),
    defaultsFor: (job) => defaultsOf(given, job),
    check: checkSampling,
    plays: (job) => rolloutPlays(job, job.options.reuse),
  })
}

type Common = Omit<Definition<unknown, LoopOptions, never>, 'loss'> & { loss(batch: never, options: LoopOptions): Loss }

function checkKeys(definition: Common, own: string): void {
  const known = `name description options defaults configure examples reference per loss check traits ${own}`
  refuseUnknownKeys(`The trainer ${definition.name}`, definition, known.split(' '))
  const choices = z.object({ per: z.enum(['example', 'token']), head: z.enum(['reward', 'prediction']) }).partial()
  const { error } = choices.safeParse(definition)
  if (error) throw new UserError(`The trainer ${definition.name} has a wrong ${firstIssue(error)}.`)
}

/** The definition's own `check` and `traits` add to the loop's. */
function trainerOf<Options>(
  definition: Common,
  added: Record<string, z.ZodType>,
  loop: Loop,
  parts: Omit<Trainer<LoopOptions>, 'name' | 'train'>,
): Trainer<Options> {
  const { name, description } = definition
  if (typeof definition.loss !== 'function') throw new UserError(`The trainer ${name} needs a \`loss\` function.`)
  const trainer: Trainer<LoopOptions> = {
    name,
    description,
    options: allOptions(definition, added) as z.ZodType<LoopOptions>,
    result: 'best',
    ...parts,
    loop,
    traits: (options) => ({ ...parts.traits?.(options), ...definition.traits?.(options) }),

    async check(job) {
      await definition.check?.(job)
      await parts.check?.(job)
    },

    async *train(asked) {
      const job = loop.configured(asked)
      const { best } = job as LoopExtras
      const setup = loop.setupOf(job.options)
      async function openBest() {
        const resumed = best?.()
        return resumed && { step: resumed.step, learner: await openLearner({ ...job, resumed }, setup) }
      }
      const learner = await openLearner(job, setup)
      try {
        yield* loop.run(job, learner, best && openBest)
      } finally {
        // The run's report comes next, in the same process.
        learner.dispose?.()
      }
    },
  }
  return trainer as Trainer as Trainer<Options>
}

export async function openLearner(job: Job<LoopOptions> & LoopExtras, setup: Setup): Promise<Trainee> {
  job.onActivity?.({ text: `Loading ${job.model.name}` })
  if (setup.head === 'prediction') return new PredictionLearner(job, setup, await openPredictorModel(job.model))
  const { precision = 'fp32' } = job.model
  return new LanguageLearner(job, setup, await loadModel({ ...job.model, precision }, job.onActivity))
}

function configuredBy<Options extends LoopOptions>({ configure }: Common, job: Job<Options>): Job<Options> {
  const changed = configure?.(job.options) ?? {}
  const known = Object.keys({ ...job.options, ...learnerOptions, ...datasetOptions, allWeights: 0, dropout: 0 })
  refuseUnknownKeys('What `configure` returns', changed, known)
  return { ...job, options: { ...job.options, ...changed } }
}

function setupFor({ per, loss, configure }: Common, options: LoopOptions): Setup {
  const { allWeights, dropout } = configure?.(options) ?? {}
  return { per, allWeights, dropout, loss: (batch) => callLoss(loss, batch, options) }
}

/** An option that the trainer defined for itself means whatever the trainer makes it mean, whatever its name. */
function samplingTraits({ options: own }: Common, options: LoopOptions, reuse = 1): TrainerTraits {
  const isOwn = (option: string) => own instanceof z.ZodObject && option in own.shape
  const { prompts, samples, temperature, maxTokens, audit, live } = options
  return {
    batchSize: prompts,
    sampling: { prompts, samples, temperature, maxTokens, reuse },
    ...(!isOwn('audit') && audit !== 'never' && { audit }),
    live: !isOwn('live') && live,
    dryRun: { validations: 0, ...(!isOwn('audit') && { audit: 'never' }) },
  }
}
