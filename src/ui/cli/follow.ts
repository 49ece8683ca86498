import { setTimeout as sleep } from 'node:timers/promises'
import { diagnosisText } from '../../core/app/runs/diagnosis/diagnoser.ts'
import { type RunView, RunWatcher, stateOf } from '../../core/app/runs/logs/watch.ts'
import { forceStopRuns, stopRuns } from '../../core/app/runs/manage.ts'
import { capAdvice } from '../../core/app/runs/working/budget.ts'
import { Failure } from '../../core/base/errors.ts'
import { figure } from '../../core/base/figures.ts'
import { duration, progressBar } from '../text/format.ts'
import { table } from '../text/lines.ts'
import { waitOf } from '../text/runs.ts'
import type { Context } from './command.ts'

const POLL_MS = 100
/** `runs stop` waits for twice the longest recent step, within these bounds. */
const STOP_WAIT_MS = { least: 15_000, most: 60_000 }

/**
 * Shows the runs' progress until all have ended. With `owned`, Ctrl-C has them save a checkpoint and stop, and a
 * second one ends them by force. Otherwise Ctrl-C only stops watching.
 */
export async function followRuns(
  { workbench, status }: Context,
  names: string[],
  owned: boolean,
  patienceMs = Infinity,
): Promise<RunView[]> {
  const deadline = performance.now() + patienceMs
  let watchers = names.map((name) => new RunWatcher(workbench.workspace, name))
  const told = new Set<string>()
  const diagnosed = new Map(names.map((name) => [name, new DiagnosisNews()]))
  let interruptions = 0
  const interrupt = () => interruptions++
  process.on('SIGINT', interrupt)
  try {
    for (let asked = false; ; await sleep(POLL_MS)) {
      for (const watcher of watchers) watcher.refresh()
      watchers = watchers.filter(({ isDeleted }) => !isDeleted)
      if (watchers.length === 0) throw new Failure(`${names.length > 1 ? 'Every run' : names[0]} was deleted.`)
      const views = watchers.map(({ view }) => view)
      for (const line of names.length > 1 ? views.flatMap(newsOf) : views[0].notes) {
        if (!told.has(line)) status.say(line)
        told.add(line)
      }
      for (const view of views)
        for (const line of diagnosed.get(view.name)?.of(view) ?? [])
          status.say(names.length > 1 ? `${view.name}: ${line}` : line)
      const going = views.filter((view) => view.status === 'running')
      if (going.length === 0 || (interruptions > 0 && !owned) || performance.now() > deadline) return views
      if (interruptions > 1) {
        status.say('Stopping now, at the last checkpoint.')
        await forceStopRuns(workbench.workspace, names)
      } else if (interruptions > 0 && !asked) {
        asked = true
        if (going.some(({ queued, report }) => !queued && !report))
          status.say('Stopping after this step, with a checkpoint. Ctrl-C again gives up the step.')
        stopRuns(workbench.workspace, names)
      }
      status.show(...(names.length > 1 ? groupProgress(views) : [loneProgress(views[0])]))
    }
  } finally {
    process.off('SIGINT', interrupt)
    status.clear()
  }
}

/** Follows runs that have been asked to stop, but not for ever. */
export function followStop(context: Context, names: string[]): Promise<RunView[]> {
  const steps = names.map((name) => new RunWatcher(context.workbench.workspace, name).longestStepMs)
  const patienceMs = Math.min(STOP_WAIT_MS.most, Math.max(STOP_WAIT_MS.least, 2 * Math.max(...steps)))
  return followRuns(context, names, false, patienceMs)
}

/** Follows a run that is one stage of a longer command, which cannot go on unless it is done. */
export async function awaitDone(context: Context, name: string): Promise<void> {
  const [view] = await followRuns(context, [name], true)
  if (hasFailed(view)) throw new Failure(problemOf(view))
  if (view.cappedAt !== undefined) throw new Failure(capAdvice(view))
  if (view.status !== 'done') throw new Failure(`Stopped. The run can go on with: reins runs resume ${name}`)
}

export function hasFailed({ status }: RunView): boolean {
  return status === 'failed' || status === 'lost'
}

export function problemOf({ name, error, advice }: RunView): string {
  if (advice) return `${error ?? `The process of ${name} is gone.`}\n${advice}`
  return error ?? `The process of ${name} is gone. Go on with: reins runs resume ${name}`
}

/** The lines that stay. Seeds of one trainer tend to have the same notes, which are then said once. */
function newsOf(view: RunView): string[] {
  const { name, status, step, notes, spec } = view
  const problem = hasFailed(view) ? `. ${problemOf(view)}` : ''
  const isNews = status !== 'running' && (step > 0 || problem)
  return [
    ...notes.map((note) => `${spec.trainer}: ${note}`),
    ...(isNews ? [`${name}: ${status}, step ${step}${problem}`] : []),
    ...(isNews ? view.diagnoses.map(({ title }) => `${name}: ${title}. See: reins runs show ${name}`) : []),
  ]
}

/** A line for each run that is training, as far as the terminal is tall, and one that counts them all. */
function groupProgress(views: RunView[]): string[] {
  const states = views.map(stateOf)
  const counts = [...new Set(states)].map((state) => `${states.filter((each) => each === state).length} ${state}`)
  const training = views.filter((view) => stateOf(view) === 'running').slice(0, (process.stderr.rows || 24) - 2)
  const rows = training.map((view) => [view.name, view.step === 0 ? 'starting' : progressOf(view)])
  return [...(rows.length > 0 ? table(rows).split('\n') : []), counts.join(', ')]
}

function loneProgress(view: RunView): string {
  if (view.queued) return `${view.name} is queued: ${waitOf(view)}`
  return view.step === 0 ? [`Starting ${view.name}`, view.stage?.text ?? []].flat().join(': ') : progressOf(view)
}

function progressOf({ step, total, secondsLeft, metrics, report }: RunView): string {
  if (report) return 'Trained. Measuring whether it worked'
  const first = Object.entries(metrics)
    .slice(0, 2)
    .map(([metric, value]) => `${metric} ${figure(value)}`)
  return [
    `${progressBar(step / total)} ${step}/${total}`,
    ...(secondsLeft === undefined ? [] : [`${duration(secondsLeft)} left`]),
    ...first,
  ].join('  ')
}

/** Tells of each diagnosis of a run once when it is raised, and once when it clears. The closing summary has the rest. */
export class DiagnosisNews {
  private readonly told = new Map<string, { title: string; hasCleared: boolean }>()

  of({ diagnoses, step, status }: RunView): string[] {
    const news: string[] = []
    if (status !== 'running') return news
    for (const diagnosis of diagnoses.filter(({ kind }) => !this.told.has(kind))) {
      this.told.set(diagnosis.kind, { title: diagnosis.title, hasCleared: false })
      news.push(`Step ${diagnosis.since}. ${diagnosisText(diagnosis)}`)
    }
    for (const [kind, earlier] of this.told) {
      if (earlier.hasCleared || diagnoses.some((diagnosis) => diagnosis.kind === kind)) continue
      earlier.hasCleared = true
      news.push(`Step ${step}. Cleared: ${earlier.title}.`)
    }
    return news
  }
}
