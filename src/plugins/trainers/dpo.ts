/**
 * Direct preference optimisation (Rafailov et al., 2023), with the sigmoid loss and TRL's metric names.
 * Unlike TRL, it does not train on what a template puts after the stop token, which is never sampled.
 */
import * as tf from '@tensorflow/tfjs-core'
import { z } from 'zod'
import { floats, scalar } from '../../core/compute/arrays.ts'
import type { Job, Plugin, PreferenceRow, Trainer } from '../../core/contracts/index.ts'
import { FEEDBACK } from '../../core/datasets/catalog.ts'
import { UserError } from '../../core/errors.ts'
import { mean, sum } from '../../core/evaluation/statistics.ts'
import { ownersOf, sumByOwner } from '../../core/models/replies.ts'
import { Encoder, type Pair } from '../../core/training/examples.ts'
import { Learner } from '../../core/training/learner.ts'
import { datasetOptions, learnerOptions } from '../../core/training/options.ts'
import { batches, stepsFor } from '../../core/training/schedule.ts'

const options = z.object({
  beta: z.number().positive().default(0.1).describe('How close the model stays to the one it started from'),
  ...datasetOptions({ batchSize: 4, epochs: 3 }),
  ...learnerOptions(2e-4),
})
type Options = z.infer<typeof options>

/** With fewer votes than this, a run only learns them by heart. */
const FEWEST_VOTES = 8

/** `owners` [read] numbers the sides: chosen, rejected, chosen and so on. `reference` [pairs, 2] has their log-probabilities. */
type Sides = Record<'owners' | 'reference' | 'share', tf.Tensor>

/** Returns a function that adds the gradient of a batch of pairs, given the reference's two numbers for each. */
export function dpoObjective(learner: Learner, beta: number) {
  const backward = learner.objective((reading, { owners, reference, share }: Sides) => {
    const logProbs = sumByOwner(reading.predict().logProbs, owners, reference.size)
    const [chosen, rejected] = tf.unstack(tf.mul(tf.sub(tf.reshape(logProbs, reference.shape), reference), beta), 1)
    return { loss: tf.mul(tf.sum(tf.softplus(tf.sub(rejected, chosen))), share), chosen, rejected }
  })

  return async (batch: (Pair & { reference: Float32Array })[]): Promise<Record<string, number>> => {
    const { loss, chosen, rejected } = await backward(batch, (pairs) => ({
      owners: ownersOf(pairs.flatMap((pair) => [pair.chosen, pair.rejected])),
      reference: {
        shape: [pairs.length, 2],
        axes: ['pairs', null],
        data: Float32Array.from(pairs.flatMap(({ reference }) => [...reference])),
      },
      share: scalar(1 / batch.length),
    }))
    const margins = chosen.map((reward, index) => reward - rejected[index])
    return {
      loss: sum(loss),
      'rewards/accuracies': mean(margins.map((margin) => Number(margin > 0))),
      'rewards/margins': mean(margins),
      'rewards/chosen': mean(chosen),
      'rewards/rejected': mean(rejected),
    }
  }
}

/** Fills in the reference's log-probabilities of the pairs that do not have them yet. */
export async function readReference(learner: Learner, batch: (Pair & { reference: Float32Array })[]): Promise<void> {
  const unread = batch.filter(({ reference }) => Number.isNaN(reference[0]))
  const logProbs = await learner.referenceLogProbs(unread.flatMap(({ sequences }) => sequences))
  for (const { chosen, rejected, reference } of unread) {
    reference.set([chosen, rejected].map((side) => sum(logProbs.splice(0, side.length).map(sum))))
  }
}

const dpo: Trainer<Options> = {
  name: 'dpo',
  description: 'Learn from pairs of a better and a worse reply',
  options,
  uses: ['model', 'data'],
  defaultData: FEEDBACK,

  async check(job) {
    await preferencesOf(job)
  },

  async *train(job) {
    const { options, resumed } = job
    const learner = await Learner.open(job)
    const encoded = new Encoder(learner.network, options, job.note).pairs(await preferencesOf(job))
    // The reference never changes, so each pair is read by it once.
    const reference = resumed?.arrays?.reference ?? floats('sides', new Array(2 * encoded.length).fill(Number.NaN))
    const pairs = encoded.map((pair, index) => ({
      ...pair,
      reference: reference.data.subarray(2 * index, 2 * index + 2),
    }))
    const batchAt = batches(pairs, options.batchSize, job.seed)
    const total = job.steps ?? stepsFor(pairs.length, options)
    const backward = dpoObjective(learner, options.beta)

    for (let step = (resumed?.step ?? 0) + 1; step <= total; step++) {
      const batch = batchAt(step)
      await readReference(learner, batch)
      const metrics = { ...(await backward(batch)), ...(await learner.update(step, total)) }
      yield { step, total, metrics, checkpoint: () => learner.checkpoint({ arrays: { reference } }) }
    }
  },
}

/** Every vote of the user's counts. A dataset keeps its validation and test rows back. */
async function preferencesOf(job: Job<Options>): Promise<PreferenceRow[]> {
  const rows = (await job.rows(job.data === FEEDBACK ? 'all' : 'train')).filter((row) => row.kind === 'preference')
  const missing = FEWEST_VOTES - rows.length
  if (job.data === FEEDBACK && missing > 0) {
    throw new UserError(
      `DPO needs ${missing} more ${missing === 1 ? 'vote' : 'votes'}: your feedback has ${rows.length} of ${FEWEST_VOTES} pairs. Pick a side in Review.`,
    )
  }
  if (rows.length === 0)
    throw new UserError(
      `${job.data} has no pairs in its train split. DPO needs rows with a chosen and a rejected reply.`,
    )
  return rows
}

export default { name: 'dpo', trainers: [dpo] } satisfies Plugin
