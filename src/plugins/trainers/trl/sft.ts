import { replyLength } from '../../../core/models/reading/replies.ts'
import { mean, sum } from '../../../core/statistics.ts'
import { Encoder } from '../../../core/training/examples.ts'
import { batches, stepsFor } from '../../../core/training/schedule.ts'
import { Validation } from '../../../core/training/validation.ts'
import native, { MOST_VALIDATED, repliesOf } from '../sft.ts'
import { namesakeOf, type OnTrl } from './namesake.ts'
import { onTrl, sideOf } from './remote.ts'

export const sft = namesakeOf<OnTrl<typeof native>>(native.trainers[0], {
  description: "Imitate replies, on TRL's SFTTrainer",
  drops: ['allWeights'],

  train(job) {
    const { learningRate = 2e-4, accumulation, epochs, dropout } = job.options
    const setup = { trainer: 'sft' as const, dropout, metrics: { entropy: 'entropy' } }

    return onTrl({ ...job, options: { ...job.options, learningRate } }, setup, async function* (remote) {
      const encoder = new Encoder(remote.network, job.options, job.note)
      const examples = encoder.completions(await repliesOf(job, 'train'))
      const measured = encoder.completions((await repliesOf(job, 'validation')).slice(0, MOST_VALIDATED))
      const heldOut = measured.flatMap(({ sequences }) => sequences)
      const batchSize = job.options.batchSize * accumulation
      const batchAt = batches(examples, batchSize, job.seed)
      const total = job.steps ?? stepsFor(examples.length, { epochs, batchSize })
      const validation = new Validation(job, total)
      const validate = async () => ({ eval_loss: -mean((await remote.logProbs(heldOut)).flat()) })
      if (heldOut.length === 0) job.note('There are no validation rows, so overfitting will go unnoticed.')

      for (let step = (job.resumed?.step ?? 0) + 1; step <= total && !validation.exhausted; step++) {
        const batch = batchAt(step)
        const sequences = batch.flatMap((example) => example.sequences)
        const tokens = sum(sequences.map(replyLength))
        const rows = sequences.map((sequence) => ({
          sides: [sideOf(sequence)],
          weight: replyLength(sequence) / tokens,
        }))
        const trained = await remote.step(step, total, rows)
        const { metrics, merit } = await validation.after(step, trained.loss, heldOut.length > 0 ? validate : undefined)
        const last = validation.exhausted ? step : total
        const used = { trainedOn: batch, measuredOn: metrics && measured }
        yield {
          step,
          total: last,
          metrics: { ...trained, ...metrics },
          merit,
          ...used,
          ...remote.saving(validation.state),
        }
      }
    })
  },
})
