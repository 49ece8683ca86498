import { renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { UserError } from '../../base/errors.ts'
import { engineFor } from '../../compute/best.ts'
import { checkEngine } from '../../compute/engines.ts'
import type { ModelOptions } from '../../contracts/index.ts'
import type { Opened } from '../../data/row-file.ts'
import { passedOver } from '../../store/runs/checkpoints.ts'
import { asideFolder, openRun, RunFolder, SPEC } from '../../store/runs/folder.ts'
import { isStillHeard, statusOf } from '../../store/runs/status.ts'
import type { Workspace } from '../../store/workspace.ts'
import { configToResume } from '../config/trust.ts'
import { hasPaidModel } from '../cost/forecast.ts'
import { refuseChangedInputs } from '../names/inputs.ts'
import { isLanguageModel } from '../names/policies.ts'
import type { Workbench } from '../workbench.ts'
import { ratesOf } from './energy/report.ts'
import { handOver, openRowsOfRun } from './job/rows.ts'
import { forecastRun } from './job/spending.ts'
import { claiming, enqueue, launchWorker, takeQueueEntry } from './launching/launch.ts'
import { type PlacementRequest, placeAlone, usableGpus, usualCard } from './launching/placement.ts'
import { askToStop, endByForce } from './launching/stop.ts'
import { RunWatcher } from './logs/watch.ts'
import { makeRun, pinned } from './planning/create.ts'
import { planOnEngine, type RunRequest } from './planning/plan.ts'
import { capAdvice, capOf, isStillCapped } from './working/budget.ts'

/** Makes a run, hands it to a detached worker or to the queue, and returns its name. */
export async function startRun(
  workbench: Workbench,
  request: RunRequest & PlacementRequest & Pick<ModelOptions, 'asText'>,
): Promise<string> {
  ratesOf(workbench.config)
  const plan = await planOnEngine(workbench, request)
  const { model } = plan.spec
  if (model && request.asText) model.options = { asText: true, ...model.options }
  const spec = await pinned(workbench, plan)
  const placement = await placeAlone(request, await usualCard(workbench, spec))
  const folder = makeRun(workbench.workspace, { ...plan, spec: { ...spec, ...placement } })
  await setGoing(workbench.workspace, [folder])
  return plan.spec.name
}

/** Asks the worker to save a checkpoint and stop after its current step. A queued run stops at once. */
export function stopRun(workspace: Workspace, name: string): void {
  const status = statusOf(openRun(workspace, name))
  if (status !== 'running') throw new UserError(`${name} is not running: it is ${status}.`)
  stopRuns(workspace, [name])
}

/** Stops those of the runs that are still going. The queued go first, so that none takes a place that comes free. */
export function stopRuns(workspace: Workspace, names: string[]): void {
  const folders = names.map((name) => new RunFolder(workspace, name)).filter(isRunning)
  const queued = folders.filter(takeQueueEntry)
  for (const folder of folders) {
    if (queued.includes(folder)) folder.record({ type: 'end', status: 'stopped' })
    else askToStop(folder)
  }
}

/** Ends the runs' workers and all that those started, without waiting for a step. Each run keeps its last checkpoint. */
export async function forceStopRuns(workspace: Workspace, names: string[]): Promise<void> {
  const folders = names.map((name) => new RunFolder(workspace, name)).filter(isRunning)
  for (const folder of folders.filter(takeQueueEntry)) folder.record({ type: 'end', status: 'stopped' })
  const failed = (await Promise.allSettled(folders.map(endByForce))).find((each) => each.status === 'rejected')
  if (failed) throw failed.reason
}

/** Each run goes on from its last checkpoint, or from the start if it has none, on the engine named or else its own. */
export async function resumeRun(workbench: Workbench, ...names: string[]): Promise<void> {
  ratesOf(workbench.config)
  const opened = new Map<RunFolder, Opened[] | undefined>()
  await Promise.all(names.map((name) => refuseHeard(openRun(workbench.workspace, name))))
  for (const name of new Set(names)) opened.set(...(await resumable(workbench, name)))
  const folders = [...opened.keys()]
  workbench.workspace.ensure()
  await claiming(folders, async () => {
    // The checks take a while, in which someone else may have resumed it.
    for (const folder of folders) refuseRunning(folder)
    for (const folder of folders) rmSync(folder.stopRequest, { force: true })
    for (const [folder, parts] of opened) handOver(folder, folder.spec(), workbench.workspace, parts)
    await setGoing(workbench.workspace, folders)
  })
}

function refuseRunning(folder: RunFolder): void {
  if (statusOf(folder) === 'running') throw alreadyRunning(folder)
}

async function refuseHeard(folder: RunFolder): Promise<void> {
  if (statusOf(folder) === 'lost' && (await isStillHeard(folder))) throw alreadyRunning(folder)
}

function alreadyRunning({ name }: RunFolder): UserError {
  return new UserError(`${name} is already running. Follow it with: reins runs watch ${name}`)
}

async function resumable(workbench: Workbench, name: string): Promise<[RunFolder, Opened[] | undefined]> {
  const folder = openRun(workbench.workspace, name)
  const spec = folder.spec()
  refuseRunning(folder)
  if (statusOf(folder) === 'done') {
    const further = isLanguageModel(folder.result())
      ? `To train it further: reins train ${spec.trainer}${spec.backend ? ` --backend ${spec.backend}` : ''} --model ${name}`
      : 'For more steps, start a new run with --steps.'
    throw new UserError(`${name} is done. ${further}`)
  }
  const config = configToResume(workbench.config, spec, join(folder.root, SPEC))
  // This also refuses a checkpoint of a newer format, before anything is written.
  folder.note(passedOver(folder.checkpoints))
  const view = capOf(workbench, spec) !== undefined && new RunWatcher(workbench.workspace, name).view
  if (view && isStillCapped(workbench, view)) throw new UserError(capAdvice(view))
  refuseChangedInputs(workbench, spec)
  const opened = await openRowsOfRun(workbench.workspace, folder, { onActivity: workbench.onActivity })
  const engine = await engineFor(workbench.namedEngine ?? spec.engine)
  await checkEngine(engine)
  // One that was given no cards takes those of the machine that it is on now.
  const isUsual = spec.needs?.gpu?.bytes !== undefined
  const needs =
    spec.needs && isUsual ? { ...spec.needs, gpu: await usualCard(workbench, { ...spec, engine }) } : spec.needs
  const gpus = spec.gpus ?? needs?.gpu?.among
  if (gpus) await usableGpus(gpus)
  const maxCost = workbench.maxCost ?? spec.maxCost
  // It draws on the account of the command that resumes it, if that has one, and is forecast at today's prices.
  const account = workbench.meter.account?.name ?? spec.account
  const hasPrices = spec.config === workbench.config.file && spec.environment && hasPaidModel(workbench.config)
  const forecast = hasPrices ? await forecastRun(workbench, spec, opened?.rows) : spec.forecast
  const changed = { ...spec, engine, needs, maxCost, config, account, forecast }
  if (JSON.stringify(changed) !== JSON.stringify(spec)) folder.writeSpec(changed)
  return [folder, opened?.parts]
}

export function deleteRun(workspace: Workspace, name: string): void {
  const folder = openRun(workspace, name)
  if (!takeQueueEntry(folder) && isRunning(folder))
    throw new UserError(`${name} is running. Stop it first: reins runs stop ${name}`)
  const { root } = asideFolder(workspace)
  renameSync(folder.root, root)
  rmSync(root, { recursive: true })
}

/** A damaged run can still be deleted. */
function isRunning(folder: RunFolder): boolean {
  try {
    return statusOf(folder) === 'running'
  } catch {
    return false
  }
}

/** Starts the runs that need no turn, and queues the others together. */
async function setGoing(workspace: Workspace, folders: RunFolder[]): Promise<void> {
  const waiting = folders.filter((folder) => folder.spec().needs)
  for (const folder of folders) if (!waiting.includes(folder)) launchWorker(folder, { gpus: folder.spec().gpus })
  if (waiting.length > 0) await enqueue(workspace, waiting)
}
