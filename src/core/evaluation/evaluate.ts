/** Compares policies on the same tasks with the same seeds and decoding, so that differences are paired. */
import type { Decoding, Episode, ScoredEpisode, Split } from '../contracts/index.ts'
import { costOf } from '../cost/spend.ts'
import type { TableRow } from '../datasets/write-table.ts'
import { checkPolicy } from '../episodes/policies.ts'
import { Scorer } from '../episodes/score.ts'
import { Trial, type TrialRequest } from '../episodes/trial.ts'
import { tallyIn } from '../review/tally.ts'
import type { Interval } from '../statistics.ts'
import type { Workbench } from '../workbench.ts'
import { averageByTask, differences, type Measured, outcome, paired, summarise } from './by-task.ts'
import { type Case, caseAnswerOf, episodeColumns } from './cases.ts'
import { divergences, referenceModelOf } from './divergence.ts'
import { frontierOf, type Point } from './frontier.ts'
import { leakWarnings } from './leaks.ts'
import { measureCost, measureReplies, measureResult, warningsIn } from './measures.ts'
import { JUDGE, Metrics, type Values } from './metrics.ts'
import { judged, judgeWarnings, type WinRate, winRateOf } from './wins.ts'

export interface EvaluationRequest extends TrialRequest {
  /** A model that also compares each policy's episodes with the first policy's, and judges for the `metrics` that need one. */
  judge?: string
  /** Rewards to report that do not count towards `reward`. */
  metrics?: string[]
}

export interface Result {
  policy: string
  /** Episodes played, of which `failed` did not end and `unscored` ended but got no verdict. */
  n: number
  failed: number
  unscored: number
  /** For each reward that is reported as a metric, the episodes that ended but got no verdict from it. */
  unscoredBy?: Record<string, number>
  /** For a team, the time that all its episodes took, played side by side. */
  seconds?: number
  metrics: Record<string, Interval>
  /** Against the first policy, task by task. */
  differences?: Record<string, Interval>
  winRates?: Partial<Record<'reward' | 'judge' | 'votes', WinRate>>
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
  /** What its calls to endpoints came to, those of judges and embedders included. */
  cost?: ReturnType<typeof costOf>
  /** One for each episode. They are for export, and are not saved with the rest. */
  rows?: TableRow[]
}

export async function evaluate(shared: Workbench, policies: string[], request: EvaluationRequest): Promise<Evaluation> {
  const workbench = { ...shared, meter: shared.meter.part() }
  const { environment, data, split, judge } = request
  const settings = { ...(judge && { 'judge.model': judge }), ...request.settings }
  const extras = new Metrics(
    workbench,
    request.metrics ?? [],
    settings,
    workbench.plugins.environment(environment).measures,
  )
  const trial = await Trial.open(workbench, { ...request, settings: extras.settings }, [
    ...extras.readers,
    ...(judge ? [JUDGE] : []),
  ])
  const { role, decoding, scene, scorer } = trial
  await extras.prepare(scene, role)
  // A numeric role has no replies to compare, but the answers that its choices led to can be judged.
  const compares = judge && (scene.environment.roles[role].kind === 'chat' || !extras.readers.includes(JUDGE))
  const judging =
    compares &&
    new Scorer(workbench, scene, role, [JUDGE], { ...settings, 'judge.model': judge, 'judge.mode': 'pairwise' })
  const reference = referenceModelOf(workbench, policies, decoding)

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
  // All the policies' episodes of a task form one group, so that a reward that compares can compare them.
  const groups = transposed(played, trial.samples)
  const scoredGroups = await Promise.all(groups.map((group) => scorer.score(group)))
  const scored = transposed(scoredGroups, trial.samples)
  const extra = transposed(await extras.measure(groups, scoredGroups), trial.samples)
  const rows: TableRow[][] = []

  const results: Result[] = []
  let first: Measured | undefined
  for (const [index, policy] of policies.entries()) {
    workbench.onActivity({ text: `Measuring ${policy}`, done: index, total: policies.length })
    const kl = reference ? await divergences(workbench, reference, policy, played[index], role) : []
    const values = measure(trial, scored[index], extra[index], kl, index > 0 ? played[0] : undefined)
    const measured = averageByTask(values, trial.samples)
    rows.push(
      played[index].map((episode, at) => ({
        ...episodeColumns(episode, role, policy, at % trial.samples),
        ...values[at],
      })),
    )
    const named = Object.keys(extra[index][0])
    const failed = played[index].filter(({ ending }) => ending.status === 'failed').length
    const unscored = scored[index].filter(({ reward }) => reward === null).length - failed
    const result: Result = {
      policy,
      n: played[index].length,
      failed,
      unscored,
      unscoredBy: Object.fromEntries(
        named.map((name) => [name, extra[index].filter((row) => row[name] === null).length - failed]),
      ),
      seconds: seconds[index],
      metrics: summarise(measured, [...(scene.environment.metrics ?? []), ...named]),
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
    answers: scored.map((own) => caseAnswerOf(own[task * trial.samples], role)),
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
    warnings: [
      ...warningsIn(played.flat()),
      ...leakWarnings(workbench.workspace, policies, request),
      ...judgeWarnings(results, cases.length),
      ...extras.warnings,
    ],
    cost: costOf(workbench.meter.spent),
    rows: rows.flat(),
  }
}

/** Turns a list for each policy into a list for each task, or back again. A policy has `samples` items for each task. */
function transposed<Item>(lists: Item[][], samples: number): Item[][] {
  return Array.from({ length: lists[0].length / samples }, (_, index) =>
    lists.flatMap((list) => list.slice(index * samples, (index + 1) * samples)),
  )
}

function measure(
  { scene, role, scorer }: Trial,
  scored: ScoredEpisode[],
  extra: Values[],
  kl: (number | undefined)[],
  baseline?: Episode[],
): Record<string, number | null | undefined>[] {
  const replies = measureReplies(
    scored.map(({ episode }) => episode),
    role,
    baseline,
  )
  return scored.map(({ episode, reward, parts }, index) => ({
    reward,
    ...(scorer.names.length > 1 && parts),
    ...measureResult(episode, scene.environment.metrics),
    ...extra[index],
    ...(isTeam(scene) && measureCost(episode)),
    kl: kl[index],
    ...replies[index],
  }))
}

/** Where several roles are played by models, how much they are called is a result too. */
function isTeam({ environment }: Trial['scene']): boolean {
  return Object.values(environment.roles).filter(({ kind }) => kind === 'chat').length > 1
}
