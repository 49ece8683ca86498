/** Compares policies on the same tasks with the same seeds and decoding, so that differences are paired. */
import type { Decoding, Episode, ScoredEpisode, Split } from '../contracts/index.ts'
import { Trial, type TrialRequest } from '../episodes/trial.ts'
import type { Workbench } from '../workbench.ts'
import { FAILURE_MODES, measureReplies, measureResult } from './measures.ts'
import { type Interval, mean, meanInterval, proportionInterval } from './statistics.ts'

export interface Result {
  policy: string
  /** Episodes played, of which `failed` did not end and `unscored` ended but got no verdict. */
  n: number
  failed: number
  unscored: number
  metrics: Record<string, Interval>
  /** Against the first policy, task by task. */
  differences?: Record<string, Interval>
}

export interface Evaluation {
  environment: string
  role: string
  split: Split
  rewards: string[]
  decoding: Decoding
  results: Result[]
  /** The episodes behind the results, by policy, then task, then sample. */
  episodes: ScoredEpisode[][][]
}

/** Each metric's mean for each task. Samples of one task are not independent, so tasks are what intervals count. */
type ByTask = Map<string, (number | undefined)[]>

export async function evaluate(workbench: Workbench, policies: string[], request: TrialRequest): Promise<Evaluation> {
  const trial = await Trial.open(workbench, request)
  const played: Episode[][][] = []
  for (const policy of policies) played.push(await trial.play(policy))
  const episodes = await scoreTogether(trial, played)
  const measured = episodes.map((own) => measure(trial, own))

  const results = policies.map((policy, index): Result => {
    const all = episodes[index].flat()
    const failed = all.filter(({ episode }) => episode.ending.status === 'failed').length
    const unscored = all.filter(({ reward }) => reward === null).length - failed
    const result = { policy, n: all.length, failed, unscored, metrics: summarise(measured[index]) }
    return index === 0 ? result : { ...result, differences: differences(measured[index], measured[0]) }
  })
  const { role, decoding, scorer } = trial
  return {
    environment: request.environment,
    role,
    split: request.split,
    rewards: scorer.names,
    decoding,
    results,
    episodes,
  }
}

/** All the policies' episodes of a task form one group, so that a reward that compares can compare them. */
async function scoreTogether({ tasks, scorer, samples }: Trial, played: Episode[][][]): Promise<ScoredEpisode[][][]> {
  const groups = await Promise.all(tasks.map((_, task) => scorer.score(played.flatMap((own) => own[task]))))
  return played.map((_, policy) => groups.map((group) => group.slice(policy * samples, (policy + 1) * samples)))
}

function measure({ scene, role, scorer, samples }: Trial, byTask: ScoredEpisode[][]): ByTask {
  const all = byTask.flat()
  const replies = measureReplies(
    all.map(({ episode }) => episode),
    role,
  )
  const rows = all.map(
    ({ episode, reward, parts }, index): Record<string, number | null> => ({
      reward,
      ...(scorer.names.length > 1 && parts),
      ...measureResult(episode, scene.environment.metrics),
      ...replies[index],
    }),
  )
  const meanOf = (name: string, task: number) => {
    const values = rows.slice(task * samples, (task + 1) * samples).flatMap((row) => row[name] ?? [])
    return values.length > 0 ? mean(values) : undefined
  }
  const names = new Set(rows.flatMap(Object.keys))
  return new Map([...names].map((name) => [name, byTask.map((_, task) => meanOf(name, task))]))
}

function summarise(measured: ByTask): Record<string, Interval> {
  const intervals = [...measured].map(([name, byTask]) => {
    const values = byTask.filter((value) => value !== undefined)
    return [
      name,
      FAILURE_MODES.includes(name)
        ? proportionInterval(mean(values) * values.length, values.length)
        : meanInterval(values),
    ]
  })
  return Object.fromEntries(intervals)
}

function differences(own: ByTask, first: ByTask): Record<string, Interval> {
  const intervals = [...own].flatMap(([name, byTask]) => {
    const against = first.get(name)
    if (!against) return []
    const gaps = byTask.flatMap((value, task) =>
      value === undefined || against[task] === undefined ? [] : value - against[task],
    )
    return [[name, meanInterval(gaps)]]
  })
  return Object.fromEntries(intervals)
}
