/** The paid calls that a run will make, from what its trainer says that it will play. */

import { sum } from '../../../base/statistics.ts'
import type { Plays, Row } from '../../../contracts/index.ts'
import { RowFile } from '../../../data/row-file.ts'
import type { RunForecast, RunSpec } from '../../../store/runs/spec.ts'
import { AUDITED_TASKS } from '../../audit/at-start.ts'
import { PROBE_NAMES } from '../../audit/probes.ts'
import { callsToPlay, callsToScore } from '../../cost/calls.ts'
import { forecastOf, hasPaidModel, isMany, noticeOf, scaled } from '../../cost/forecast.ts'
import { DEFAULT_DECODING } from '../../names/environment.ts'
import type { Resolver } from '../../names/resolver.ts'
import { makeJob, scoringSetupOf } from './job.ts'
import { reportTasks, wantsReport } from './report-size.ts'

const SOME_EPISODES = 100
/** Enough to tell how long a prompt is, and to fill a validation. */
const SAMPLED_TASKS = 32
const SAMPLED_ROWS = 1000

/** The length is there if the trainer says what it will play, and the forecast if any of the calls is paid for. */
export interface Outlook {
  steps?: number
  episodes?: number
  forecast?: RunForecast
}

export async function outlookOf(resolver: Resolver, spec: RunSpec, rows?: Row[] | RowFile): Promise<Outlook> {
  const scoring = scoringSetupOf(resolver, spec)
  if (!scoring) return {}
  const trainer = resolver.plugins.trainer(spec.trainer, spec.numeric, spec.backend)
  const someRows = rows instanceof RowFile ? rows.first(SAMPLED_ROWS) : rows
  const job = makeJob(resolver, trainer, spec, someRows, { note: () => {} }, scoring)
  const plays = await trainer.plays?.(job)
  const { steps, actions = 0, maxTokens = DEFAULT_DECODING.maxTokens } = plays ?? {}
  const { environment, options } = scoring.configured
  const actionsEach = environment.replies?.(options, () => false)[scoring.role]?.count || 1
  const groups = [...(plays?.groups ?? []), { count: plays ? actions / actionsEach : SOME_EPISODES, size: 1 }]

  const setup = { ...scoring, tasks: await job.tasks('train', SAMPLED_TASKS), decoding: { maxTokens } }
  const player = trainer.anyModel ? spec.model?.name : undefined
  const { audit, sampling } = resolver.plugins.traitsOf(spec)
  // An audit sets new episodes beside one that was played already.
  const audited = audit === 'always' ? Math.min(AUDITED_TASKS, sampling?.prompts ?? 1) : 0
  const isReported = plays && wantsReport(resolver.config, spec)
  // A trainer may ask its model for replies without playing episodes.
  const replies = sum((plays?.calls ?? []).flatMap(({ model, count }) => (model === player ? count : [])))
  const reported = isReported ? reportTasks(episodesIn(groups) + replies) : 0
  const scored = [...groups, { count: reported, size: 2 }, { count: audited, size: 1 + PROBE_NAMES.length }]
  const forecast = forecastOf(resolver, [
    ...callsToPlay(resolver, setup, episodesIn(scored) - audited, player).map((calls) =>
      calls.model === player ? { ...calls, input: calls.input + (plays?.promptTokens ?? 0) } : calls,
    ),
    ...(plays?.calls ?? []),
    ...scored.flatMap(({ count, size }) => callsToScore(resolver, setup, scoring.scorer, { groups: count, size })),
  ])
  return {
    steps,
    episodes: plays && episodesIn(groups),
    forecast: forecast && { ...forecast, steps, reportTasks: reported || undefined },
  }
}

/** Without a paid model in the config, neither the trainer nor the environment is asked. */
export async function forecastRun(
  resolver: Resolver,
  spec: RunSpec,
  rows?: Row[] | RowFile,
): Promise<RunForecast | undefined> {
  return hasPaidModel(resolver.config) ? (await outlookOf(resolver, spec, rows)).forecast : undefined
}

/** The paid calls that a run has left after `step`. */
export function forecastFrom({ forecast }: RunSpec, step: number): RunForecast | undefined {
  return forecast?.steps ? { ...scaled(forecast, 1 - step / forecast.steps), steps: forecast.steps } : forecast
}

/** Absent unless the calls are many. */
export function runNotice(spec: RunSpec, step: number, cap?: number): string | undefined {
  const forecast = forecastFrom(spec, step)
  if (!isMany(forecast)) return undefined
  if (!forecast.steps) return noticeOf(`Every ${SOME_EPISODES} episodes`, forecast, cap)
  return noticeOf(step > 0 ? `From step ${step + 1}, the run` : 'The run', forecast, cap)
}

function episodesIn(groups: Plays['groups']): number {
  return sum(groups.map(({ count, size }) => count * size))
}
