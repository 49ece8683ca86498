/** The networks of numeric PPO, and acting by them. The actor and the critic share only the LSTM, if there is one. */
import * as tf from '@tensorflow/tfjs-core'
import { type ActRequest, batched, dot, jit, matrix, type Random, type Weights, zeros } from 'reins'
import { type Floats, filled, Layout, lstm, mlp, newLstm, newMlp, rowOf, type Tensors } from './networks.ts'
import { addRow, normaliseObservation, type RunningMeanStd } from './normalisation.ts'
import type { NumericPolicy } from './reporter.ts'
import { decode, encode, MOST_AT_ONCE, type Spaces } from './spaces.ts'

type Tensor = tf.Tensor

/** What a checkpoint needs besides the weights: the LSTM's size (0 for none), and the observations' statistics. */
export type AgentInfo = { kind: 'small-policy'; spaces: Spaces; memory: number; observed: RunningMeanStd | null }

export interface NetworkInputs {
  /** [time * envs, inputs] */
  observations: Tensor
  /** [time * envs, outputs], added to the logits: the action mask, and the logits of the role's start. */
  masks: Tensor
  /** As `lstm` takes them. */
  lstmState?: Tensor
  notDone?: Tensor
}

/** A discrete action is a one-hot row. */
interface Distribution {
  /** `noise` is Gumbel for discrete actions and normal for continuous ones. Zeros give the likeliest action. */
  sample(noise: Tensor): Tensor
  logProb(actions: Tensor): Tensor
  entropy(): Tensor
}

type AgentInput = Pick<ActRequest, 'observation' | 'allowed'> & { lstmState: ArrayLike<number> }

/** What the networks were given for one environment, and what they made of it. */
export interface Decision {
  observation: number[]
  mask: number[]
  action: Float32Array
  logProb: number
  value: number
  lstmState: ArrayLike<number>
}

const LOG_TWO_PI = Math.log(2 * Math.PI)
const FORBIDDEN = -1e9

export function newActorCritic(spaces: Spaces, hidden: number[], memory: number, random: Random): Weights {
  const features = memory || spaces.inputs
  return {
    ...(memory > 0 && newLstm(spaces.inputs, memory, random)),
    // A small last layer starts the policy close to uniform.
    ...newMlp('actor', [features, ...hidden, spaces.outputs], random, 0.01),
    ...newMlp('critic', [features, ...hidden, 1], random),
    ...(spaces.bounds && { logStd: zeros([spaces.outputs]) }),
  }
}

export function actorCritic(
  weights: Tensors,
  { observations, masks, lstmState, notDone }: NetworkInputs,
): { policy: Distribution; values: Tensor; lstmState?: Tensor } {
  const recurrent = lstmState && notDone && lstm(weights, observations, lstmState, notDone)
  const [features, activation] = recurrent ? [recurrent.outputs, tf.relu] : [observations, tf.tanh]
  const outputs = mlp(weights, 'actor', features, activation)
  return {
    policy: weights.logStd ? gaussian(outputs, weights.logStd) : categorical(tf.add(outputs, masks)),
    values: tf.reshape(mlp(weights, 'critic', features, activation), [-1]),
    lstmState: recurrent?.state,
  }
}

function categorical(logits: Tensor): Distribution {
  const logProbs = tf.logSoftmax(logits)
  return {
    sample: (noise) => tf.oneHot(tf.argMax(tf.add(logits, noise), 1), logits.shape[1] as number, 1, 0, 'float32'),
    logProb: (actions) => tf.sum(tf.mul(logProbs, actions), 1),
    entropy: () => tf.neg(tf.mean(tf.sum(tf.mul(tf.exp(logProbs), logProbs), 1))),
  }
}

