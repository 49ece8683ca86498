/** Compares policies on the same tasks with the same seeds and decoding, so that differences are paired. */
import type { Decoding, Episode, ScoredEpisode, Split } from '../contracts/index.ts'
import { turnsOf } from '../episodes/journal.ts'
import { checkPolicy } from '../episodes/policies.ts'
import { Scorer } from '../episodes/score.ts'
import { Trial, type TrialRequest } from '../episodes/trial.ts'
import { tallyIn } from '../review/tally.ts'
import type { Workbench } from '../workbench.ts'
import { averageByTask, differences, type Measured, outcome, paired, shareOf, summarise } from './by-task.ts'
import { divergences, referenceOf } from './divergence.ts'
import { frontierOf, type Point } from './frontier.ts'
import { leakWarnings } from './leaks.ts'
import { measureCost, measureReplies, measureResult } from './measures.ts'
import type { Interval } from './statistics.ts'

export interface EvaluationRequest extends TrialRequest {
  /** A model that also compares each policy's episodes with the first policy's. */
  judge?: string
}

/** How often a policy beat the first, out of `n` comparisons. A tie counts as half, except in votes, which leave ties out. */
export type WinRate = Interval & { n: number }

export interface Result {
  policy: string
  /** Episodes played, of which `failed` did not end and `unscored` ended but got no verdict. */
  n: number
  failed: number
  unscored: number
  /** For a team, the time that all its episodes took, played side by side. */
  seconds?: number
  metrics: Record<string, Interval>
  /** Against the first policy, task by task. */
  differences?: Record<string, Interval>
  winRates?: Partial<Record<'reward' | 'judge' | 'votes', WinRate>>
}

/** One task, and the first episode of each policy on it. */
export interface Case {
  prompt: string
  answers: { text: string; reward: number | null; unfinished: boolean; error?: string }[]
}

export interface Evaluation {
  environment: string
  role: string
  data?: string
  split: Split
  seed: number
  /** Each as `reward`, or `reward:weight`. */
  rewards: string[]
  decoding: Decoding
  /** The model that `kl` is measured from. */
  reference?: string
  results: Result[]
  frontier: Point[]
  cases: Case[]
  /** Reasons not to take the results at face value. */
  warnings: string[]
}

const JUDGE = 'judge'

export async function evaluate(
  workbench: Workbench,
  policies: string[],
  request: EvaluationRequest,
): Promise<Evaluation> {
  const { environment, data, split, judge } = request
  const settings = { ...(judge && { 'judge.model': judge }), ...request.settings }
  const trial = await Trial.open(workbench, { ...request, settings }, judge ? [JUDGE] : [])
  const { role, decoding, scene, scorer } = trial
  const judging =
    judge &&
    new Scorer(workbench, scene, role, [JUDGE], { ...settings, 'judge.model': judge, 'judge.mode': 'pairwise' })
  const reference = referenceOf(workbench, policies, decoding)

  // Playing can take minutes, which a wrong name further down the list should not cost.
  for (const policy of policies)
    if (!Object.hasOwn(scene.environment.baselines ?? {}, policy)) await checkPolicy(workbench, policy)
  if (judge) await checkPolicy(workbench, judge)

  const played: Episode[][] = []
  const seconds: number[] = []
  for (const policy of policies) {
    const began = performance.now()
    played.push((await trial.play(policy)).flat())
    if (isTeam(scene)) seconds.push((performance.now() - began) / 1000)
  }
  const scored = await scoreTogether(scorer, played, trial.samples)

  const results: Result[] = []
  let first: Measured | undefined
  for (const [index, policy] of policies.entries()) {
    workbench.onActivity({ text: `Measuring ${policy}`, done: index, total: policies.length })
    const kl = reference ? await divergences(workbench, reference, policy, played[index], role) : []
    const measured = measure(trial, scored[index], kl, index > 0 ? played[0] : undefined)
    const failed = played[index].filter(({ ending }) => ending.status === 'failed').length
    const unscored = scored[index].filter(({ reward }) => reward === null).length - failed
    const result: Result = {
      policy,
      n: played[index].length,
      failed,
      unscored,
      seconds: seconds[index],
      metrics: summarise(measured, scene.environment.metrics),
    }
    if (first) {
      const { wins, losses, winRate } = tallyIn(workbench.workspace, policy, policies[0])
      result.differences = differences(measured, first)
      result.winRates = {
        reward: winRateOf(paired(measured.get('reward'), first.get('reward'), outcome)),
        judge: judging ? winRateOf(await judged(judging, played[index], played[0], trial.samples)) : undefined,
        votes: winRate && { ...winRate, n: wins + losses },
      }
    }
    first ??= measured
    results.push(result)
  }
  workbench.onActivity({ text: 'Measured', done: 1, total: 1 })

  const cases = trial.tasks.map(({ id, prompt }, task) => ({
    prompt: prompt || id,
    answers: scored.map((own) => answerOf(own[task * trial.samples], role)),
  }))
  return {
    environment,
    role,
    data,
    split,
    seed: workbench.seed,
    rewards: scorer.weighted,
    decoding,
    reference: reference?.name,
    results,
    frontier: frontierOf(results),
    cases,
    warnings: [...leakWarnings(workbench.workspace, policies, request), ...judgeWarnings(results, cases.length)],
  }
}

