import { existsSync } from 'node:fs'
import { hostname, uptime } from 'node:os'
import type { Activity } from '../../../base/activity.ts'
import { isDiskFull, readObject } from '../../../base/files.ts'
import { LineTail, SLICE_BYTES } from '../../../base/json-lines.ts'
import type { Diff, HeatMap } from '../../../contracts/index.ts'
import { listCheckpoints } from '../../../store/runs/checkpoints.ts'
import { type Allocation, type Diagnosis, type EnergyUse, isEvent, type RunEvent } from '../../../store/runs/events.ts'
import { openRun, type RunFolder } from '../../../store/runs/folder.ts'
import type { Report } from '../../../store/runs/report.ts'
import type { RunSpec } from '../../../store/runs/spec.ts'
import { endOf, isAlive, type Owner, type RunStatus } from '../../../store/runs/status.ts'
import { addSpends, type Spend } from '../../../store/spend.ts'
import type { Workspace } from '../../../store/workspace.ts'
import { addUse } from '../energy/report.ts'
import { addPoint, type Curve, cut, thin } from './curve.ts'
import { checkpointAdvice, countKills, lastAttempt, memoryAdvice, type Shortage, shortageIn } from './out-of-memory.ts'

export interface RunView {
  name: string
  spec: RunSpec
  status: RunStatus
  /** A stop was asked for, and the worker is finishing its step. */
  stopping: boolean
  /** There while it is `running` only in that it waits for its turn. */
  queued?: { since: number }
  /** The process that trains it or, while it is queued, that will start it. */
  owner?: Owner
  allocation?: Allocation
  /** The energy that it has used, in all its attempts. */
  use?: EnergyUse
  /** What it has spent on endpoints, likewise. */
  spent?: Spend
  /** The cap on that, if it is why the run has stopped. */
  cappedAt?: number
  step: number
  total: number
  /** The last value of each metric. */
  metrics: Record<string, number>
  curves: Map<string, Curve>
  heatMap?: HeatMap
  diff?: Diff
  secondsLeft?: number
  /** What it is doing while no step is under way, and since when. */
  stage?: Activity & { at: number }
  notes: string[]
  /** What is wrong with it now, or was when it ended. */
  diagnoses: Diagnosis[]
  /** While it is still running, it has been trained and is being measured. */
  report?: Report
  error?: string
  /** There if it ended for lack of memory, and then `advice` says what to do and where it can go on from. */
  shortage?: Shortage
  advice?: string
  hasCheckpoint: boolean
  /** The share of a long log that has been read, while a light watcher is at it. The rest is as of that point. */
  reading?: number
}

/** The status as people are shown it. */
export function stateOf({ status, queued, reading }: RunView): RunView['status'] | 'queued' | 'reading' {
  return reading !== undefined ? 'reading' : queued ? 'queued' : status
}

type Logged = RunEvent & { at: number }

/** The time left is estimated from this many of the latest steps. */
const PACE_WINDOW = 20

/** Follows a run by tailing its event log. */
export class RunWatcher {
  readonly view: RunView
  private readonly folder: RunFolder
  private readonly tail: LineTail
  private readonly light: boolean
  private hasCaughtUp = false
  /** What the worker has found since its last checkpoint, and what stood then. */
  private found: { step: number; diagnoses: Diagnosis[] }[] = []
  private pace: { step: number; at: number }[] = []

  /** A `light` watcher suits a screen: each refresh takes only a moment, and its curves stop growing. */
  constructor(workspace: Workspace, name: string, { light = false } = {}) {
    this.light = light
    this.folder = openRun(workspace, name)
    this.tail = new LineTail(this.folder.events, isEvent)
    const spec = this.folder.spec()
    this.view = {
      name,
      spec,
      status: 'lost',
      stopping: false,
      step: 0,
      total: spec.steps ?? 0,
      metrics: {},
      curves: new Map(),
      notes: [],
      diagnoses: [],
      hasCheckpoint: false,
    }
    this.refresh()
  }

