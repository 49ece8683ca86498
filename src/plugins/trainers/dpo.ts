/**
 * Direct preference optimisation (Rafailov et al., 2023), with the sigmoid loss and TRL's metric names.
 * Given a reward it is online DPO (Guo et al., 2024): each step pairs fresh samples of the policy by their rewards.
 * Unlike TRL, it does not train on what a template puts after the stop token, which is never sampled.
 */
import * as tf from '@tensorflow/tfjs-core'
import type { Plugin } from 'reins'
import { datasetTrainer } from 'reins/train'
import { z } from 'zod'

const dpo = datasetTrainer({
  name: 'dpo',
  description: 'Learn from pairs: votes, rated replies to one prompt or, given a reward, its own samples',
  options: z.object({
    beta: z
      .number()
      .positive()
      .default(0.1)
      .describe('The KL coefficient: how close the model stays to the one it started from'),
    sftWeight: z
      .number()
      .min(0)
      .default(0)
      .describe('The weight of an SFT loss on the chosen reply, which keeps it likely'),
  }),
  defaults: { batchSize: 4 },
  examples: 'pairs',
  online: true,
  reference: true,
  validationRows: 0,
  fits: ({ pairs, corrections }) => ({
    count: pairs,
    isEnough: pairs + corrections >= 8,
    why: `it learns from pairs (${pairs + corrections})`,
  }),

  loss({ replies }, { beta, sftWeight }) {
    // A reply's implicit reward is β log(π(y|x) / π_ref(y|x)). [pairs]
    const [chosen, rejected] = replies.map(({ logProb, reference }) => tf.mul(tf.sub(logProb, reference), beta))
    const margin = tf.sub(chosen, rejected)
    // The Bradley-Terry loss, -log σ(margin). [pairs]
    const loss = tf.softplus(tf.neg(margin))
    // What both replies share cancels out of the margin, and can be forgotten unless it is imitated (Pang et al., 2024).
    const [{ logProb, length }] = replies
    return {
      loss: sftWeight > 0 ? tf.sub(loss, tf.mul(tf.div(logProb, length), sftWeight)) : loss,
      metrics: {
        'rewards/accuracies': tf.greater(margin, 0),
        'rewards/margins': margin,
        'rewards/chosen': chosen,
        'rewards/rejected': rejected,
      },
    }
  },
})

export default { name: 'dpo', trainers: [dpo] } satisfies Plugin
