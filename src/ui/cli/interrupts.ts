/** Ctrl-C and SIGTERM in a command that calls plugins itself, and saying which of them it is waiting for. */
import { performance } from 'node:perf_hooks'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Worker } from 'node:worker_threads'
import { startWatchdog } from '../../core/app/runs/working/watchdog.ts'
import { CLEAN_UP_MS, CutShort, endCalls, stalledFor, whenSignalIsTaken } from '../../core/base/plugin-calls.ts'
import type { StatusLine } from './status-line.ts'

const SIGNALS: NodeJS.Signals[] = ['SIGINT', 'SIGTERM']
const BLOCKED_MS = 2000
const SILENT_MS = 30_000

let watchdog: Worker | undefined

/** Until a plugin has taken its `signal` there is nobody to tell, and the system ends the command at once. */
export function passOnInterrupts(status: StatusLine): void {
  whenSignalIsTaken(() => watchdog || isHandledElsewhere() || listen())
  const told = new Set<string>()
  let before = performance.eventLoopUtilization()
  setInterval(() => {
    // While a local model has the thread, a plugin's own I/O waits through no fault of the plugin's.
    const isBusy = performance.eventLoopUtilization(before).utilization > 0.9
    before = performance.eventLoopUtilization()
    for (const { subject } of isBusy || isHandledElsewhere() ? [] : stalledFor(SILENT_MS)) {
      if (!told.has(subject)) status.say(`${subject} has not returned for ${SILENT_MS / 1000} s. Ctrl-C gives up.`)
      told.add(subject)
    }
  }, SILENT_MS / 10).unref()
}

/** The TUI does that, and so does a command while it follows a run. */
function isHandledElsewhere(): boolean {
  return process.listeners('SIGINT').some((listener) => listener !== interrupt)
}

function listen(): void {
  // It comes first, since a thread that is blocked runs no listener.
  watchdog = startWatchdog({ signals: SIGNALS, graceMs: BLOCKED_MS })
  for (const signal of SIGNALS) process.on(signal, interrupt)
  process.on('newListener', giveWay)
}

function giveWay(event: string, listener: unknown): void {
  if (event === 'SIGINT' && listener !== interrupt) queueMicrotask(() => void stopListening())
}

async function stopListening(): Promise<void> {
  const thread = watchdog
  watchdog = undefined
  process.off('newListener', giveWay)
  for (const signal of SIGNALS) process.off(signal, interrupt)
  await thread?.terminate()
}

async function interrupt(signal: NodeJS.Signals): Promise<void> {
  const waited = [...new Set(stalledFor(0).map(({ subject }) => ` ${subject} had not returned.`))]
  endCalls(new CutShort(`Stopped.${waited.join('')}`))
  await sleep(CLEAN_UP_MS)
  await stopListening()
  // A shell leaves its loop only if the command has died of the signal.
  process.kill(process.pid, signal)
}
