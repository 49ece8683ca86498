/** Plays tasks with the model in training, and keeps the tokens that it sampled and no others. */

import { Failure, UserError } from '../base/errors.ts'
import { seedFrom } from '../base/random.ts'
import { deviation, mean, sum } from '../base/statistics.ts'
import type { Job, Message, Policy, ScoredEpisode, Task } from '../contracts/index.ts'
import { turnsOf } from '../contracts/journal.ts'
import { sequenceOf, unforced } from '../models/forward/replies.ts'
import type { Network } from '../models/weights/network.ts'
import { type Fault, Feed, faultInWords, type Limit } from './feed.ts'
import { longestFor } from './length-limit.ts'
import type { SamplingOptions } from './options.ts'
import { lengthOf, symptomsOf } from './symptoms.ts'

/** One episode of the role being trained. The lists have a number for each token that it chose, turn after turn. */
export type Trajectory = {
  sequences: { tokens: number[]; start: number; allowed?: number[][] }[]
  /** Under the policy that sampled them, at its temperature. */
  logProbs: number[]
  /** Under the model that the run started from, if the trainer has `reference`. If not, the same as `logProbs`. */
  reference: number[]
  /** A turn's own reward lands on the last token chosen by its end, and the rest on the episode's. */
  rewards: number[]
  reward: number
}

/** A model in training that can play. */
export interface Player {
  network: Network
  policy(): Policy
  /** The log-probability of each sampled token under the model that the run started from. */
  referenceOf(trajectories: Trajectory[]): Promise<number[][]>
  /**
   * The same under the weights as they are, as training will compute it, or none where the sampler's own will do.
   * A ratio that `isClipped` has to start from 1.
   */
  reread(trajectories: Trajectory[], isClipped: boolean): Promise<number[][]>
  /** The value head's output at each sampled token, where there is one. */
  valuesOf?(trajectories: Trajectory[]): Promise<number[][]>
}

interface Played {
  /** The trajectories of each task. Episodes that failed, got no verdict, had no choice or are too long are left out, and counted. */
  groups: Trajectory[][]
  metrics: Record<string, number>
  samples: ScoredEpisode[]
}

/** Refuses a job that has nothing to sample. */
export async function checkSampling(job: Job<SamplingOptions>): Promise<void> {
  if (job.role.kind !== 'chat')
    throw new UserError(`The role "${job.role.name}" takes numbers, not text. Choose a chat role with --role.`)
  const [task] = await job.tasks('train', 1)
  if (!task)
    throw new UserError(
      `${job.data ?? 'The environment'} has no tasks in its train split. Give --data with more prompts.`,
    )
}

/** Returns a function that plays a round. What it plays depends only on the seed, the round's number and the weights. */
export async function openRollouts(
  job: Job<SamplingOptions>,
  learner: Player,
  /** How many episodes a loss reads together. */
  sides: 1 | 2,
): Promise<(round: number) => Promise<Played>> {
  const { prompts, samples, temperature, maxTokens } = job.options
  const { architecture } = learner.network
  const tokens = longestFor(architecture, sides)
  const limit: Limit = { tokens, setBy: tokens === architecture.maxTokens ? 'context' : 'memory' }
  const room = tokens - Math.min(maxTokens, tokens / 2)
  const encode = (task: Task): Task | Fault => (fitsIn(room, task, learner.network) ? task : 'long')
  const feed = await Feed.open(job, await job.tasks('train'), { limit, encode, batchSize: prompts })
  const isShort = ({ sequences }: Trajectory) => sequences.every((sequence) => sequence.tokens.length <= tokens)
  const policy = learner.policy()
  const decoding = { temperature, topP: 1, maxTokens }

  return async (round) => {
    const play = (task: Task, index: number) =>
      job.play(task, policy, { samples, decoding, seed: seedFrom(job.seed, round, index) })
    const scored = await Promise.all(feed.batchAt(round).map(play))
    const all = scored.flat()
    const played = scored.map((group) => group.flatMap((each) => trajectoryOf(each, job.role.name) ?? []))
    const groups = played.map((group) => group.filter(isShort)).filter((group) => group.length > 0)
    const errors: string[] = []
    let blamed: string | undefined
    for (const { episode, reward } of all) {
      if (episode.ending.status !== 'failed') continue
      if (reward === null) errors.push(episode.ending.error)
      else blamed = episode.ending.error
    }
    if (!played.flat().every(isShort))
      errors.push(
        `A conversation went ${faultInWords('long', limit)}. Shorten it, or lower maxTokens or the model's reasoningTokens.`,
      )
    const [error] = errors
    if (groups.length === 0 && (error || round === 1)) {
      throw new Failure(
        error ??
          `No episode of "${job.role.name}" got a reward for a reply of its own choosing. Check that the rewards can score these tasks.`,
      )
    }
    if (blamed) job.note(`An episode failed and got the lowest reward: ${blamed}`)
    if (error) job.note(`An episode failed and was left out: ${error}`)
    const metrics = { ...metricsOf(groups, all, job.role.name), ...feed.metrics }
    return { groups, metrics, samples: all }
  }
}

