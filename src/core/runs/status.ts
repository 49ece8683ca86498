/** Whether a run is going, without reading its history. */
import { existsSync, readFileSync, statSync } from 'node:fs'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { codeOf } from '../errors.ts'
import { readObject } from '../store/files.ts'
import { LineTail, SLICE_BYTES } from '../store/json-lines.ts'
import { isEvent, type RunEvent } from './events.ts'
import type { RunFolder } from './folder.ts'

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
const HANDOVER_MS = 30_000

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
    const tail = new LineTail(folder.events, isTurning)
    tail.skipToLast(bytes)
    return [...tail.each()].at(-1) as Turning | undefined
  }
  return lastIn(SLICE_BYTES) ?? readObject<Turning>(folder.owner) ?? lastIn(Infinity)
}

function isTurning(line: object): boolean {
  return 'type' in line && /^(queued|start|end)$/.test(`${line.type}`) && isEvent(line)
}

/**
 * Whether the log names this process as the run's worker. It does not if whoever started it died or found the disk full
 * before saying so, or if two people resumed the run at once. A worker that nobody knows of must not train.
 */
export async function isHandedOver(folder: RunFolder): Promise<boolean> {
  for (const end = Date.now() + HANDOVER_MS; Date.now() < end; await sleep(20)) {
    const turning = lastTurning(folder)
    if (turning?.type === 'start' && turning.pid === process.pid) return true
  }
  return false
}

export function isAlive(folder: RunFolder, { pid, host, at }: Owner, isQueued: boolean): boolean {
  if (host !== hostname())
    return Date.now() - (statSync(folder.events, { throwIfNoEntry: false })?.mtimeMs ?? 0) < REMOTE_PATIENCE_MS
  try {
    process.kill(pid, 0)
    if (!existsSync('/proc/self') || Date.now() - at < BIRTH_MS) return true
    // After a reboot the id can belong to another process, and a zombie has no command line.
    const words = readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0')
    const script = words.findIndex((word) => word.endsWith(isQueued ? 'usher.js' : 'worker.js'))
    // The log of a copied workspace names the original's process.
    const own = isQueued ? join(folder.root, '..', '..') : folder.root
    return script >= 0 && (!words[script + 1] || isSameFolder(words[script + 1], own))
  } catch (error) {
    return codeOf(error) === 'EPERM'
  }
}

/** A worker whose folder has been moved away is about to end, and counts until it has. */
function isSameFolder(one: string, other: string): boolean {
  const [a, b] = [one, other].map((folder) => statSync(folder, { throwIfNoEntry: false }))
  return !a || !b || (a.ino === b.ino && a.dev === b.dev)
}
