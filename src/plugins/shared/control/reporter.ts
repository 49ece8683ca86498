/** Decides when a numeric trainer reports, and evaluates its policy then. */
import type { ActRequest, Job, Plays, Policy, Progress, ScoredEpisode, Weights } from 'reins'
import { mean, measureEpisodes, seedFrom, ValidationSchedule } from 'reins'
import { z } from 'zod'
import { refuseBroken, trainingTasks } from './env.ts'

const REPORTS = 25
const VALIDATION_EPISODES = 16

export const reporterOptions = {
  validations: z
    .int()
    .min(1)
    .max(REPORTS)
    .default(REPORTS)
    .describe('How many times in the run to evaluate the policy on validation episodes; the last is at its end'),
}
type Options = z.infer<z.ZodObject<typeof reporterOptions>>

export type NumericPolicy = Required<Pick<Policy, 'act'>> & Pick<Policy, 'inputs'>

/** What a trainer plays in all that takes `steps`, so many `atOnce`. */
export function playsOf({ options }: Job<Options>, steps: number, atOnce = 1): Plays {
  const rounds = Math.ceil(steps / atOnce)
  const validating = { count: Math.min(rounds, options.validations) * VALIDATION_EPISODES, size: 1 }
  return { steps, actions: rounds * atOnce, groups: [validating] }
}

/** Gathers values by name, and gives the mean of each. */
export class Means {
  private values: Record<string, number[]> = {}

  add(name: string, value: number): void {
    this.values[name] ??= []
    this.values[name].push(value)
  }

  /** Adds their `reward` and the environment's metrics. */
  addEpisodes(played: ScoredEpisode[], { metrics }: Job): void {
    const values = measureEpisodes(played, metrics)
    for (const name in values) for (const value of values[name]) this.add(name, value)
  }

  /** It then starts afresh. */
  take(): Record<string, number> {
    const means = Object.entries(this.values).map(([name, values]) => [name, mean(values)])
    this.values = {}
    return Object.fromEntries(means)
  }
}

export class Reporter {
  private readonly means = new Means()
  private readonly reports: ValidationSchedule
  private readonly validations: ValidationSchedule
  private reportedAt: number

  constructor(
    private readonly job: Job<Options>,
    private readonly total: number,
  ) {
    this.reports = new ValidationSchedule(total, REPORTS)
    this.validations = new ValidationSchedule(total, job.options.validations)
    this.reportedAt = job.resumed?.step ?? 0
  }

  isDue(step: number): boolean {
    return this.reports.isDue(step, this.reportedAt)
  }

  /** Each is reported as its mean since the last report. */
  addScalars(scalars: Weights): void {
    for (const name in scalars) this.means.add(name, scalars[name].data[0])
  }

  readonly addEpisode = ({ reward }: ScoredEpisode): void => {
    if (reward !== null) this.means.add('reward/exploring', reward)
    this.means.add('unscored', Number(reward === null))
  }

  /** `reward` and the environment's metrics are those of `policy` on validation tasks, or failing those, training ones. */
  async report(step: number, policy: NumericPolicy): Promise<Omit<Progress, 'checkpoint'>> {
    const { job, total, means, validations } = this
    const { unscored, ...training } = means.take()
    if (validations.isDue(step, this.reportedAt)) means.addEpisodes(await this.validate(policy), job)
    this.reportedAt = step
    const metrics: Record<string, number> = { ...means.take(), ...training, ...(unscored > 0 && { unscored }) }
    const selectionScore = 'reward' in metrics ? validations.selectionScore(step, metrics.reward) : undefined
    return { step: Math.min(step, total), total, metrics, selectionScore }
  }

  private async validate(policy: NumericPolicy): Promise<ScoredEpisode[]> {
    const { job } = this
    const heldOut = await job.tasks('validation', VALIDATION_EPISODES)
    const tasks = heldOut.length > 0 ? heldOut : await trainingTasks(job, VALIDATION_EPISODES)
    const samples = Math.floor(VALIDATION_EPISODES / tasks.length)
    // A stop that is asked for before the first report need not wait for episodes that may never end.
    function act(request: ActRequest): ReturnType<NumericPolicy['act']> {
      job.starting?.throwIfAborted()
      return policy.act(request)
    }
    const groups = await Promise.all(
      tasks.map((task) =>
        job.play(task, { ...policy, name: 'greedy', act }, { samples, seed: seedFrom(job.seed, task.id) }),
      ),
    )
    const played = groups.flat()
    played.forEach(refuseBroken)
    return job.starting?.aborted ? [] : played
  }
}
