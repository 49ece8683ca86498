/** Compares policies on the same tasks with the same seeds and decoding, so that differences are paired. */

import { type Settings, settingsFor } from '../../base/options.ts'
import type { Interval } from '../../base/statistics.ts'
import type { Decoding, Episode, Reply, ScoredEpisode, Split } from '../../contracts/index.ts'
import { turnsOf } from '../../contracts/journal.ts'
import type { Precision } from '../../contracts/models.ts'
import type { TableRow } from '../../data/write-table.ts'
import { type Cause, causesOf, hasFailed, type Measures } from '../../episodes/failures.ts'
import { warningsOf } from '../../episodes/play.ts'
import { type HostedPrecision, hostedPrecision, routeOf } from '../../models/backend.ts'
import type { Verdict } from '../../store/runs/report.ts'
import { costOf } from '../../store/spend.ts'
import { announce } from '../cost/forecast.ts'
import { CAST } from '../names/environment.ts'
import { checkPolicy, precisionOf } from '../names/policies.ts'
import { pairwiseScorer } from '../names/score.ts'
import type { ReplyLog, Seeded } from '../playing/reply-log.ts'
import { EvaluationSetup, type SetupRequest } from '../playing/setup.ts'
import { tallyIn } from '../review/tally.ts'
import { TrainedOn } from '../runs/job/trained-on.ts'
import type { Workbench } from '../workbench.ts'
import { type Case, caseAnswerOf, episodeColumns } from './cases.ts'
import { Comparison, judged, judgeWarnings, type WinRate, winRateOf } from './comparison.ts'
import { divergences, frontierOf, localSource, type Point, referenceModelOf } from './divergence.ts'
import { measureCost, measureReplies, measureResult } from './measures.ts'
import { conditionsOf } from './method.ts'
import { Metrics, type Values } from './metrics.ts'
import { comparableSources, marginsOf, PREFERENCE, pairsFor } from './preference.ts'
import { verdictByOpinion, WAYS_TO_A_VERDICT } from './verdict.ts'

export interface EvaluationRequest extends SetupRequest {
  /** A model that also compares each policy's episodes with the first policy's, and judges for the `metrics` that need one. */
  judge?: string
  /** Rewards to report that do not count towards `reward`. */
  metrics?: string[]
  /** Nobody asked for the environment's own reward, which then gives no verdict, and may be left out altogether. */
  usualReward?: 'shown' | 'hidden'
  /** The verdict follows the pairs and ratings in `rows`. */
  byPreference?: boolean
  /** Why these tasks and this measure were chosen, where the user did not choose them. */
  why?: { tasks?: string; measure?: string }
}

/** A request as a user makes it. */
export type Asked = Partial<EvaluationRequest> & Pick<EvaluationRequest, 'tasks'>

export interface Result {
  policy: string
  /** Episodes played, of which `failed` did not end and `unscored` ended but got no verdict. */
  n: number
  failed: number
  unscored: number
  /** Why episodes failed. */
  causes?: Cause[]
  /** For each reward that is reported as a metric, the episodes that ended but got no verdict from it. */
  unscoredBy?: Record<string, number>
  /** For a team, the time that all its episodes took, played side by side. */
  seconds?: number
  /** The environment's options that came from a run. */
  inherited?: Settings
  /** The chat roles that another model played. */
  cast?: Record<string, string>
  /** That of a local model's frozen weights. */
  precision?: Precision | HostedPrecision
  /** Where a local model ran, if not on Reins's own engines. */
  backend?: string
  /** Settings of the decoding that its endpoint did not take. */
  ignored?: Reply['ignored']
  metrics: Record<string, Interval>
  /** Against the first policy, task by task. */
  differences?: Record<string, Interval>
  winRates?: Partial<Record<'reward' | 'preference' | 'judge' | 'votes', WinRate>>
  verdict?: Verdict
  reason?: string
}

export interface Evaluation {
  environment: string
  role: string
  data?: string
  split: Split
  seed: number
  /** How many tasks were `played`, of those `available` unless they are endless, and how many more were `trainedOn`. */
  tasks?: { played: number; available?: number; trainedOn: number }
  /** The metric that verdicts follow, if there is one. */
  objective?: string
  /** Each as `reward`, or `reward:weight`. */
  rewards: string[]
  decoding: Decoding
  /** The model that `kl` is measured from. */
  reference?: string
  results: Result[]
  frontier: Point[]
  cases: Case[]
  /** What was chosen for the user, and why. */
  notes?: string[]
  /** Reasons not to take the results at face value. */
  warnings: string[]
  /** What its calls to endpoints came to, those of judges and embedders included. */
  cost?: ReturnType<typeof costOf>
  /** One for each episode. They are for export, and are not saved with the rest. */
  rows?: TableRow[]
}

