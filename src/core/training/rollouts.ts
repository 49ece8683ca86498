/** Plays tasks with the model in training, and keeps the tokens that it sampled and no others. */

import type { Job, Progress, ScoredEpisode, Task } from '../contracts/index.ts'
import { turnsOf } from '../episodes/journal.ts'
import { Failure, UserError } from '../errors.ts'
import type { Sequence } from '../models/text/tokenizer.ts'
import { seedFrom } from '../random.ts'
import { deviation, mean, sum } from '../statistics.ts'
import type { Learner } from './learner.ts'
import type { SamplingOptions } from './options.ts'
import { batches } from './schedule.ts'
import { symptomsOf } from './symptoms.ts'

/** One episode of the role being trained. The lists have a number for each sampled token, turn after turn. */
export type Trajectory = {
  sequences: { tokens: number[]; start: number }[]
  /** Under the policy that sampled them, at its temperature. */
  logProbs: number[]
  /** A turn's own reward lands on its last token, and the rest on the episode's. */
  rewards: number[]
  reward: number
}

export interface Round {
  /** The trajectories of each task. Episodes that failed or got no verdict are left out, and counted. */
  groups: Trajectory[][]
  metrics: Record<string, number>
  /** What the round adds to a step's progress. */
  progress: Pick<Progress, 'merit' | 'samples' | 'trainedOn'>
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
  learner: Learner,
): Promise<(round: number) => Promise<Round>> {
  const { prompts, samples, temperature, maxTokens } = job.options
  const tasksAt = batches(await job.tasks('train'), prompts, job.seed)
  const policy = learner.policy()
  const decoding = { temperature, topP: 1, maxTokens }

  return async (round) => {
    const play = (task: Task, index: number) =>
      job.play(task, policy, { samples, decoding, seed: seedFrom(job.seed, round, index) })
    const scored = await Promise.all(tasksAt(round).map(play))
    const all = scored.flat()
    const groups = scored
      .map((group) => group.flatMap((each) => trajectoryOf(each, job.role.name) ?? []))
      .filter((group) => group.length > 0)
    const [error] = all.flatMap(({ episode: { ending } }) => (ending.status === 'failed' ? ending.error : []))
    if (groups.length === 0 && (error || round === 1)) {
      throw new Failure(
        error ?? `No episode of "${job.role.name}" got a reward. Check that the rewards can score these tasks.`,
      )
    }
    if (error) job.note(`An episode failed and was left out: ${error}`)
    const metrics = metricsOf(groups, all, job.role.name)
    // Rows give a round its prompts, and it learns from none of their ratings.
    return { groups, metrics, progress: { merit: metrics.reward, samples: all, trainedOn: [] } }
  }
}

export function trajectoryOf({ episode, reward, turns: credits }: ScoredEpisode, role: string): Trajectory | undefined {
  const turns = turnsOf(episode, role).flatMap(({ id, sampled }) =>
    sampled?.tokens.length ? [{ id, ...sampled }] : [],
  )
  if (reward === null || turns.length === 0) return undefined
  const rewards = turns.flatMap(({ id, tokens }) =>
    tokens.map((_, index) => (index === tokens.length - 1 ? (credits[id] ?? 0) : 0)),
  )
  rewards[rewards.length - 1] += reward - sum(rewards)
  const sequences = turns.map(
    ({ prompt, tokens }): Sequence => ({ tokens: [...prompt, ...tokens], start: prompt.length }),
  )
  return { sequences, logProbs: turns.flatMap(({ logProbs }) => logProbs), rewards, reward }
}

/** Adds the reference's log-probability of each sampled token. */
export async function withReference<Item extends Trajectory>(
  learner: Learner,
  trajectories: Item[],
  temperature: number,
): Promise<(Item & { reference: number[] })[]> {
  if (!learner.hasMoved) return trajectories.map((trajectory) => ({ ...trajectory, reference: trajectory.logProbs }))
  const read = await learner.referenceLogProbs(
    trajectories.flatMap(({ sequences }) => sequences),
    temperature,
  )
  const references = regroup(read, trajectories)
  return trajectories.map((trajectory, index) => ({ ...trajectory, reference: references[index] }))
}

/** Joins what was read for each sequence into one list for each trajectory. */
export function regroup(read: Float32Array[], trajectories: Trajectory[]): number[][] {
  const left = [...read]
  return trajectories.map(({ sequences }) => left.splice(0, sequences.length).flatMap((values) => [...values]))
}

/** `kl` is Schulman's k3 estimate in nats a token, as in TRL's GRPO. `kl/episode` is the summed log-ratio (k1) in nats. */
export function klMetrics(trajectories: (Trajectory & { reference: number[] })[]): Record<string, number> {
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
    'completions/mean_length': mean(kept.map(({ logProbs }) => logProbs.length)),
    'completions/clipped_ratio': mean(turns.map(({ finish }) => Number(finish === 'length'))),
    ...symptomsOf(groups),
    ...left,
  }
}
