/** What SAC and DDPG share: their options, an environment that fills a replay buffer, and their checkpoints. */
import type { Tensor } from '@tensorflow/tfjs-core'
import type { Checkpoint, Job, Trainer, Weights } from 'reins'
import { batched, jit, matrix, Random, seedFrom, UserError } from 'reins'
import { z } from 'zod'
import type { AdamState } from './adam.ts'
import { Env, type EnvState, trainingTasks } from './env.ts'
import { type Floats, filled, Layout, rowOf, type Tensors } from './networks.ts'
import { addRow, newUnits, scaleObservation, type Units } from './normalisation.ts'
import { ReplayBuffer } from './replay-buffer.ts'
import { type NumericPolicy, playsOf, Reporter, reporterOptions } from './reporter.ts'
import { decode, encode, MOST_AT_ONCE, type Spaces, spacesOf } from './spaces.ts'

export const offPolicyOptions = {
  learningRate: z.number().positive().default(1e-3).describe("Adam's learning rate"),
  weightDecay: z.number().min(0).default(0).describe('Weight decay, against overfitting few tasks'),
  hidden: z.array(z.coerce.number().int().positive()).default([64, 64]).describe('The width of each hidden layer'),
  gamma: z.number().min(0).max(1).default(0.98).describe('The discount factor'),
  tau: z.number().positive().max(1).default(0.005).describe('The soft update coefficient of the target networks'),
  batchSize: z.int().positive().default(256).describe('The batch size: transitions in each update'),
  bufferSize: z.int().positive().default(1_000_000).describe('The size of the replay buffer, in transitions'),
  warmup: z.int().min(0).default(500).describe('Steps of random actions before learning starts'),
  updateEvery: z.int().positive().default(1).describe('The training frequency: steps between updates'),
  normalise: z.boolean().default(true).describe('Normalise observations and rewards by running statistics'),
  ...reporterOptions,
}
type Options = z.infer<z.ZodObject<typeof offPolicyOptions>>

/** What an update reads and gives anew: the networks in training, and the weights of the target networks. */
export type TrainState<Array = Tensor> = { networks: Record<string, AdamState<Array>>; targets: Record<string, Array> }

/** An actor's best actions [rows, outputs], from -1 to 1, for observations [rows, inputs]. */
type BestActions = (actor: Tensors, observations: Tensor) => Tensor

/** What a checkpoint needs besides the weights. With no `units`, its networks take numbers as they come. */
type Info = { kind: 'small-policy'; spaces: Spaces; units?: Units }

const STEPS = 20_000

/** The members of a trainer besides its name, its options and `train`. */
export function offPolicyTrainer(bestActions: BestActions): Omit<Trainer<Options>, 'name' | 'options' | 'train'> {
  return {
    takesRole: (role) => role.kind === 'numeric' && (role.action.kind !== 'discrete' || role.continuous !== undefined),
    uses: ['environment', 'rewards', 'data'],
    result: 'best',
    traits: () => ({ dryRun: { validations: 1 } }),
    plays: (job) => playsOf(job, job.steps ?? STEPS),

    async check(job) {
      boundedSpacesOf(job)
      await trainingTasks(job, 1)
    },

    policy({ weights, info }) {
      const actor = new Layout(weights)
      const vector = actor.vector()
      return deterministicPolicy(info as Info, actor, bestActions, () => vector)
    },
  }
}

/** Plays one environment, a step at a time, into a replay buffer. */
export class Collector {
  readonly spaces: Spaces
  private readonly buffer: ReplayBuffer

  private constructor(
    private readonly job: Job<Options>,
    readonly total: number,
    readonly info: Info,
    readonly reporter: Reporter,
    private readonly env: Env,
    private readonly random: Random,
  ) {
    const { options, resumed } = job
    const capacity = Math.min(total, options.bufferSize)
    this.spaces = info.spaces
    this.buffer = new ReplayBuffer(info.spaces, capacity, resumed?.step, resumed?.arrays?.replay)
  }