export async function evaluate(
  workbench: Workbench,
  policies: string[],
  request: EvaluationRequest,
  log?: ReplyLog,
): Promise<Evaluation> {
  const resolver: Seeded = { ...(log?.attach(workbench) ?? workbench), meter: workbench.meter.part() }
  const { environment, data, split, judge, usualReward, byPreference, rows = [] } = request
  const isRewarded = usualReward !== 'hidden'
  const usualMetrics = resolver.plugins.environment(environment).measures
  const extras = new Metrics(resolver, request.metrics ?? [], request, usualMetrics, log)
  const asked = { ...request, settings: extras.settings }
  const { setup, warnings } = await openHeldOut(resolver, policies, asked, extras.readers, log)
  const { role, decoding, configured, scorer } = setup
  await extras.prepare(configured, role)
  // A numeric role has no replies to compare, but the answers that its choices led to can be judged.
  const compares = judge && (configured.environment.roles[role].kind === 'chat' || extras.judges.size === 0)
  const judging = compares && pairwiseScorer(resolver, configured, role, judge, request.settings ?? {})
  const reference = referenceModelOf(resolver.workspace, policies, decoding)

  // Playing can take minutes, which a wrong name further down the list should not cost.
  for (const policy of policies)
    if (!Object.hasOwn(configured.environment.baselines ?? {}, policy)) await checkPolicy(resolver, policy)
  if (judge) await checkPolicy(resolver, judge)
  const scorers = [scorer, ...extras.scorers]
  announce(resolver, await setup.calls(policies, { scorers, ofPairs: judging || undefined }))

  const played: Episode[][] = []
  const seconds: number[] = []
  for (const policy of policies) {
    const began = performance.now()
    played.push((await setup.play(policy)).flat())
    if (isTeam(configured)) seconds.push((performance.now() - began) / 1000)
  }
  // All the policies' episodes of a task form one group, so that a reward that compares can compare them.
  const groups = transposed(played, setup.samples)
  const scoredGroups = await Promise.all(groups.map((group) => scorer.score(group)))
  const scored = transposed(scoredGroups, setup.samples)
  const extra = transposed(await extras.measure(groups, scoredGroups), setup.samples)
  const named = Object.keys(extra[0][0])

  const pairs = byPreference ? pairsFor(setup.tasks, rows) : []
  const sources = byPreference ? comparableSources(resolver, policies) : undefined

  const measures: Measures[][] = []
  for (const [index, policy] of policies.entries()) {
    resolver.onActivity({ text: `Measuring ${policy}`, done: index, total: policies.length })
    const kl = reference ? await divergences(resolver, reference, policy, played[index], role) : []
    const margins = sources ? await marginsOf(sources[index], pairs) : []
    const measured = measure(setup, scored[index], extra[index], kl, index > 0 ? played[0] : undefined)
    measures.push(
      measured.map(({ reward, ...rest }, at) => ({
        ...(byPreference && { [PREFERENCE]: margins[Math.floor(at / setup.samples)] }),
        ...(isRewarded && { reward }),
        ...rest,
      })),
    )
  }
  const chosen = usualReward && (byPreference ? PREFERENCE : named[0])
  const isMeasured = !usualReward || chosen !== undefined
  const comparison = new Comparison(setup, played, measures, named, chosen)

  const results: Result[] = []
  for (const [index, policy] of policies.entries()) {
    const failed = played[index].filter(hasFailed).length
    const isLocal = played[index].some((episode) =>
      turnsOf(episode).some((turn) => turn.model === policy && turn.sampled),
    )
    const local = isLocal ? localSource(resolver, policy) : undefined
    const route = local && (await routeOf(local))
    const result: Result = {
      policy,
      n: played[index].length,
      failed,
      unscored: scored[index].filter(({ reward }) => reward === null).length - failed,
      causes: causesOf(played[index]),
      unscoredBy: Object.fromEntries(
        named.map((name) => [name, extra[index].filter((row) => row[name] === null).length - failed]),
      ),
      seconds: seconds[index],
      precision: local && (await (route ? hostedPrecision(route.source) : precisionOf(local))),
      backend: route?.host.name,
      ...conditionsOf(policy, played[index], setup.settingsOf(policy), extras.settings),
      metrics: comparison.metricsOf(index),
    }
    if (index > 0) {
      const { wins, losses, winRate } = tallyIn(resolver.workspace, policy, policies[0])
      result.winRates = {
        reward: isRewarded ? winRateOf(comparison.outcomesOf(index, 'reward')) : undefined,
        preference: byPreference ? winRateOf(comparison.outcomesOf(index, PREFERENCE)) : undefined,
        judge: judging ? winRateOf(await judged(judging, played[index], played[0], setup.samples)) : undefined,
        votes: winRate && { ...winRate, n: wins + losses },
      }
      Object.assign(
        result,
        comparison.againstFirst(index, split),
        isMeasured || verdictByOpinion(split, result.winRates),
      )
    }
    results.push(result)
  }
  resolver.onActivity({ text: 'Measured', done: 1, total: 1 })

  const cases = setup.tasks.map(({ id, prompt }, task) => ({
    prompt: prompt || id,
    answers: scored.map((own) => ({
      ...caseAnswerOf(own[task * setup.samples], role),
      ...(!isRewarded && { reward: null }),
    })),
  }))
  return {
    environment,
    role,
    data,
    split,
    seed: resolver.seed,
    tasks: { played: cases.length, available: setup.sample.available, trainedOn: setup.sample.excluded },
    objective: isMeasured ? comparison.objective : undefined,
    rewards: isRewarded ? scorer.weighted : [],
    decoding,
    reference: results.some(({ metrics }) => metrics.kl) ? reference?.name : undefined,
    results,
    frontier: frontierOf(results),
    cases,
    notes: [
      ...Object.values(request.why ?? {}).filter(Boolean),
      ...(!isMeasured && policies.length === 1 ? [`Nothing here scores the replies. ${WAYS_TO_A_VERDICT}.`] : []),
      ...(usualReward === 'shown'
        ? [`The reward is ${environment}'s own, and gives no verdict unless --reward names it.`]
        : []),
    ],
    warnings: [
      ...new Set(played.flat().flatMap(warningsOf)),
      ...warnings,
      ...silentRewards(scorer.names, scoredGroups.flat()),
      ...judgeWarnings(results, cases.length),
      ...extras.warnings,
    ],
    cost: costOf(resolver.meter.spent),
    rows: played.flatMap((episodes, index) =>
      episodes.map((episode, at) => ({
        ...episodeColumns(episode, role, policies[index], at % setup.samples),
        ...comparison.measures[index][at],
      })),
    ),
  }
}

