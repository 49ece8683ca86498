/** The loop of a trainer that learns from its own samples: rounds of episodes, their reuse, and validation. */
import { UserError } from '../base/errors.ts'
import type { Job, Json, LoopExtras, Plays, Progress } from '../contracts/index.ts'
import type { Example } from './examples.ts'
import { heldOutPlays, openHeldOut } from './held-out.ts'
import type { Trainee } from './learner.ts'
import type { SamplingOptions } from './options.ts'
import { klMetrics, openRollouts, type Player, type Trajectory } from './rollouts.ts'

/** What a trainer has at hand while it makes examples of a round's episodes. */
export interface Round {
  /** What will be logged of the round, such as `reward` and `kl/episode`. The trainer may add to it. */
  metrics: Record<string, number>
  /** Whatever the trainer puts here is there in the next round, and after a resume. */
  state: Record<string, Json>
  /** The critic's value at each sampled token. It needs `valueHead`. */
  values(episodes: Trajectory[]): Promise<number[][]>
}

export interface RolloutPlan {
  /** `groups` has the episodes of each task. */
  examples(groups: Trajectory[][], round: Round): Example[] | Promise<Example[]>
  /** How many episodes an example has. */
  replies: 1 | 2
  /** Whether episodes come with the reference's log-probabilities. */
  reference: boolean
  valueHead?: boolean
  /** Updates from each round. */
  reuse: number
  /** The reward model learns while the run goes on. */
  live?: boolean
}

/** How many updates a run makes unless `--steps` says otherwise. */
const STEPS = 40

export async function* rolloutLoop(
  job: Job<SamplingOptions> & LoopExtras,
  plan: RolloutPlan,
  learner: Trainee & Player,
): AsyncIterable<Progress> {
  const { resumed, steps: total = STEPS } = job
  const playRound = await openRollouts(job, learner, plan.replies)
  const validate = await openHeldOut(job, learner.policy(), plan.live)
  const values: Round['values'] = async (episodes) => {
    if (plan.valueHead && learner.valuesOf) return learner.valuesOf(episodes)
    throw new UserError('round.values needs a critic. Add `valueHead: true` to the trainer.')
  }
  // GRPO's checkpoints of format 1 hold the batch alone.
  const saved = Array.isArray(resumed?.state) ? { batch: resumed.state } : Object(resumed?.state)
  let { batch = [], ...state }: { batch?: Example[] } = saved

  for (let step = (resumed?.step ?? 0) + 1; step <= total; step++) {
    job.onActivity?.({ text: 'Sampling and scoring the first replies' })
    const round = (step - 1) % plan.reuse === 0 ? await playRound(Math.ceil(step / plan.reuse)) : undefined
    if (round) {
      const { groups, metrics } = round
      const episodes = groups.flat()
      const reread = plan.replies === 1 ? await learner.reread(episodes, plan.valueHead || plan.reuse > 1) : []
      for (const [index, logProbs] of reread.entries()) episodes[index].logProbs = logProbs
      if (plan.reference) {
        for (const [index, reference] of (await learner.referenceOf(episodes)).entries())
          episodes[index].reference = reference
        Object.assign(metrics, klMetrics(episodes))
      }
      batch = await plan.examples(groups, { metrics, state, values })
    }
    job.onActivity?.({ text: 'Taking the first step, and measuring where it starts from' })
    const metrics = { ...round?.metrics, ...(await learner.step(batch, step, total)) }
    const kept = { ...state, batch: step % plan.reuse === 0 ? [] : batch } as unknown as Json
    // Rows give a round its prompts, and it learns from none of their ratings.
    const played = round && { samples: round.samples, trainedOn: [] }
    yield await validate({ ...played, step, total, metrics, checkpoint: () => learner.checkpoint({ state: kept }) })
  }
}

/** What the loop plays in all. */
export async function rolloutPlays(job: Job<SamplingOptions>, reuse: number): Promise<Plays> {
  const { steps = STEPS, options } = job
  const rounds = { count: Math.ceil(steps / reuse) * options.prompts, size: options.samples }
  return { steps, maxTokens: options.maxTokens, groups: [rounds, await heldOutPlays(job, steps)] }
}