  get isDeleted(): boolean {
    return !existsSync(this.folder.root)
  }

  /** The last refresh left some of the log unread. */
  get isBehind(): boolean {
    return this.tail.share < 1
  }

  /** How long its latest steps took at most, in this attempt. */
  get longestStepMs(): number {
    return Math.max(0, ...this.pace.slice(1).map(({ at }, index) => at - this.pace[index].at))
  }

  /** Returns whether anything changed. */
  refresh(): boolean {
    const { view } = this
    const before = `${view.status} ${view.stopping}`
    let events = this.readEvents()
    if (view.reading !== undefined) return true
    if (view.status === 'running' && !(view.owner && isAlive(this.folder, view.owner))) {
      // It may have ended between the read and the check.
      const { owner } = view
      events += this.readEvents()
      if (view.status === 'running' && view.owner === owner && this.tail.share === 1)
        view.status = endOf(this.folder, 'lost')
    }
    view.stopping = view.status === 'running' && existsSync(this.folder.stopRequest)
    if (view.status !== 'running') Object.assign(view, { secondsLeft: undefined, queued: undefined })
    const changed = events > 0 || before !== `${view.status} ${view.stopping}`
    if (changed) this.diagnose()
    return this.listDiagnoses() || changed
  }

  /** Returns whether they changed. */
  private listDiagnoses(): boolean {
    const { view } = this
    const before = JSON.stringify(view.diagnoses)
    const owner = stateOf(view) === 'running' && !this.isBehind && !view.report ? view.owner : undefined
    const silence = owner && silenceOf(view.stage ? [] : this.pace, view.step, view.stage?.at ?? owner.at, Date.now())
    view.diagnoses = [...(silence ? [silence] : []), ...(this.found.at(-1)?.diagnoses ?? [])]
    return JSON.stringify(view.diagnoses) !== before
  }

  private diagnose(): void {
    const { view, folder } = this
    // A worker that finds no room for its log cannot write that there.
    if (view.status === 'lost' && isDiskFull(folder.root))
      view.error = `The disk is full. Free some space, then go on with: reins runs resume ${view.name}`
    const { status, error, owner, spec } = view
    const isThisBoot = owner?.host === hostname() && owner.at > Date.now() - uptime() * 1000
    view.shortage =
      status === 'failed' || status === 'lost'
        ? shortageIn({ error, ...lastAttempt(folder.log), killsNow: isThisBoot ? countKills() : undefined })
        : undefined
    view.advice =
      view.shortage &&
      `${memoryAdvice(view.shortage, spec)} ${checkpointAdvice(spec, listCheckpoints(folder.checkpoints).at(-1)?.step)}`
  }

  private readEvents(): number {
    const events = this.tail.read(this.light ? SLICE_BYTES : Infinity) as Logged[]
    const { share } = this.tail
    // Once it has caught up, a burst of steps is no reason to doubt the run's status.
    this.hasCaughtUp ||= share === 1
    this.view.reading = this.hasCaughtUp ? undefined : share
    for (const event of events) this.apply(event)
    const [damage] = this.tail.problems
    if (damage && !this.view.notes.includes(damage)) this.view.notes = [...this.view.notes, damage]
    if (events.length > 0 && share === 1 && existsSync(this.folder.shown)) {
      const shown = readObject<HeatMap | Diff>(this.folder.shown)
      if (shown?.kind === 'diff') this.view.diff = shown
      else this.view.heatMap = shown
    }
    return events.length
  }

