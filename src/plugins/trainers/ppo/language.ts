/**
 * Proximal policy optimisation for language models (Schulman et al., 2017; Ziegler et al., 2019).
 * Each sampled token is a step, over all the turns of an episode, and has the KL penalty in its reward. The critic is a
 * linear head on the policy's own hidden states, not a second model. There is no dropout, and every update uses the
 * whole round as one batch.
 */
import * as tf from '@tensorflow/tfjs-core'
import { deviation, mean } from 'reins'
import { type Batch, type Loss, rolloutTrainer, type Trajectory } from 'reins/train'
import { z } from 'zod'

const options = z.object({
  beta: z.number().min(0).default(0.01).describe('The KL coefficient: the cost of each nat from the starting model'),
  klTarget: z.number().positive().optional().describe('Adapts beta to hold the KL near this many nats an episode'),
  clip: z.number().positive().default(0.2).describe('The clip range (epsilon): how far from 1 the ratio may pull'),
  valueClip: z.number().positive().default(0.2).describe('The value clip range: how far a value may move in a round'),
  valueWeight: z.number().min(0).default(0.1).describe("The value coefficient: the weight of the critic's loss"),
  gamma: z.number().min(0).max(1).default(1).describe('The discount factor for each token'),
  // Below 1, a reply's reward reaches its first tokens only through the critic, which starts out knowing nothing.
  lambda: z.number().min(0).max(1).default(1).describe("GAE's trade between bias (0) and variance (1)"),
})
type Options = z.infer<typeof options>

/** Each list has a number for each sampled token. `logProbs` and `values` are those of the policy that sampled. */
type Experience = Trajectory & Record<'values' | 'advantages' | 'returns', number[]>

/** The share by which adaptive KL control moves beta for each unit of error, each round. */
const KL_GAIN = 0.5

/** Generalised advantage estimation, with the KL penalty in the rewards. Nothing follows an episode's last token. */
export function estimateAdvantages(
  episode: Trajectory & { values: number[] },
  { beta, gamma, lambda }: Pick<Options, 'beta' | 'gamma' | 'lambda'>,
): Experience {
  const { rewards, logProbs, reference, values } = episode
  const advantages = new Array<number>(rewards.length)
  for (let t = rewards.length - 1; t >= 0; t--) {
    const reward = rewards[t] - beta * (logProbs[t] - reference[t])
    const delta = reward + gamma * (values[t + 1] ?? 0) - values[t]
    advantages[t] = delta + gamma * lambda * (advantages[t + 1] ?? 0)
  }
  return { ...episode, advantages, returns: advantages.map((advantage, t) => advantage + values[t]) }
}

/** Gives the batch's advantages a mean of 0 and a deviation of 1. */
export function whitened(batch: Experience[]): Experience[] {
  const all = batch.flatMap(({ advantages }) => advantages)
  const [centre, spread] = [mean(all), deviation(all) + 1e-8]
  return batch.map((each) => ({
    ...each,
    advantages: each.advantages.map((advantage) => (advantage - centre) / spread),
  }))
}

/** Ziegler et al.'s proportional controller. */
export function adaptBeta(beta: number, kl: number, target: number): number {
  return beta * (1 + KL_GAIN * Math.min(0.2, Math.max(-0.2, kl / target - 1)))
}

/** Every tensor here is [tokens]. */
export function ppoLoss({ tokens, data: old }: Batch<Experience>, { clip, valueClip, valueWeight }: Options): Loss {
  const { logProbs, values, entropy } = tokens

  // The clipped surrogate objective.
  const ratio = tf.exp(tf.sub(logProbs, old.logProbs))
  const unclipped = tf.mul(ratio, old.advantages)
  const clipped = tf.mul(tf.minimum(tf.maximum(ratio, tf.sub(1, clip)), tf.add(1, clip)), old.advantages)
  const policyLoss = tf.neg(tf.minimum(unclipped, clipped))

  // The value loss, clipped around the values that the round began with.
  const clippedValues = tf.add(old.values, tf.clipByValue(tf.sub(values, old.values), -valueClip, valueClip))
  const errors = tf.maximum(tf.square(tf.sub(values, old.returns)), tf.square(tf.sub(clippedValues, old.returns)))
  const valueLoss = tf.mul(errors, 0.5)

  return {
    loss: tf.add(policyLoss, tf.mul(valueLoss, valueWeight)),
    metrics: { 'loss/policy': policyLoss, 'loss/value': valueLoss, entropy, clip_ratio: tf.less(clipped, unclipped) },
    maxima: { 'ratio/max_error': tf.abs(tf.sub(ratio, 1)) },
  }
}

export const languagePpo = rolloutTrainer({
  name: 'ppo',
  description: 'Reinforce the tokens that did better than a learned critic expected',
  options,
  // Its advantages are noisier than those within a group, so at the usual rate it moves much more slowly.
  defaults: { learningRate: ({ learningRate }) => 2 * learningRate },
  traits: ({ klTarget }) => ({ klTarget }),
  reference: true,
  valueHead: true,

  async examples(groups, { klTarget, gamma, lambda, ...options }, round) {
    const episodes = groups.flat()
    const values = await round.values(episodes)
    const beta = Number(round.state.beta ?? options.beta)
    if (klTarget && episodes.length > 0) {
      round.metrics.beta = beta
      round.state.beta = adaptBeta(beta, round.metrics['kl/episode'], klTarget)
    }
    return whitened(
      episodes.map((episode, at) => estimateAdvantages({ ...episode, values: values[at] }, { beta, gamma, lambda })),
    )
  },

  per: 'token',
  loss: ppoLoss,
})
