/**
 * Gymnasium's `env.step` over a Reins environment. There the environment calls the policy, so this one holds the
 * episode at each `act` until it is given the action. When an episode ends, it resets by itself.
 */
import { type ActRequest, type Job, type ScoredEpisode, seedFrom, type Task, UserError } from 'reins'
import type { Spaces } from './spaces.ts'

export interface StepResult {
  reward: number
  /** The episode is over, whether it terminated or was truncated. */
  done: boolean
  /** Where a truncated episode stood. It would have gone on, so a trainer bootstraps from here. */
  truncatedAt?: number[]
}

/** Enough to play the episode under way again, up to where it was. */
export type EnvState = { episode: number; actions: number[][] }

/** So many episodes in a row with nothing to learn from mean that the environment is broken. */
const PATIENCE = 50

export class Env {
  observation: number[] = []
  /** The action mask, if the environment gave one. */
  allowed?: boolean[]
  state: EnvState = { episode: 0, actions: [] }
  /** The episode's return so far, and how much of it `step` has given out. */
  private earned = 0
  private given = 0
  private uselessEpisodes = 0
  private onEpisode?: (episode: ScoredEpisode) => void
  private sendAction: (action: number[]) => void = () => {}
  private waiting?: { resolve(ended?: ScoredEpisode): void; reject(error: unknown): void }

  private constructor(
    private readonly job: Job,
    private readonly tasks: Task[],
    private readonly index: number,
  ) {}

  /** Opens `count` parallel environments, each where `saved` left it. `onEpisode` hears of each episode that ends. */
  static async open(job: Job, count: number, onEpisode: Env['onEpisode'], saved: EnvState[] = []): Promise<Env[]> {
    const tasks = await trainingTasks(job)
    const envs = Array.from({ length: count }, (_, index) => new Env(job, tasks, index))
    for (const [index, env] of envs.entries()) {
      await env.reset(saved[index]?.episode ?? 0)
      for (const action of saved[index]?.actions ?? []) await env.step(action)
      env.onEpisode = onEpisode
    }
    return envs
  }

  async step(action: number[]): Promise<StepResult> {
    const { observation } = this
    this.state.actions.push(action)
    const ended = await this.resume(() => this.sendAction(action))
    // Rewards that score the whole episode land on its last step.
    const total = ended?.reward ?? this.earned
    const reward = total - this.given
    this.given = total
    if (!ended) return { reward, done: false }

    if (ended.reward === null) this.countUseless(ended)
    else this.uselessEpisodes = 0
    this.onEpisode?.(ended)
    await this.reset(this.state.episode + 1)
    const { ending } = ended.episode
    if (ending.status === 'truncated' && ending.role === this.job.role.name)
      return { reward, done: true, truncatedAt: ending.observation }
    // An episode that got no score counts as truncated: its rest is worth what the critic expected, not 0.
    return { reward, done: true, truncatedAt: ended.reward === null ? observation : undefined }
  }

  private async reset(episode: number): Promise<void> {
    const seed = seedFrom(this.job.seed, 'lane', this.index, episode)
    this.state = { episode, actions: [] }
    this.earned = this.given = 0
    const act = ({ observation, allowed }: ActRequest) =>
      new Promise<number[]>((resolve) => {
        this.observation = observation
        this.allowed = allowed
        this.sendAction = resolve
        this.waiting?.resolve()
      })
    const onReward = (value: number) => {
      this.earned += value
    }
    const inputs = (this.job.resumed?.info as { spaces?: Spaces } | undefined)?.spaces?.inputs
    const ended = await this.resume(() =>
      this.job.play(this.tasks[seed % this.tasks.length], { name: 'explorer', inputs, act }, { seed, onReward }).then(
        ([scored]) => this.waiting?.resolve(scored),
        (error) => this.waiting?.reject(error),
      ),
    )
    if (!ended) return
    this.countUseless(ended)
    await this.reset(episode + 1)
  }

  /** Lets the episode run until it asks for an action, or ends. */
  private resume(release: () => void): Promise<ScoredEpisode | undefined> {
    return new Promise((resolve, reject) => {
      this.waiting = { resolve, reject }
      release()
    })
  }

  private countUseless(scored: ScoredEpisode): void {
    refuseBroken(scored)
    if (++this.uselessEpisodes < PATIENCE) return
    const { ending } = scored.episode
    if (ending.status === 'failed') throw new UserError(ending.error)
    const { role } = this.job
    const lack = scored.reward === null ? 'got no verdict from the rewards' : `never asked "${role.name}" to act`
    throw new UserError(`${PATIENCE} episodes in a row ${lack}, so there is nothing to learn from.`)
  }
}

/** Training passes over an episode that merely failed, and stops where the environment itself is at fault. */
export function refuseBroken({ episode: { ending } }: ScoredEpisode): void {
  if (ending.status === 'failed' && ending.broken) throw new UserError(ending.error)
}

export async function trainingTasks(job: Job, limit?: number): Promise<Task[]> {
  const tasks = await job.tasks('train', limit)
  if (tasks.length > 0) return tasks
  throw new UserError(`${job.data ?? 'The environment'} has no tasks in its train split.`)
}