  static async open(job: Job<Options>): Promise<Collector> {
    const { options, resumed, steps: total = STEPS } = job
    const spaces = boundedSpacesOf(job)
    const info = resumed?.info ?? {
      kind: 'small-policy',
      spaces,
      ...(options.normalise && { units: newUnits(spaces) }),
    }
    const saved = resumed?.state as { random: number; lane: EnvState } | undefined
    const reporter = new Reporter(job, total)
    const [env] = await Env.open(job, 1, reporter.addEpisode, saved && [saved.lane])
    const random = new Random(saved?.random ?? seedFrom(job.seed, 'exploration'))
    return new Collector(job, total, info as Info, reporter, env, random)
  }

  /** For the warm-up: an action [1, outputs], uniform from -1 to 1. */
  randomAction(): { action: Floats } {
    return { action: filled([1, this.spaces.outputs], () => 2 * this.random.next() - 1) }
  }

  /** The observation [1, inputs], and standard normal noise [1, outputs], since `jit` draws no random numbers. */
  observe(): Record<'observation' | 'noise', Floats> {
    const observation = { ...matrix([inputOf(this.info, this.env.observation)]), axes: [] }
    return { observation, noise: this.noise(1) }
  }

  /** Takes the action, and stores the transition. */
  async step({ data: action }: Floats): Promise<void> {
    const { env, spaces, info } = this
    const observation = encode(spaces, env.observation)
    const { reward, done, truncatedAt } = await env.step(decode(spaces, action))
    this.buffer.add(observation, action, reward, encode(spaces, truncatedAt ?? env.observation), !done || !!truncatedAt)
    if (!info.units) return
    addRow(info.units.seen, observation)
    addRow(info.units.paid, [reward])
  }

  /** A batch for `transitionsIn`, and noise [2, batch, outputs] for an update that samples actions. */
  sample(): Record<'batch' | 'noise', Floats> {
    const { batchSize } = this.job.options
    return { batch: this.buffer.sample(batchSize, this.random, this.info.units), noise: this.noise(2, batchSize) }
  }

  /** Overwrites a new `state` with the checkpoint's, if the run is resumed. */
  restore(state: TrainState<Floats>): TrainState<Floats> {
    const saved = this.job.resumed?.arrays
    if (saved) for (const [path, { data }] of Object.entries(byPath(state))) data.set(saved[path].data)
    return state
  }

  /** The network named `actor` is the run's result, and the rest is for resuming. */
  checkpoint(actor: Layout, state: TrainState<Floats>): Checkpoint {
    return {
      weights: actor.named(state.networks.actor.weights),
      info: this.info,
      arrays: { ...byPath(state), replay: this.buffer.contents },
      state: { random: this.random.state, lane: this.env.state },
    }
  }

  private noise(...rows: number[]): Floats {
    return filled([...rows, this.spaces.outputs], () => this.random.normal())
  }
}

/** The policy without its exploration. It asks for `weights` at each step, so it follows an actor in training. */
export function deterministicPolicy(
  info: Info,
  actor: Layout,
  best: BestActions,
  weights: () => Floats,
): NumericPolicy {
  const forward = jit(({ weights, observations }: Tensors) => ({ actions: best(actor.split(weights), observations) }))
  const act = batched(async (rows: number[][]) => {
    const { actions } = await forward({ weights: weights(), observations: matrix(rows) })
    return rows.map((_, row) => decode(info.spaces, rowOf(actions, row)))
  }, MOST_AT_ONCE)
  return { inputs: info.spaces.inputs, act: ({ observation }) => act(inputOf(info, observation)) }
}

function inputOf({ spaces, units }: Info, observation: number[]): number[] {
  const row = encode(spaces, observation).slice()
  if (units) scaleObservation(units, row)
  return row
}

function byPath({ networks, targets }: TrainState<Floats>): Weights {
  const under = (path: string, arrays: Weights) => Object.entries(arrays).map(([name, each]) => [path + name, each])
  const trained = Object.entries(networks).flatMap(([name, adam]) => under(`networks/${name}/`, adam))
  return Object.fromEntries([...trained, ...under('targets/', targets)])
}

function boundedSpacesOf(job: Pick<Job, 'role' | 'resumed'>): Spaces {
  const spaces = spacesOf(job, true)
  if (!spaces.bounds?.flat().includes(null)) return spaces
  throw new UserError(
    `The actions of "${job.role.name}" have no bounds, or huge ones. Give its box their real range, or train with ppo.`,
  )
}