  private apply(event: Logged): void {
    const { view } = this
    if (['start', 'progress', 'end'].includes(event.type)) view.stage = undefined
    if (event.type === 'stage') view.stage = event
    else if (event.type === 'queued') this.begin(event, { queued: { since: event.since }, allocation: undefined })
    else if (event.type === 'start') {
      this.begin(event, { queued: undefined, allocation: { threads: event.threads, gpus: event.gpus } })
      this.rewindTo(event.step)
    } else if (event.type === 'progress') this.advance(event)
    else if (event.type === 'energy') view.use = addUse(view.use, event)
    else if (event.type === 'spent') view.spent = addSpends(view.spent, event.spend)
    else if (event.type === 'capped') view.cappedAt = event.cap
    else if (event.type === 'note') view.notes = [...view.notes.filter((note) => note !== event.text), event.text]
    else if (event.type === 'diagnoses') this.found.push(event)
    else if (event.type === 'report') view.report = readObject(this.folder.report)
    else if (event.type === 'checkpoint') {
      view.hasCheckpoint = true
      this.found = this.found.slice(-1)
    } else if (event.type === 'end') {
      Object.assign(view, { status: event.status, error: event.error })
      if (event.step !== undefined) this.rewindTo(event.step)
    }
  }

  private begin({ type, pid, host, at, born }: Owner, place: Pick<RunView, 'queued' | 'allocation'>): void {
    this.pace = []
    const fresh = { status: 'running', error: undefined, secondsLeft: undefined, cappedAt: undefined }
    Object.assign(this.view, fresh, place, { owner: { type, pid, host, at, born } })
    // Resuming can raise the cap.
    if (this.hasCaughtUp && this.view.spent) this.view.spec.maxCost = this.folder.spec().maxCost
  }

  private advance({ step, total, metrics, at }: Extract<Logged, { type: 'progress' }>): void {
    const { view, pace } = this
    view.step = step
    view.total = total
    for (const name in metrics) {
      const curve = addPoint(view.curves, name, step, metrics[name])
      if (this.light) thin(curve)
      view.metrics[name] = metrics[name]
    }
    if (pace.push({ step, at }) > PACE_WINDOW) pace.shift()
    view.secondsLeft =
      step > pace[0].step ? ((total - step) * (at - pace[0].at)) / (step - pace[0].step) / 1000 : undefined
  }

  /** A resumed run takes the steps since its checkpoint again. */
  private rewindTo(step: number): void {
    const { view } = this
    view.step = step
    this.found = this.found.filter((found) => found.step <= step)
    for (const [name, curve] of view.curves) {
      const kept = curve.steps.findLastIndex((earlier) => earlier <= step) + 1
      cut(curve, kept)
      if (kept > 0) view.metrics[name] = curve.values[kept - 1]
      else {
        view.curves.delete(name)
        delete view.metrics[name]
      }
    }
  }
}

const MINUTE_MS = 60_000

/** Models are downloaded, loaded and compiled before the first step. */
const STARTING_MS = 15 * MINUTE_MS

const TIMES_THE_LONGEST = 5

/** A stuck worker cannot say so, so whoever watches it does. `pace` has the latest steps of this attempt. */
function silenceOf(pace: { at: number }[], step: number, startedAt: number, now: number): Diagnosis | undefined {
  const times = [startedAt, ...pace.map(({ at }) => at)]
  const gaps = times.slice(1).map((at, index) => at - times[index])
  // Starting up says little of a step's length, and is all there is to go by only at first.
  const longest = Math.max(...(gaps.length > 1 ? gaps.slice(1) : gaps))
  const waited = now - times[times.length - 1]
  if (waited < (pace.length === 0 ? STARTING_MS : Math.max(MINUTE_MS, TIMES_THE_LONGEST * longest))) return undefined
  const usual = pace.length === 0 ? 'since it started' : `and none of the last took over ${Math.ceil(longest / 1000)} s`
  return {
    kind: 'no-step',
    title: 'No step is arriving',
    evidence: `it has been silent for ${Math.floor(waited / MINUTE_MS)} min, ${usual}.`,
    advice: 'An endpoint, a tool or a reward may be hanging, or the machine may be swapping. See its worker.log.',
    since: step,
  }
}
