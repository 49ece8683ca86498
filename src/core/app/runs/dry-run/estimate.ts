/** What a run would take, measured on its first steps and on its longest examples. */
import { freemem } from 'node:os'
import { Failure, UserError } from '../../../base/errors.ts'
import { machineBytes } from '../../../base/processes.ts'
import { asStored } from '../../../base/secrets.ts'
import { sum } from '../../../base/statistics.ts'
import { type Gpu, isGpuEngine, readGpus } from '../../../compute/setup/gpus.ts'
import type { Row } from '../../../contracts/index.ts'
import { dataText } from '../../../data/names.ts'
import { allOf } from '../../../data/row-file.ts'
import { inSplit, withTrainSplit } from '../../../data/split.ts'
import { SHARE_OF_FP32, weightFilesOf } from '../../../models/weights/sizes.ts'
import type { Placement } from '../../../store/runs/spec.ts'
import type { Workbench } from '../../workbench.ts'
import { fingerprintOf } from '../job/rows.ts'
import { forecastRun } from '../job/spending.ts'
import { allocationFor, type PlacementRequest, placeAlone, usualCard } from '../launching/placement.ts'
import { memoryAdvice } from '../logs/out-of-memory.ts'
import { pinned } from '../planning/create.ts'
import { planOnEngine, type RunRequest } from '../planning/plan.ts'
import { type Paid, tryPaidRun } from './paid.ts'
import { type DryRun, type GpuPeak, MEBIBYTE, type Report, type Trial, tryRun } from './try-run.ts'

/** Steps are timed until there are this many over this long, or until the longest wait is over. */
const TIMED = { reports: 6, seconds: 10, longestWait: 90 }
const LONGEST_ROWS = 8

export interface Estimate {
  /** Why the run would run out of memory, and what to do. Without it, the steps that were tried did fit. */
  problem?: string
  weightsBytes?: number
  /** What the machine had free beforehand. */
  freeBytes: number
  memory?: {
    peakBytes: number
    gpus: GpuPeak[]
    steps: number
    /** How many of the longest rows were also trained on. */
    longestRows: number
  }
  time?: {
    /** Until the first step was done. */
    startSeconds: number
    secondsPerStep: number
    timedSteps: number
    total: number
    seconds: number
    /** The run was so short that all of it was measured. */
    isWhole: boolean
  }
  /** Only where the run calls paid endpoints. */
  paid?: Paid
  notes: string[]
}

export async function estimateRun(
  workbench: Workbench,
  request: RunRequest & PlacementRequest,
  signal?: AbortSignal,
): Promise<Estimate> {
  const planned = await planOnEngine(workbench, request)
  const fixed = await pinned(workbench, planned)
  const spec = {
    ...fixed,
    gpus: await gpusFor(await placeAlone(request, await usualCard(workbench, fixed))),
    account: undefined,
    dryRun: 'unpaid' as const,
  }
  const isOnGpu = isGpuEngine(spec.engine)
  const present = isOnGpu || spec.backend || spec.gpus ? await readGpus() : []
  const gpus = present.filter(({ index }) => spec.gpus?.includes(index) ?? true)

  const files = spec.model && !spec.model.endpoint ? await weightFilesOf(spec.model, workbench.onActivity) : undefined
  // In int8 training reads two copies, so either compact form takes half as much.
  const share =
    spec.options.precision === 'nf4' ? SHARE_OF_FP32.nf4 : (spec.model?.precision ?? 'fp32') === 'fp32' ? 1 : 0.5
  const weightsBytes = files && (spec.backend && share === 1 ? files.storedBytes : share * files.fp32Bytes)
  const known = { weightsBytes, freeBytes: Math.min(freemem(), machineBytes()), notes: [] }
  const room = roomForWeights(gpus, Boolean(spec.backend), isOnGpu)
  if (weightsBytes && weightsBytes > room) {
    const remedy = spec.backend ? 'more machines' : 'a --backend that keeps them in 16 bits'
    const problem = `The weights alone take ${bytesText(weightsBytes)}, and this machine can hold ${bytesText(room)}. Try a smaller model or ${remedy}.`
    return { ...known, problem }
  }
  await files?.download()

  const trial = { workbench, plan: { ...planned, spec }, rows: planned.rows, gpus, signal }
  const { paid, ...first } = await tryFirst(trial)
  const problem = problemIn(first)
  if (problem) return { ...known, problem, paid, notes: first.view.notes }
  if (first.view.error || first.view.status === 'lost')
    throw new Failure(first.view.error ?? `The trainer's process ended${first.signal ? ` on ${first.signal}` : ''}.`)

  // Two steps of a numeric trainer come before its first update, so they show nothing of its pace.
  const time = paid && (spec.numeric || first.reports.length < 2) ? undefined : timeOf(first, paid?.total)
  const longest = paid || time?.isWhole ? undefined : await tryLongest(trial)
  const gauges = [first.gauge, ...(longest ? [longest.gauge] : [])]
  const peaks = gauges.flatMap(({ gpus }) => gpus).sort((a, b) => a.peakBytes - b.peakBytes)
  const late = longest && problemIn(longest)
  return {
    ...known,
    problem: late && `The first steps fit, but the longest examples do not. ${late}`,
    memory: {
      peakBytes: Math.max(...gauges.map(({ peakBytes }) => peakBytes)),
      gpus: [...new Map(peaks.map((peak) => [peak.index, peak])).values()].sort((a, b) => a.index - b.index),
      steps: first.view.step,
      longestRows: longest?.reports.length ? longest.rows : 0,
    },
    time,
    paid,
    notes: first.view.notes,
  }
}

