/** The held-out score of a trainer that samples: the same validation tasks and seeds, played now and then. */

import { seedFrom } from '../base/random.ts'
import { deviation, mean } from '../base/statistics.ts'
import type { Job, Plays, Policy, Progress, Task } from '../contracts/index.ts'
import { rewardsWithFailures } from '../episodes/failures.ts'
import type { SamplingOptions } from './options.ts'
import { ValidationSchedule } from './schedule.ts'

/** As many as in a round, within these bounds. */
const EPISODES = { least: 4, most: 16 }
const FEWEST_STEPS_APART = 5

/** Adds the held-out score to a step's progress when it is due, by which the best checkpoint is chosen. */
type Validate = (progress: Progress) => Promise<Progress>

/** `policy` should not be the one that plays the rounds, so that nothing it caches can reach training. */
export async function openHeldOut(job: Job<SamplingOptions>, policy: Policy, live?: boolean): Promise<Validate> {
  const { validations, temperature, maxTokens } = job.options
  const { tasks, samples } = await heldOutOf(job)
  if (tasks.length === 0) return async (progress) => progress
  const how = { samples, decoding: { temperature, topP: 1, maxTokens } }
  const play = (task: Task) => job.play(task, policy, { ...how, seed: seedFrom(job.seed, 'held-out', task.id) })

  return async (progress) => {
    const { step, total } = progress
    const schedule = new ValidationSchedule(total, validations, FEWEST_STEPS_APART)
    // The first step gives the later ones something to be compared with.
    const isDue = schedule.isDue(step) || (step === 1 && schedule.count > 1)
    const played = isDue ? (await Promise.all(tasks.map(play))).flat() : []
    const rewards = rewardsWithFailures(played)
    if (rewards.length === 0) return progress
    const [score, error] = [mean(rewards), deviation(rewards) / Math.sqrt(rewards.length)]
    const metrics = { ...progress.metrics, eval_reward: score, eval_reward_stderr: error }
    // A reward model that is still learning moves its own scale, so the scores of two steps cannot be ranked.
    if (live) return { ...progress, metrics }
    // So few episodes are noisy, and the best of several would often be an early step that was lucky.
    const benefitOfDoubt = step === total ? 2 * error : 0
    return { ...progress, metrics, selectionScore: schedule.selectionScore(step, score + benefitOfDoubt) }
  }
}

/** What all the validations of a run of `total` steps play. */
export async function heldOutPlays(job: Job<SamplingOptions>, total: number): Promise<Plays['groups'][number]> {
  const { tasks, samples } = await heldOutOf(job)
  const { count } = new ValidationSchedule(total, job.options.validations, FEWEST_STEPS_APART)
  return { count: tasks.length * (count + Number(count > 1)), size: samples }
}

async function heldOutOf(job: Job<SamplingOptions>): Promise<{ tasks: Task[]; samples: number }> {
  const { validations, prompts, samples } = job.options
  const episodes = Math.min(EPISODES.most, Math.max(EPISODES.least, prompts * samples))
  // At least two to a task, since some rewards only compare.
  const tasks = validations > 0 ? await job.tasks('validation', Math.floor(episodes / 2)) : []
  return { tasks, samples: Math.floor(episodes / (tasks.length || 1)) }
}
