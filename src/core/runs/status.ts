/** Whether a run is going, without reading its history. */
import { existsSync, readFileSync, statSync } from 'node:fs'
import { hostname } from 'node:os'
import { codeOf } from '../errors.ts'
import { LineTail, SLICE_BYTES } from '../store/json-lines.ts'
import type { RunEvent, RunFolder } from './folder.ts'

/** `lost` means that the worker is gone without saying why. */
export type RunStatus = 'running' | 'done' | 'stopped' | 'failed' | 'lost'

export interface Owner {
  pid: number
  host: string
  at: number
}

type Turning = Extract<RunEvent, { type: 'queued' | 'start' | 'end' }> & { at: number }

/** A worker on another host cannot be asked, so it counts as alive while its log grows. */
const REMOTE_PATIENCE_MS = 15 * 60_000
/** A process has no command line for a moment after it is made. */
const BIRTH_MS = 1000

export function statusOf(folder: RunFolder): RunStatus {
  const turning = lastTurning(folder)
  if (!turning) return 'lost'
  if (turning.type === 'end') return turning.status
  if (isAlive(folder, turning, turning.type === 'queued')) return 'running'
  // It may have ended, or left the queue, between the read and the check.
  const latest = lastTurning(folder)
  return latest?.at === turning.at && latest.type === turning.type ? 'lost' : statusOf(folder)
}

/** An attempt's end is at the end of the log. Its start can be far back, so the folder keeps a copy of that. */
function lastTurning(folder: RunFolder): Turning | undefined {
  const lastIn = (bytes: number) => {
    const tail = new LineTail(folder.events, (event) => 'type' in event && /^(queued|start|end)$/.test(`${event.type}`))
    tail.skipToLast(bytes)
    return [...tail.each()].at(-1) as Turning | undefined
  }
  return (
    lastIn(SLICE_BYTES) ??
    (existsSync(folder.owner) ? JSON.parse(readFileSync(folder.owner, 'utf8')) : lastIn(Infinity))
  )
}

export function isAlive(folder: RunFolder, { pid, host, at }: Owner, isQueued: boolean): boolean {
  if (host !== hostname())
    return Date.now() - (statSync(folder.events, { throwIfNoEntry: false })?.mtimeMs ?? 0) < REMOTE_PATIENCE_MS
  try {
    process.kill(pid, 0)
    if (!existsSync('/proc/self') || Date.now() - at < BIRTH_MS) return true
    // After a reboot the id can belong to another process, and a zombie has no command line.
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(isQueued ? 'usher.js' : 'worker.js')
  } catch (error) {
    return codeOf(error) === 'EPERM'
  }
}
