/** The trainer that is made for the selector. It needs few questions, and learns from sessions too. */
import { type Job, mean, type Policy, type Trainer, UserError } from 'reins'
import { clusteredMean } from 'reins/train'
import { z } from 'zod'
import type { Options as ChunkOptions } from '../options.ts'
import { linearPolicy, SELECTOR, START } from '../selection.ts'
import { type Example, sessionExamples, taskExamples } from './examples.ts'
import { crossValidate, FOLDS, spreadFor } from './held-out.ts'
import { improve, meanF1, Question } from './linear.ts'

const options = z.object({
  spread: z
    .number()
    .positive()
    .default(2)
    .describe("The prior's standard deviation: how readily a weight leaves where it started"),
  learningRate: z.number().min(0).default(20).describe('The step size of the policy gradient'),
  questions: z.int().positive().default(1000).describe('The most questions to take from the data'),
})
type Options = z.infer<typeof options>

const STEPS = 25
const VALIDATION_QUESTIONS = 100

export const selectorTrainer: Trainer<Options> = {
  name: 'selector',
  description: 'Improve the chunk selector from your marks and ratings, or from a few questions with evidence',
  options,
  uses: ['environment', 'data'],
  learnsFromSessions: true,
  takesRole: (role) => role.kind === 'numeric' && role.start === SELECTOR.start,
  fits: ({ questions = 0 }) =>
    questions > 0 ? { count: questions + 1, why: `it learns from questions with documents (${questions})` } : undefined,
  policy: ({ weights }) => policyOf(weights.linear.data),

  async check(job) {
    if (!selectorTrainer.takesRole?.(job.role))
      throw new UserError('selector trains the selector of chunks. Add --env chunks.')
    await markedIn(job)
  },

  async *train(job) {
    const { resumed, steps: total = STEPS } = job
    const asked = (examples: Example[]) =>
      examples.map((each) => new Question(each, job.environmentOptions as ChunkOptions))
    const marked = await markedIn(job)
    const usesTasks = job.data !== undefined || marked.length === 0
    const questions = asked([...marked, ...(usesTasks ? await taskExamples(job, 'train', job.options.questions) : [])])
    const heldOut = asked(usesTasks ? await taskExamples(job, 'validation', VALIDATION_QUESTIONS) : [])
    if (questions.length === 0)
      throw new UserError(
        'No question has its evidence or its answer among its candidates, so there is nothing to learn from.',
      )
    if (!resumed && marked.length > 0)
      job.note(`Learns from your feedback on ${marked.length} of the questions in your sessions.`)

    const spread = spreadFor(questions, job.options.spread)
    if (!resumed && spread < job.options.spread)
      job.note('These questions do not yet show a clearly better way to choose, so it stays close to hybrid.')
    const from = resumed && { step: resumed.step, weights: Array.from(resumed.weights.linear.data) }
    let step = from?.step ?? 0
    for (const weights of improve(
      questions,
      START,
      { ...job.options, spread },
      { seed: job.seed, steps: total, resumed: from },
    )) {
      const scores = {
        evidence_f1: meanF1(heldOut, weights),
        'evidence_f1/start': meanF1(heldOut, START),
        'train/evidence_f1': meanF1(questions, weights),
        'train/evidence_f1/start': meanF1(questions, START),
        ...(++step === total &&
          !usesTasks && { session_questions: questions.length, ...testedOn(job, questions, total) }),
      }
      const linear = { shape: [weights.length], data: Float32Array.from(weights) }
      yield {
        step,
        total,
        metrics: Object.fromEntries(
          Object.entries(scores).flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])),
        ),
        checkpoint: () => ({ weights: { linear }, info: { kind: 'linear-selector' } }),
      }
    }
  },
}

/** The figures from which a run's report gives its verdict. */
function testedOn({ options, seed, note }: Job<Options>, questions: Question[], steps: number): Record<string, number> {
  const pairs = crossValidate(questions, (others) => {
    const spread = spreadFor(others, options.spread)
    return [...improve(others, START, { ...options, spread }, { seed, steps })][steps - 1]
  })
  if (pairs.length < FOLDS) {
    note(`Mark a useful chunk for ${FOLDS} questions or more, and the run can tell whether it helped.`)
    return {}
  }
  const lead = clusteredMean(pairs.map(({ after, before }) => [after - before]))
  return {
    'test/evidence_f1': mean(pairs.map(({ after }) => after)),
    'test/untrained_baseline': mean(pairs.map(({ before }) => before)),
    'test/lead': lead.mean,
    'test/lead_low': lead.low,
    'test/lead_high': lead.high,
  }
}

/** With no data, the starter set is for whoever has no documents of their own. */
async function markedIn(job: Job<Options>): Promise<Example[]> {
  const marked = (await job.sessions()).flatMap(sessionExamples)
  if (marked.length === 0 && !job.data && (job.environmentOptions as ChunkOptions).corpus)
    throw new UserError('Nothing is marked yet. Select a chunk in the session and press + or -, or rate an answer.')
  return marked
}

function policyOf(weights: ArrayLike<number>): Pick<Policy, 'act' | 'inputs'> {
  return { ...linearPolicy(weights), inputs: weights.length - 1 }
}