function silentRewards(names: string[], scored: ScoredEpisode[]): string[] {
  return names
    .filter((name) => scored.every(({ parts }) => parts[name] === null))
    .map((name) => `${name} scored no episode. Check that the tasks have what it needs, such as a reference or tests.`)
}

/** Turns a list for each policy into a list for each task, or back again. A policy has `samples` items for each task. */
function transposed<Item>(lists: Item[][], samples: number): Item[][] {
  return Array.from({ length: lists[0].length / samples }, (_, index) =>
    lists.flatMap((list) => list.slice(index * samples, (index + 1) * samples)),
  )
}

function measure(
  { configured, role, scorer }: EvaluationSetup,
  scored: ScoredEpisode[],
  extra: Values[],
  kl: (number | undefined)[],
  baseline?: Episode[],
): Measures[] {
  const episodes = scored.map(({ episode }) => episode)
  const replies = measureReplies(episodes, role, baseline)
  return scored.map(({ episode, reward, parts }, index) => ({
    reward,
    ...(scorer.names.length > 1 && parts),
    ...measureResult(episode, configured.environment.metrics),
    ...extra[index],
    ...(isTeam(configured) && measureCost(episode)),
    kl: kl[index],
    ...replies[index],
  }))
}

/** Where several roles are played by models, how much they are called is a result too. */
function isTeam({ environment }: EvaluationSetup['configured']): boolean {
  return Object.values(environment.roles).filter(({ kind }) => kind === 'chat').length > 1
}

/** A setup with tasks that no policy in it has learned from, unless the train split is what was asked for. */
export async function openHeldOut(
  resolver: Seeded,
  policies: string[],
  request: SetupRequest,
  readers: string[],
  log?: ReplyLog,
): Promise<{ setup: EvaluationSetup; warnings: string[] }> {
  const cast = Object.values({ ...resolver.config.options[CAST], ...settingsFor(CAST, request.settings ?? {}) })
  const trained = await TrainedOn.by(resolver, request.split === 'train' ? [] : [...policies, ...cast.map(String)])
  const setup = await EvaluationSetup.open(resolver, request, {
    policies,
    readers,
    log,
    excludes: (task) => trained.hasTask(task),
  })
  const warnings = [...new Set(trained.lost)].map(
    (run) =>
      `The data of ${run} has changed or gone, and it kept no list of its prompts, so some of these tasks may not be new to it.`,
  )
  return { setup, warnings }
}
