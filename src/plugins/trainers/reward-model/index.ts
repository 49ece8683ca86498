/**
 * A reward model: a language model with a linear head on its last token. From pairs it learns by the
 * Bradley-Terry loss. From ratings it learns by cross-entropy, with the rating as the target probability.
 * Either way its score is a logit.
 */
import { z } from 'zod'
import type { Job, Plugin, Row, Split, Trainer } from '../../../core/contracts/index.ts'
import { FEEDBACK } from '../../../core/datasets/catalog.ts'
import { UserError } from '../../../core/errors.ts'
import { SCORE_HEAD } from '../../../core/models/reading/heads.ts'
import { mean } from '../../../core/statistics.ts'
import { Encoder } from '../../../core/training/examples.ts'
import { Learner } from '../../../core/training/learner.ts'
import { datasetOptions, learnerOptions } from '../../../core/training/options.ts'
import { batches, stepsFor } from '../../../core/training/schedule.ts'
import { Validation, validationOptions } from '../../../core/training/validation.ts'
import { reportAccuracy } from './accuracy.ts'
import { openLive } from './live.ts'
import { agreement, rewardObjective } from './objective.ts'
import { type Judgement, judgementsOf, logitsOf, makeScorer, openReward, type Scorer } from './scoring.ts'

const options = z.object({
  from: z
    .enum(['auto', 'pairs', 'ratings'])
    .default('auto')
    .describe('Which rows to learn from; auto takes the kind that there are more of'),
  ...datasetOptions({ batchSize: 8, epochs: 1 }),
  ...learnerOptions(2e-4),
  ...validationOptions,
})
type Options = z.infer<typeof options>

const FEWEST_ROWS = 8

const rewardModel: Trainer<Options> = {
  name: 'reward-model',
  description: "Learn to score replies from pairs or ratings; the run's name then works as a reward",
  options,
  uses: ['model', 'data'],
  defaultData: FEEDBACK,
  reward: openReward,
  live: openLive,

  async examples(job) {
    const rows = await rowsOf(job, 'train')
    return { rows: rows.filter((row) => row.kind === 'preference' || row.kind === 'rating'), scores: true }
  },

  async check(job) {
    const { length } = await rowsOf(job, 'train')
    if (length >= FEWEST_ROWS) return
    const remedy = job.data === FEEDBACK ? 'Rate more replies, or vote in Review.' : 'Give more data.'
    throw new UserError(
      `A reward model needs ${FEWEST_ROWS} pairs or ratings to train on, and ${job.data} has ${length}. ${remedy}`,
    )
  },

  async *train(job) {
    const { options } = job
    const learner = await Learner.open(job, { kind: 'reward-model', head: SCORE_HEAD })
    const encoder = new Encoder(learner.network, options, job.note)
    const judgements = async (split: Split) => judgementsOf(encoder, await rowsOf(job, split))
    const [training, heldOut] = [await judgements('train'), await judgements('validation')]
    const batchAt = batches(training, options.batchSize, job.seed)
    const total = job.steps ?? stepsFor(training.length, options)
    const backward = rewardObjective(learner)
    const score = makeScorer(learner)
    const validation = new Validation(job, total)
    const validate = () => heldOutMetrics(score, heldOut)

    for (let step = (job.resumed?.step ?? 0) + 1; step <= total && !validation.exhausted; step++) {
      const batch = batchAt(step)
      const trained = { ...(await backward(batch)), ...learner.update(step, total) }
      const { metrics, merit } = await validation.after(step, trained.loss, heldOut.length > 0 ? validate : undefined)
      const isLast = step === total || validation.exhausted
      const test = isLast ? await judgements('test') : []
      const tested = isLast && (await reportAccuracy(score, training, test, job.note))
      const checkpoint = () => {
        const { info, ...rest } = learner.checkpoint({ state: validation.state })
        return { ...rest, info: { ...(info as object), maxLength: options.maxLength, template: options.template } }
      }
      const used = { trainedOn: batch, measuredOn: metrics ? [...heldOut, ...test] : test }
      const last = isLast ? step : total
      yield { step, total: last, metrics: { ...trained, ...metrics, ...tested }, merit, ...used, checkpoint }
    }
  },
}

export async function rowsOf(job: Job<Options>, split: Split): Promise<Row[]> {
  const all = await job.rows('all')
  const count = (kind: Row['kind']) => all.filter((row) => row.kind === kind).length
  const fromPairs = job.options.from === 'auto' ? count('preference') >= count('rating') : job.options.from === 'pairs'
  return (await job.rows(split)).filter(({ kind }) => kind === (fromPairs ? 'preference' : 'rating'))
}

export async function heldOutMetrics(
  score: Scorer,
  heldOut: Judgement[],
): Promise<Record<'eval_loss' | 'eval_accuracy', number>> {
  const logits = await logitsOf(score, heldOut)
  const softplus = (x: number) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x)))
  const losses = heldOut.map(({ target }, index) => softplus(logits[index]) - target * logits[index])
  return { eval_loss: mean(losses), eval_accuracy: agreement(logits, heldOut) }
}

export default { name: 'reward-model', trainers: [rewardModel] } satisfies Plugin