export function bytesText(bytes: number): string {
  return bytes < 1e9 ? `${Math.ceil(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`
}

/** A plugin may call an endpoint without saying so. That call is refused, and the dry run starts again as a paid one. */
async function tryFirst(trial: Trial): Promise<DryRun & { paid?: Paid }> {
  const { workbench, plan, rows } = trial
  if (!(await forecastRun(workbench, plan.spec, rows))) {
    workbench.onActivity({ text: 'Timing the first steps.' })
    const dryRun = await tryRun(trial, isTimed)
    if (dryRun.view.cappedAt === undefined) return dryRun
  }
  return tryPaidRun(trial)
}

/** A dry run does not wait in the queue. */
async function gpusFor(placement: Placement): Promise<number[] | undefined> {
  if (!placement.needs) return placement.gpus
  const allocation = allocationFor({ spec: placement }, [], await readGpus())
  if (!allocation) throw new UserError('No GPU is free, and a dry run does not wait. Name one, such as --gpus 0.')
  return allocation.gpus
}

/** A backend may spread the weights over everything. An engine holds them all, and again on its GPU. */
function roomForWeights(gpus: Gpu[], canSpread: boolean, isOnGpu: boolean): number {
  const cards = gpus.map(({ totalMiB = Infinity }) => totalMiB * MEBIBYTE)
  if (canSpread) return machineBytes() + sum(cards)
  return Math.min(machineBytes(), isOnGpu && cards.length > 0 ? Math.max(...cards) : Infinity)
}

function isTimed(reports: Report[]): boolean {
  if (reports.length < 2) return false
  const seconds = reports[reports.length - 1].seconds - reports[0].seconds
  return seconds >= (reports.length >= TIMED.reports ? TIMED.seconds : TIMED.longestWait)
}

function problemIn({ view, signal }: DryRun): string | undefined {
  if (view.shortage) return memoryAdvice(view.shortage, view.spec)
  if (signal !== 'SIGKILL') return undefined
  return `Its process was killed, as one is that takes too much memory. ${memoryAdvice(undefined, view.spec)}`
}

/** The earliest steps also compile and warm up, so the pace is that of the later ones. */
function timeOf({ reports, view }: DryRun, total = view.total): Required<Estimate>['time'] {
  const [first, last] = [reports[0], reports.at(-1)]
  if (!first || !last) throw new Failure(`${view.spec.trainer} ended without taking a step.`)
  const from = reports[Math.floor((reports.length - 1) / 3)]
  const timedSteps = last.step - from.step
  const secondsPerStep = timedSteps > 0 ? (last.seconds - from.seconds) / timedSteps : 0
  const isWhole = view.status === 'done' && total === view.total
  const seconds = last.seconds + (isWhole ? 0 : secondsPerStep * (total - last.step))
  return { startSeconds: first.seconds, secondsPerStep, timedSteps, total, seconds, isWhole }
}

/** The longest examples decide the peak, and the first steps seldom meet them. */
async function tryLongest(trial: Trial): Promise<(DryRun & { rows: number }) | undefined> {
  const { workbench, rows: all } = trial
  const { spec } = trial.plan
  if (!spec.model || !all || workbench.plugins.trainerOf(spec)?.anyModel) return undefined
  const rows = longestOf(inSplit(withTrainSplit(await allOf(all)), 'train')).map(asStored)
  workbench.onActivity({ text: 'Trying the longest examples.' })
  const steps = Math.ceil(rows.length / (workbench.plugins.traitsOf(spec).batchSize ?? rows.length))
  const lone = { data: dataText(spec.data), fingerprint: fingerprintOf(rows), replay: undefined }
  const plan = { spec: { ...spec, ...lone, steps }, parts: [{ rows, notes: [], isKept: true }] }
  return { ...(await tryRun({ ...trial, plan })), rows: rows.length }
}

function longestOf(rows: Row[]): Row[] {
  const sized = rows.map((row) => ({ row, size: JSON.stringify({ ...row, data: undefined }).length }))
  return sized
    .sort((a, b) => b.size - a.size)
    .slice(0, LONGEST_ROWS)
    .map(({ row }) => row)
}