/** All the policies' episodes of a task form one group, so that a reward that compares can compare them. */
async function scoreTogether(scorer: Scorer, played: Episode[][], samples: number): Promise<ScoredEpisode[][]> {
  const part = <T>(list: T[], index: number) => list.slice(index * samples, (index + 1) * samples)
  const groups = await Promise.all(
    Array.from({ length: played[0].length / samples }, (_, task) =>
      scorer.score(played.flatMap((own) => part(own, task))),
    ),
  )
  return played.map((_, policy) => groups.flatMap((group) => part(group, policy)))
}

function measure(
  { scene, role, scorer, samples }: Trial,
  scored: ScoredEpisode[],
  kl: (number | undefined)[],
  baseline?: Episode[],
): Measured {
  const replies = measureReplies(
    scored.map(({ episode }) => episode),
    role,
    baseline,
  )
  const rows = scored.map(({ episode, reward, parts }, index) => ({
    reward,
    ...(scorer.names.length > 1 && parts),
    ...measureResult(episode, scene.environment.metrics),
    ...(isTeam(scene) && measureCost(episode)),
    kl: kl[index],
    ...replies[index],
  }))
  return averageByTask(rows, samples)
}

/** Where several roles are played by models, how much they are called is a result too. */
function isTeam({ environment }: Trial['scene']): boolean {
  return Object.values(environment.roles).filter(({ kind }) => kind === 'chat').length > 1
}

/** The judge's verdict on each task where it gave one. */
async function judged(judging: Scorer, own: Episode[], first: Episode[], samples: number): Promise<number[]> {
  const verdicts = await Promise.all(own.map((episode, index) => judging.score([episode, first[index]])))
  const byTask = averageByTask(
    verdicts.map(([{ reward }]) => ({ reward })),
    samples,
  )
  return byTask.get('reward')?.filter((value) => value !== undefined) ?? []
}

function judgeWarnings(results: Result[], tasks: number): string[] {
  return results.flatMap(({ policy, winRates }) => {
    const missing = tasks - (winRates?.judge?.n ?? tasks)
    return missing > 0
      ? `The judge gave no readable verdict on ${policy} in ${missing} of ${tasks} tasks, which its win rate leaves out.`
      : []
  })
}

function winRateOf(outcomes: number[]): WinRate {
  return { ...shareOf(outcomes), n: outcomes.length }
}

/** What the role said. For one that says nothing, what the others did, or else the episode's result. */
function answerOf({ episode, reward }: ScoredEpisode, role: string): Case['answers'][number] {
  const { ending } = episode
  const own = turnsOf(episode, role)
  const turns = own.length > 0 ? own : turnsOf(episode)
  const said = turns.map(({ role: speaker, message: { content, toolCalls = [] } }) =>
    [
      ...(speaker === role ? [] : [`[${speaker}]`]),
      content,
      ...toolCalls.map((call) => `${call.name}(${call.arguments})`),
    ].join('\n'),
  )
  return {
    text: turns.length === 0 && ending.status === 'done' ? JSON.stringify(ending.result) : said.join('\n\n'),
    reward,
    unfinished: own.at(-1)?.finish === 'length',
    error: ending.status === 'failed' ? ending.error : undefined,
  }
}
