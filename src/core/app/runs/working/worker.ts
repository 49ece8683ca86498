/** Drives a trainer, and writes what it yields to the run's folder. */

import { existsSync, rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Activity } from '../../../base/activity.ts'
import { Failure, messageOf, UserError } from '../../../base/errors.ts'
import { writeWhole } from '../../../base/files.ts'
import { Callee, CLEAN_UP_MS, CutShort, refuseEnded } from '../../../base/plugin-calls.ts'
import { killChildren } from '../../../base/processes.ts'
import type { Progress } from '../../../contracts/index.ts'
import { lazySafetensors } from '../../../formats/safetensors.ts'
import { TensorBoardLog } from '../../../formats/tensorboard.ts'
import {
  bestOf,
  listCheckpoints,
  pruneCheckpoints,
  readCheckpoint,
  writeCheckpoint,
} from '../../../store/runs/checkpoints.ts'
import type { Report } from '../../../store/runs/report.ts'
import { endOf, type Owner } from '../../../store/runs/status.ts'
import { trustedConfig } from '../../config/trust.ts'
import { refuseChangedInputs } from '../../names/inputs.ts'
import type { Resolver } from '../../names/resolver.ts'
import type { BuiltIns } from '../../registry/load.ts'
import { openWorkbench, type Workbench } from '../../workbench.ts'
import { EnergyLog } from '../energy/meter.ts'
import { ratesOf } from '../energy/report.ts'
import { makeJob } from '../job/job.ts'
import { wantsReport } from '../job/report-size.ts'
import { openRowsOfRun } from '../job/rows.ts'
import { recordTrainedOn } from '../job/trained-on.ts'
import { recordCutShort } from '../launching/stop.ts'
import { LineageLog } from '../logs/lineage-log.ts'
import { dropSamplesAfter, keepSamples } from '../logs/samples.ts'
import { Budget } from './budget.ts'
import { StepCallbacks } from './callbacks.ts'
import { Stopping } from './stopping.ts'
import { OwnFolder } from './watchdog.ts'

const CHECKPOINT_EVERY_MS = 30_000
const STAGE_EVERY_MS = 1000

/** Gives ever fuller reports on a run that has finished training. */
type Reporter = (workbench: Workbench, folder: OwnFolder) => AsyncIterable<Report>

/** `owner` is the event that handed the run to this process. */
export async function work(runRoot: string, builtIns: BuiltIns, owner?: Owner, reporter?: Reporter): Promise<void> {
  const folder = new OwnFolder(runRoot, owner)
  const energy = new EnergyLog(folder)
  const stopping = new Stopping(folder)
  const fail = (error: unknown) => {
    energy.close()
    if (stopping.isCutShort) return recordCutShort(folder)
    if (!(error instanceof UserError)) console.error(error)
    if (endOf(folder, 'failed') === 'done') return folder.record({ type: 'end', status: 'done' })
    folder.record({ type: 'end', status: 'failed', error: messageOf(error).split('\n')[0] })
  }
  process.on('uncaughtException', (error) => {
    fail(error)
    process.exit(1)
  })
  try {
    const trainer = new Callee(`The trainer ${folder.spec().trainer}`, 'work')
    const status = await trainer.call(() => train(folder, builtIns, energy, stopping, reporter))
    energy.close()
    folder.record({ type: 'end', status })
  } catch (error) {
    if (error instanceof CutShort) {
      await sleep(CLEAN_UP_MS)
      killChildren()
    }
    fail(error)
  }
  stopping.close()
  rmSync(folder.stopRequest, { force: true })
}