function gaussian(means: Tensor, logStd: Tensor): Distribution {
  return {
    sample: (noise) => tf.add(means, tf.mul(tf.exp(logStd), noise)),
    logProb(actions) {
      const scores = tf.mul(tf.sub(actions, means), tf.exp(tf.neg(logStd)))
      return tf.sum(tf.sub(tf.mul(tf.add(tf.square(scores), LOG_TWO_PI), -0.5), logStd), 1)
    },
    entropy: () => tf.sum(tf.add(logStd, (1 + LOG_TWO_PI) / 2)),
  }
}

/** An actor-critic that acts in several environments at once. */
export class Agent {
  readonly layout: Layout
  /** The LSTM's state at the start of an episode. It is empty where there is no LSTM. */
  readonly initialState: number[]
  weights: Floats

  private readonly forward = jit(
    ({ weights, noise, ...inputs }: NetworkInputs & Record<'weights' | 'noise', Tensor>) => {
      const { policy, values, lstmState } = actorCritic(this.layout.split(weights), inputs)
      const actions = policy.sample(noise)
      return { actions, logProbs: policy.logProb(actions), values, lstmState }
    },
  )

  constructor(
    weights: Weights,
    readonly info: AgentInfo,
  ) {
    this.layout = new Layout(weights)
    this.initialState = new Array(2 * info.memory).fill(0)
    this.weights = this.layout.vector()
  }

  /** With `random` it is training: it samples, and updates the observations' statistics. Without, it takes the mode. */
  async decide(inputs: AgentInput[], random?: Random): Promise<Decision[]> {
    const { spaces, observed, memory } = this.info
    const encoded = inputs.map(({ observation }) => encode(spaces, observation))
    if (observed && random) for (const row of encoded) addRow(observed, row)
    const observations = observed ? encoded.map((row) => normaliseObservation(observed, row)) : encoded
    const unmasked = new Array<number>(spaces.outputs).fill(0)
    const masks = inputs.map(({ allowed }, at) => {
      const logits = spaces.start?.map((weights) => dot([...encoded[at], 1], weights)) ?? unmasked
      return allowed && !spaces.bounds ? logits.map((logit, action) => (allowed[action] ? logit : FORBIDDEN)) : logits
    })
    const noise = () => (!random ? 0 : spaces.bounds ? random.normal() : -Math.log(-Math.log(random.next())))
    const { actions, logProbs, values, lstmState } = await this.forward({
      weights: this.weights,
      observations: matrix(observations),
      masks: matrix(masks),
      noise: { ...filled([inputs.length, spaces.outputs], noise), axes: ['rows', null] },
      ...(memory > 0 && {
        lstmState: matrix(inputs.map(({ lstmState }) => lstmState)),
        notDone: { ...filled([1, inputs.length, 1], () => 1), axes: [null, 'rows', null] },
      }),
    })
    return observations.map((observation, row) => ({
      observation,
      mask: masks[row],
      action: rowOf(actions, row),
      logProb: logProbs.data[row],
      value: values.data[row],
      lstmState: lstmState ? rowOf(lstmState, row) : [],
    }))
  }

  /** Takes the likeliest actions, and keeps an LSTM state for each episode that it plays. */
  deterministicPolicy(): NumericPolicy {
    const decide = batched((inputs: AgentInput[]) => this.decide(inputs), MOST_AT_ONCE)
    const episodes = new WeakMap<ActRequest['history'], { read: number; lstmState: ArrayLike<number> }>()
    return {
      inputs: this.info.spaces.inputs,
      act: async ({ observation, allowed, history }) => {
        let { read, lstmState } = episodes.get(history) ?? { read: 0, lstmState: this.initialState }
        // A resumed session has steps behind it that this policy was not shown.
        for (; this.info.memory > 0 && read < history.length - 1; read++)
          ({ lstmState } = await decide({ observation: history[read], lstmState }))
        const decision = await decide({ observation, allowed, lstmState })
        episodes.set(history, { read: history.length, lstmState: decision.lstmState })
        return decode(this.info.spaces, decision.action)
      },
    }
  }
}
