/** A group is the runs of one command: each of several trainers with each of several seeds. They share one cap on cost. */

import { UserError } from '../../base/errors.ts'
import { withoutSettingsOf } from '../../base/options.ts'
import { type Interval, meanInterval } from '../../base/statistics.ts'
import { Account } from '../../store/account.ts'
import { listRuns, readableSpec } from '../../store/runs/folder.ts'
import type { RunSpec } from '../../store/runs/spec.ts'
import { checkName, type Workspace } from '../../store/workspace.ts'
import { addForecasts, isMany, noticeOf } from '../cost/forecast.ts'
import type { Project } from '../names/resolver.ts'
import type { Workbench } from '../workbench.ts'
import { ratesOf } from './energy/report.ts'
import { forecastFrom } from './job/spending.ts'
import { enqueue } from './launching/launch.ts'
import { type PlacementRequest, placeGroup, usualCard } from './launching/placement.ts'
import type { RunView } from './logs/watch.ts'
import { makeRun, pinned } from './planning/create.ts'
import { freeName, type Plan, planOnEngine, type RunRequest } from './planning/plan.ts'
import { capOf, noticeFor } from './working/budget.ts'

export interface GroupRequest extends Omit<RunRequest, 'trainer'>, PlacementRequest {
  trainers: string[]
  seeds: number[]
}

export interface TrainerResult {
  trainer: string
  /** How many of its runs are done. Only those are in `metrics`. */
  n: number
  /** Each metric's last value, over the seeds. */
  metrics: Record<string, Interval>
}

/** Checks every run, then makes them all and queues them. Returns the group's name. */
export async function startGroup(workbench: Workbench, { trainers, seeds, ...request }: GroupRequest): Promise<string> {
  for (const trainer of trainers) workbench.plugins.trainer(trainer, false, request.backend)
  refuseRepeats('trainer', trainers)
  refuseRepeats('seed', seeds)
  ratesOf(workbench.config)
  const { group, nameOf } = chooseNames(workbench, trainers, seeds, request.name)

  const plans: Plan[] = []
  for (const trainer of trainers)
    for (const seed of seeds) {
      const others = trainers.filter((other) => other !== trainer)
      const settings = withoutSettingsOf(others, request.settings ?? {})
      const own = { ...request, trainer, settings, name: nameOf(trainer, seed) }
      plans.push(await planOnEngine({ ...workbench, seed }, own))
    }
  const specs = plans.map(({ spec }) => spec)
  const { name: account } = workbench.meter.account ?? new Account(workbench.workspace)
  const needs = await placeGroup(specs, request, undefined, await usualCard(workbench, specs[0]))
  for (const [index, plan] of plans.entries())
    plan.spec = { ...(await pinned(workbench, plan)), needs, account, group: { name: group, index } }

  // Runs are listed newest first.
  const folders = plans.toReversed().map((plan) => makeRun(workbench.workspace, plan))
  await enqueue(workbench.workspace, folders)
  return group
}

/** The names of a group's runs in the order asked for. There are none if a run has that name, since it comes first. */
export function membersOf(workspace: Workspace, group: string): string[] {
  if (listRuns(workspace).includes(group)) return []
  return readableSpecs(workspace)
    .filter((spec) => spec.group?.name === group)
    .sort(byPlaceInGroup)
    .map(({ name }) => name)
}

export function byPlaceInGroup(a: RunSpec, b: RunSpec): number {
  return (a.group?.index ?? 0) - (b.group?.index ?? 0)
}

export function byTrainer(runs: RunView[]): Map<string, RunView[]> {
  const trainers = new Set(runs.map(({ spec }) => spec.trainer))
  return new Map([...trainers].map((trainer) => [trainer, runs.filter(({ spec }) => spec.trainer === trainer)]))
}

export function resultsOf(runs: RunView[]): TrainerResult[] {
  return Array.from(byTrainer(runs), ([trainer, own]) => {
    const done = own.filter(({ status }) => status === 'done')
    const names = Object.keys(done[0]?.metrics ?? {}).filter((name) => done.every(({ metrics }) => name in metrics))
    const metrics = names.map((name) => [name, meanInterval(done.map(({ metrics }) => metrics[name]))])
    return { trainer, n: done.length, metrics: Object.fromEntries(metrics) }
  })
}

/** Running while any run is, and otherwise the worst that happened to one. */
export function groupStatusOf(runs: RunView[]): RunView['status'] {
  const order = ['running', 'failed', 'lost', 'stopped'] as const
  return order.find((status) => runs.some((run) => run.status === status)) ?? 'done'
}

/** What the runs that are going have yet to pay for, if that is many calls. */
export function groupNotice(workbench: Workbench, runs: RunView[]): string | undefined {
  const going = runs.filter(({ status, spec }) => status === 'running' && spec.forecast)
  if (going.length === 0) return undefined
  if (going.length === 1 || going.some(({ spec }) => !spec.forecast?.steps)) return noticeFor(workbench, going[0])
  const forecast = addForecasts(going.flatMap(({ spec, step }) => forecastFrom(spec, step) ?? []))
  return isMany(forecast)
    ? noticeOf(`The ${going.length} runs together`, forecast, capOf(workbench, going[0].spec))
    : undefined
}

function chooseNames(project: Project, trainers: string[], seeds: number[], stem?: string) {
  const groups = new Set(readableSpecs(project.workspace).map(({ group }) => group?.name))
  const isFree = (name: string) => !groups.has(name) && freeName(project, name) === name
  if (stem !== undefined) {
    checkName('run', stem)
    if (!isFree(stem)) throw new UserError(`"${stem}" is already in use. Choose another --name.`)
    const nameOf = (trainer: string, seed: number) => `${stem}${trainers.length > 1 ? `-${trainer}` : ''}-s${seed}`
    return { group: stem, nameOf }
  }
  for (let count = 1; ; count++) {
    const suffix = count > 1 ? `-${count}` : ''
    const group = `${trainers.join('-')}${trainers.length > 1 ? '' : '-seeds'}${suffix}`
    const nameOf = (trainer: string, seed: number) => `${trainer}${suffix}-s${seed}`
    const names = trainers.flatMap((trainer) => seeds.map((seed) => nameOf(trainer, seed)))
    if ([group, ...names].every(isFree)) return { group, nameOf }
  }
}

function readableSpecs(workspace: Workspace): RunSpec[] {
  return listRuns(workspace).flatMap((name) => {
    const spec = readableSpec(workspace, name)
    return spec ? { ...spec, name } : []
  })
}

function refuseRepeats(kind: string, values: (string | number)[]): void {
  const repeat = values.find((value, index) => values.indexOf(value) < index)
  if (repeat !== undefined) throw new UserError(`The ${kind} ${repeat} is given twice. Give each once.`)
}
