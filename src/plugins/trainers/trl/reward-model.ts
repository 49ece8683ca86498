import type { Split } from '../../../core/contracts/index.ts'
import type { Sequence } from '../../../core/models/text/tokenizer.ts'
import { refuseTooLarge } from '../../../core/models/weights/size-limit.ts'
import { Encoder } from '../../../core/training/examples.ts'
import { batches, stepsFor } from '../../../core/training/schedule.ts'
import { Validation } from '../../../core/training/validation.ts'
import { reportAccuracy } from '../reward-model/accuracy.ts'
import native, { heldOutMetrics, rowsOf } from '../reward-model/index.ts'
import { judgementsOf, openReward, type Scorer } from '../reward-model/scoring.ts'
import { namesakeOf, type OnTrl } from './namesake.ts'
import { onTrl, sideOf } from './remote.ts'

export const rewardModel = namesakeOf<OnTrl<typeof native>>(native.trainers[0], {
  description: "Learn to score replies, on TRL's RewardTrainer",

  reward(checkpoint) {
    refuseTooLarge(checkpoint.info)
    return openReward(checkpoint)
  },

  train(job) {
    const { options } = job
    const info = { maxLength: options.maxLength, template: options.template }

    return onTrl(job, { trainer: 'reward-model', info, metrics: { accuracy: 'accuracy' } }, async function* (remote) {
      const encoder = new Encoder(remote.network, options, job.note)
      const judged = async (split: Split) => judgementsOf(encoder, await rowsOf(job, split))
      const [training, heldOut] = [await judged('train'), await judged('validation')]
      const total = job.steps ?? stepsFor(training.length, options)
      const batchAt = batches(training, options.batchSize, job.seed)
      const validation = new Validation(job, total)
      const score: Scorer = (sequences) => remote.scores(sequences.map(asRead))
      const validate = () => heldOutMetrics(score, heldOut)

      for (let step = (job.resumed?.step ?? 0) + 1; step <= total && !validation.exhausted; step++) {
        const batch = batchAt(step)
        const rows = batch.map(({ sequences, target }) => ({
          sides: sequences.map(asRead).map(sideOf),
          weight: 1 / batch.length,
          ...(sequences.length === 1 && { target }),
        }))
        const trained = await remote.step(step, total, rows)
        const { metrics, merit } = await validation.after(step, trained.loss, heldOut.length > 0 ? validate : undefined)
        const last = validation.exhausted ? step : total
        const test = step === last ? await judged('test') : []
        const tested = step === last && (await reportAccuracy(score, training, test, job.note))
        yield {
          step,
          total: last,
          metrics: { ...trained, ...metrics, ...tested },
          merit,
          trainedOn: batch,
          measuredOn: metrics ? [...heldOut, ...test] : test,
          ...remote.saving(validation.state),
        }
      }
    })
  },
})

/** A judgement's sequence ends with a place for a token that is never read. */
function asRead({ tokens, start }: Sequence): Sequence {
  return { tokens: tokens.slice(0, start), start }
}
