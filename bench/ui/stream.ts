import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { KEYS } from '../../test/support/terminal.ts'
import { type Figure, keyToFrame } from './figure.ts'
import { TOUR } from './keys.ts'
import { type Project, READY } from './project.ts'
import type { Frame } from './timed-terminal.ts'

const SECONDS = { warmUp: 15, measured: 60 }
const STEPS_A_TOUR = 2000
/** Makes the TUI write what its heap holds after a collection, when it is signalled. */
const PROBE = `process.on('SIGUSR2', () => {
  gc()
  require('node:fs').writeFileSync('memory.tmp', JSON.stringify(process.memoryUsage()))
  require('node:fs').renameSync('memory.tmp', 'memory.json')
})`

/** Goes from tab to tab while a reply streams without end and the big run's log grows. */
export async function measureStream(project: Project): Promise<Figure[]> {
  writeFileSync(join(project.cwd, 'probe.cjs'), PROBE)
  const terminal = await project.open({ nodeFlags: ['--expose-gc', '--require', './probe.cjs'] })
  await terminal.secondsUntil(READY.sessions)
  await terminal.secondsUntil(READY.bigRun, '3j')
  await terminal.see('Enter send', `1nendless${KEYS.enter}`)
  await terminal.see('Esc cancel', `Go on.${KEYS.enter}`)

  async function memory(): Promise<NodeJS.MemoryUsage> {
    const file = join(project.cwd, 'memory.json')
    rmSync(file, { force: true })
    process.kill(terminal.pid, 'SIGUSR2')
    while (!existsSync(file)) await sleep(50)
    return JSON.parse(readFileSync(file, 'utf8'))
  }

  async function tourFor(seconds: number): Promise<Frame[]> {
    const frames: Frame[] = []
    for (const end = Date.now() + seconds * 1000; Date.now() < end; ) {
      project.log(STEPS_A_TOUR)
      frames.push(...(await terminal.time(TOUR)))
    }
    return frames
  }

  await tourFor(SECONDS.warmUp)
  const before = await memory()
  const frames = await tourFor(SECONDS.measured)
  const after = await memory()
  await terminal.see('Esc cancel')

  const megabytes = (bytes: number) => Math.round(bytes / 1e6)
  const steps = (frames.length / TOUR.length) * STEPS_A_TOUR
  const resident = `resident ${megabytes(before.rss)} to ${megabytes(after.rss)} MB`
  const detail = `in ${SECONDS.measured} s and ${steps} steps; heap ${megabytes(after.heapUsed)} MB, ${resident}`
  const growth = (after.heapUsed - before.heapUsed) / 1e6
  return [{ name: 'A stream: heap growth', value: growth, unit: 'MB', most: 2, detail }, keyToFrame('A stream', frames)]
}
