/** Starts the detached processes of runs. Each gets a session of its own and no terminal, so a hang-up misses it. */

import { type ChildProcess, spawn } from 'node:child_process'
import { existsSync, unlinkSync, writeFileSync } from 'node:fs'
import { getPriority, hostname, setPriority } from 'node:os'
import { codeOf, Failure, UserError } from '../../../base/errors.ts'
import { withFile, writeWhole } from '../../../base/files.ts'
import { type Release, tryLock } from '../../../base/lock.ts'
import { packagePath } from '../../../base/package.ts'
import { findProcess } from '../../../base/processes.ts'
import { onlyOn } from '../../../compute/setup/gpus.ts'
import { listCheckpoints } from '../../../store/runs/checkpoints.ts'
import type { Allocation } from '../../../store/runs/events.ts'
import type { RunFolder } from '../../../store/runs/folder.ts'
import { startHeartbeat } from '../../../store/runs/heartbeat.ts'
import type { Workspace } from '../../../store/workspace.ts'
import { beginAttempt } from '../logs/out-of-memory.ts'

export function environmentOf({ threads, gpus }: Allocation): NodeJS.ProcessEnv {
  return {
    ...process.env,
    ...(threads && { REINS_THREADS: String(threads) }),
    ...(gpus && { ...onlyOn(gpus), REINS_GPUS_CHOSEN: '1' }),
  }
}

export function launchWorker(folder: RunFolder, { threads, gpus }: Allocation): void {
  const { cwd } = folder.spec()
  const step = listCheckpoints(folder.checkpoints).at(-1)?.step ?? 0
  beginAttempt(folder.log)
  startHeartbeat(folder)
  const worker = withFile(folder.log, 'a', (log) =>
    spawn(process.execPath, [packagePath('dist', 'worker.js'), folder.root], {
      cwd: existsSync(cwd) ? cwd : undefined,
      env: environmentOf({ threads, gpus }),
      detached: true,
      stdio: ['ignore', log, log],
    }),
  )
  const pid = letGo(worker, folder)
  lowerPriority(pid)
  folder.record({ type: 'start', step, pid, host: hostname(), born: findProcess(pid)?.born, threads, gpus })
}

/** Hands runs to one small process, which starts each when there is room. Resolves once the first have started. */
export async function enqueue(workspace: Workspace, folders: RunFolder[]): Promise<void> {
  const scheduler = withFile(folders[0].log, 'a', (log) =>
    spawn(process.execPath, [packagePath('dist', 'scheduler.js'), workspace.root], {
      detached: true,
      stdio: ['pipe', 'pipe', log],
    }),
  )
  const pid = letGo(scheduler, folders[0])
  const [since, born] = [Date.now(), findProcess(pid)?.born]
  try {
    for (const folder of folders) {
      writeWhole(folder.queueEntry, '')
      startHeartbeat(folder)
      folder.record({ type: 'queued', pid, host: hostname(), born, since })
    }
  } finally {
    // It looks for its runs once its input is closed.
    scheduler.stdin?.destroy()
  }
  await new Promise((resolve) => scheduler.stdout?.once('data', resolve).once('close', resolve))
  scheduler.stdout?.destroy()
}

/** Only one process can take a run's queue entry, and that one decides whether it starts, stops or is deleted. */
export function takeQueueEntry(folder: RunFolder): boolean {
  try {
    unlinkSync(folder.queueEntry)
    return true
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return false
    throw error
  }
}

function letGo(child: ChildProcess, { name }: RunFolder): number {
  child.on('error', () => {}).unref()
  if (!child.pid) throw new Failure(`No process could be started for the run. Try: reins runs resume ${name}`)
  return child.pid
}

/** Runs `start` while nobody else can resume these runs. Two workers on one run would write over each other. */
export async function claiming(folders: RunFolder[], start: () => Promise<void>): Promise<void> {
  const held: Release[] = []
  try {
    for (const { claim, name } of folders) {
      const release = tryLock(claim)
      if (!release) throw new UserError(`${name} is already being resumed. Follow it with: reins runs watch ${name}`)
      held.push(release)
    }
    await start()
  } finally {
    for (const release of held) release()
  }
}

/** Where it competes, a run gets a third of the share of any other program. Any lower did not make keys faster. */
const NICENESS = 5

/** Lets the interface go before a process that leads its own session. On an idle machine it is no slower for that. */
export function lowerPriority(pid: number): void {
  try {
    const niceness = Math.max(NICENESS, getPriority(pid))
    setPriority(pid, niceness)
    // Linux may share the CPU between sessions first, and then only the session's own niceness counts.
    writeFileSync(`/proc/${pid}/autogroup`, String(niceness))
  } catch {
    // It has ended already, or this system does not have or allow that.
  }
}