/** What an environment adds to a task shows only once it is played. */
function fitsIn(room: number, { history = [], prompt }: Task, { tokenizer }: Network): boolean {
  const messages: Message[] = [...history, { role: 'user', content: prompt }]
  // A token takes at least a byte, so most tasks need no tokenising.
  return Buffer.byteLength(JSON.stringify(messages)) <= room / 2 || tokenizer.prompt(messages).length <= room
}

export function trajectoryOf({ episode, reward, turns: credits }: ScoredEpisode, role: string): Trajectory | undefined {
  const trajectory: Omit<Trajectory, 'reward' | 'reference'> = { sequences: [], logProbs: [], rewards: [] }
  const { sequences, logProbs, rewards } = trajectory
  for (const { id, sampled } of turnsOf(episode, role)) {
    const sequence = sampled && sequenceOf(sampled)
    if (sequence) sequences.push(sequence)
    for (const logProb of sampled ? unforced(sampled.logProbs, sampled.allowed) : []) {
      logProbs.push(logProb)
      rewards.push(0)
    }
    if (rewards.length > 0) rewards[rewards.length - 1] += credits[id] ?? 0
  }
  if (reward === null || sequences.length === 0) return undefined
  rewards[rewards.length - 1] += reward - sum(rewards)
  return { ...trajectory, reward, reference: logProbs }
}

/** `kl` is Schulman's k3 estimate in nats a token, as in TRL's GRPO. `kl/episode` is the summed log-ratio (k1) in nats. */
export function klMetrics(trajectories: Trajectory[]): Record<string, number> {
  const logRatios = trajectories.flatMap(({ logProbs, reference }) =>
    logProbs.map((logProb, index) => logProb - reference[index]),
  )
  if (logRatios.length === 0) return {}
  return {
    kl: mean(logRatios.map((ratio) => Math.exp(-ratio) + ratio - 1)),
    'kl/episode': sum(logRatios) / trajectories.length,
  }
}

function metricsOf(groups: Trajectory[][], all: ScoredEpisode[], role: string): Record<string, number> {
  const kept = groups.flat()
  const left = { 'episodes/left_out': all.length - kept.length }
  if (kept.length === 0) return left
  const spreads = groups.map((group) => deviation(group.map(({ reward }) => reward)))
  const turns = all.flatMap(({ episode }) => turnsOf(episode, role))
  const names = Object.keys(all[0].parts)
  const parts = names.map((name) => [`rewards/${name}/mean`, mean(all.flatMap(({ parts }) => parts[name] ?? []))])
  return {
    reward: mean(kept.map(({ reward }) => reward)),
    reward_std: mean(spreads),
    ...Object.fromEntries(parts),
    frac_reward_zero_std: mean(spreads.map((spread) => Number(spread < 1e-8))),
    'completions/mean_length': mean(kept.map(lengthOf)),
    'completions/clipped_ratio': mean(turns.map(({ finish }) => Number(finish === 'length'))),
    ...symptomsOf(groups),
    ...left,
  }
}