async function train(
  folder: OwnFolder,
  builtIns: BuiltIns,
  energy: EnergyLog,
  stopping: Stopping,
  reporter?: Reporter,
): Promise<'done' | 'stopped'> {
  const workspace = dirname(dirname(folder.root))
  const spec = folder.spec()
  const note = (text: string) => folder.record({ type: 'note', text })
  const stages = new Stages(folder)
  const { onActivity } = stages
  onActivity({ text: 'Loading the plugins' })
  const workbench = await openWorkbench(
    { workspace, config: trustedConfig(spec), engine: spec.engine, precision: spec.precision, seed: spec.seed },
    builtIns,
    { onActivity: (activity) => (activity.isNote ? note(activity.text) : onActivity(activity)) },
  )
  // It may have waited in the queue.
  refuseChangedInputs(workbench, spec)
  const budget = new Budget(workbench, folder)
  const resolver: Resolver = { ...workbench, meter: budget.meter }
  await energy.start(ratesOf(workbench.config))
  const trainer = workbench.plugins.trainer(spec.trainer, spec.numeric, spec.backend)
  const earlier = listCheckpoints(folder.checkpoints)
  const last = earlier.at(-1)
  const model = folder.startingModel()
  const callbacks = new StepCallbacks(resolver, folder, last?.step)
  if (spec.data) onActivity({ text: 'Reading the data' })
  const opened = await openRowsOfRun(workbench.workspace, folder, { onNote: note, signal: stopping.starting }).catch(
    (error) => {
      if (error === stopping.starting.reason) return 'stopped' as const
      throw error
    },
  )
  if (opened === 'stopped') return opened
  const rows = opened?.rows
  const best = () => {
    const saved = bestOf(listCheckpoints(folder.checkpoints))
    return saved && readCheckpoint(saved.folder, true)
  }
  const extras = {
    note,
    best,
    onActivity,
    starting: stopping.starting,
    // These weights only pass through to the backend, and can be far larger than this process may be.
    resumed: last && readCheckpoint(last.folder, true, trainer.backend && trainer.loop && lazySafetensors),
  }
  const job = makeJob(resolver, trainer, { ...spec, model }, rows, extras, callbacks.scoring)

  refuseIfOver()
  dropSamplesAfter(folder, last?.step ?? 0)
  const lineage = new LineageLog(folder, last?.step ?? 0)
  lineage.addRewards(workbench.workspace, spec.rewards)
  const tensorBoard = new TensorBoardLog(folder.tensorBoard, (last?.step ?? 0) + 1)
  let bestScore = bestOf(earlier)?.selectionScore ?? -Infinity
  let nextCheckpointAt = 0
  let unsaved: Progress | undefined

  /** Stops a worker that was cut short or replaced. Call it before writing, after anything that can take long. */
  function refuseIfOver(): void {
    refuseEnded()
    folder.dieIfSuperseded()
  }

  async function save({ step, selectionScore, checkpoint }: Progress): Promise<void> {
    const started = Date.now()
    // Only with a checkpoint can it be evaluated, so the first step need not wait for this.
    if (nextCheckpointAt === 0) await recordTrainedOn(resolver, folder, rows)
    const learned = await checkpoint()
    refuseIfOver()
    writeCheckpoint(folder.checkpoints, step, selectionScore, learned)
    pruneCheckpoints(folder.checkpoints, spec.keep)
    folder.record({ type: 'checkpoint', step })
    callbacks.checkpointed()
    bestScore = Math.max(bestScore, selectionScore ?? -Infinity)
    // Large checkpoints come less often, so that saving never takes more than a twentieth of the time.
    nextCheckpointAt = Date.now() + Math.max(CHECKPOINT_EVERY_MS, 20 * (Date.now() - started))
    unsaved = undefined
  }

  onActivity({ text: 'Taking the first step' })
  for await (const progress of stopping.watch(budget.guard(trainer.train(job)))) {
    stages.isBetweenSteps = false
    refuseIfOver()
    if (!existsSync(folder.root)) return 'stopped'
    const { step, total, selectionScore, samples = [] } = progress
    const broken = Object.entries(progress.metrics).find(([, value]) => !Number.isFinite(value))
    if (broken && typeof broken[1] !== 'number')
      throw new Failure(
        `${trainer.name} gave ${broken[1]} for ${broken[0]}. It must leave out a metric that has no number.`,
      )
    if (broken)
      throw new Failure(`${broken[0]} became ${broken[1]} at step ${step}. Train again with a lower learning rate.`)
    if (progress.show) writeWhole(folder.shown, JSON.stringify(progress.show()))
    const metrics = { ...progress.metrics, ...(await callbacks.between(progress)) }
    refuseIfOver()
    energy.reportIfDue()
    folder.record({ type: 'progress', step, total, metrics })
    callbacks.diagnose(progress)
    tensorBoard.add(step, metrics)
    keepSamples(folder, step, samples, job.role.name)
    lineage.add(progress)

    unsaved = progress
    // Signals are delivered only between turns of the event loop, which a trainer need never give.
    await new Promise(setImmediate)
    const isLast = step < total && stopping.isWanted
    const isWanted = step === total || spec.keep?.includes(step) || (selectionScore ?? -Infinity) > bestScore
    if (isLast || isWanted || budget.isLow || Date.now() >= nextCheckpointAt) await save(progress)
    if (isLast) return 'stopped'
  }
  // A step that the cap cut short may have changed the weights, so only what was saved before it stands.
  if (budget.isUsedUp) return 'stopped'
  if (unsaved) await save(unsaved)
  if (nextCheckpointAt === 0 && stopping.starting.aborted) return 'stopped'
  stages.isBetweenSteps = true
  if (reporter && wantsReport(workbench.config, spec))
    await keepReports(reporter({ ...workbench, meter: budget.meter }, folder), folder, stopping)
  return 'done'
}

/** Logs what a run is doing while it has no steps to show. */
class Stages {
  /** Steps show progress by themselves. */
  isBetweenSteps = true
  private readonly named = new Set<string>()
  private quietUntil = 0

  constructor(private readonly folder: OwnFolder) {}

  readonly onActivity = (activity: Activity): void => {
    const { text, done = 0, total } = activity
    const isDue = total
      ? this.isBetweenSteps && (done >= total || Date.now() >= this.quietUntil)
      : !this.named.has(text)
    if (!isDue) return
    this.named.add(text)
    this.quietUntil = Date.now() + STAGE_EVERY_MS
    this.folder.record({ type: 'stage', ...activity })
  }
}

/** The run is done, so nothing that goes wrong here may fail it. */
async function keepReports(reports: AsyncIterable<Report>, folder: OwnFolder, stopping: Stopping): Promise<void> {
  try {
    for await (const report of reports) {
      folder.dieIfSuperseded()
      writeWhole(folder.report, JSON.stringify(report))
      folder.record({ type: 'report' })
      if (stopping.isWanted) return
      stopping.reporting()
    }
  } catch (error) {
    if (error instanceof CutShort) throw error
    console.error(error)
  }
}
