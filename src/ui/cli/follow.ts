import { setTimeout as sleep } from 'node:timers/promises'
import { Failure } from '../../core/errors.ts'
import { figure } from '../../core/evaluation/figures.ts'
import { stopRun } from '../../core/runs/manage.ts'
import { type RunView, RunWatcher } from '../../core/runs/watch.ts'
import { duration } from '../drawing/format.ts'
import type { Context } from './command.ts'
import { bar } from './status-line.ts'

const POLL_MS = 100

/**
 * Shows a run's progress until it ends. With `owned`, Ctrl-C has it save a checkpoint and stop, and a second
 * one leaves it to do that alone. Otherwise Ctrl-C only stops watching.
 */
export async function followRun({ workbench, status }: Context, name: string, owned: boolean): Promise<RunView> {
  const watcher = new RunWatcher(workbench.workspace, name)
  const { view } = watcher
  const told = new Set<string>()
  let interruptions = 0
  const interrupt = () => interruptions++
  process.on('SIGINT', interrupt)
  try {
    for (let asked = false; ; await sleep(POLL_MS)) {
      watcher.refresh()
      for (const note of view.notes.filter((note) => !told.has(note))) {
        told.add(note)
        status.say(note)
      }
      if (view.status !== 'running' || interruptions > Number(owned)) return view
      if (interruptions > 0 && !asked) {
        asked = true
        status.say('Stopping after this step, with a checkpoint.')
        stopRun(workbench, name)
      }
      status.show(progressOf(view))
    }
  } finally {
    process.off('SIGINT', interrupt)
    status.clear()
  }
}

/** Follows a run that is one stage of a longer command, which cannot go on unless it is done. */
export async function awaitDone(context: Context, name: string): Promise<void> {
  const view = await followRun(context, name, true)
  if (view.status === 'failed' || view.status === 'lost') throw new Failure(problemOf(view))
  if (view.status !== 'done') throw new Failure(`Stopped. The run can go on with: reins runs resume ${name}`)
}

export function problemOf({ name, error }: RunView): string {
  return error ?? `The process of ${name} is gone. Go on with: reins runs resume ${name}`
}

function progressOf({ name, step, total, secondsLeft, metrics }: RunView): string {
  if (step === 0) return `Starting ${name}`
  const first = Object.entries(metrics)
    .slice(0, 2)
    .map(([metric, value]) => `${metric} ${figure(value)}`)
  return [
    `${bar(step / total)} ${step}/${total}`,
    ...(secondsLeft === undefined ? [] : [`${duration(secondsLeft)} left`]),
    ...first,
  ].join('  ')
}
