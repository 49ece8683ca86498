/** Starts a program under limits on time, memory and output, and says which of them ended it. */
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { closeSync, openSync, rmSync, writeFileSync } from 'node:fs'
import { constants, tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Duplex } from 'node:stream'
import { watchUsage } from './usage.ts'

export interface Launch {
  command: string[]
  /** A system-call filter, which the sandbox reads from `FILTER_FD`. */
  filter?: Buffer
  /** The most that it may write, where its scratch folder has no size of its own. */
  writes?: number
}

export interface Stdio {
  input: string
  /** How much it may print beyond the usual limit. */
  outputBytes: number
}

export interface Exit {
  failed: boolean
  /** The limit that it ran into. */
  problem?: string
  stdout: string
  stderr: string
  /** What it wrote to descriptor 4. Verdicts travel there, so code cannot pass a test by printing. */
  reports: string
}

export interface Limited {
  /** Its descriptor 3. */
  relay: Duplex
  ended: Promise<Exit>
  stop(): void
}

export const FILTER_FD = 5
export const DEFAULT_SECONDS = 10

/** The limit is on processor time, so a busy machine fails nothing. The clock is for code that only waits. */
const CLOCK_FACTOR = 6
const MEMORY_KIB = 512 * 1024
/** Node reserves far more addresses than it uses. */
const ADDRESSES_KIB = 4 * 1024 * 1024
const OUTPUT_BYTES = 2 ** 20
const FILE_BLOCKS = 2 ** 15
const OUT_OF_MEMORY = /MemoryError|out of memory|allocation failed|bad_alloc|\bOOM\b/i

export function startLimited({ command, filter, writes }: Launch, seconds = DEFAULT_SECONDS, stdio?: Stdio): Limited {
  const limits = ['-c 0', '-n 256', `-t ${Math.ceil(seconds) * CLOCK_FACTOR}`, `-S -t ${Math.ceil(seconds)}`]
  if (process.platform === 'linux') limits.push(`-d ${MEMORY_KIB}`, `-v ${ADDRESSES_KIB}`)
  // Its input is a file of the host's, which it could otherwise make grow.
  if (stdio) limits.push(`-f ${FILE_BLOCKS}`)
  const input = stdio ? namelessFile(stdio.input) : 'ignore'
  const script = `${limits.map((limit) => `ulimit ${limit}; `).join('')}exec "$@"`
  const child = spawn('/bin/sh', ['-c', script, 'sh', ...command], {
    cwd: '/',
    // numpy would reserve memory for a thread on each core.
    env: { PYTHONHASHSEED: '0', PYTHONUTF8: '1', OPENBLAS_NUM_THREADS: '1', OMP_NUM_THREADS: '1' },
    stdio: [input, 'pipe', 'pipe', 'pipe', 'pipe', filter ? 'pipe' : 'ignore'],
    detached: true,
  })
  if (input !== 'ignore') closeSync(input)
  const pipes = [...child.stdio] as (Duplex | null)[]
  const [, stdout, stderr, relay, reports] = pipes as Duplex[]
  // A pipe breaks when the program ends, and the exit says why.
  for (const pipe of pipes) pipe?.on('error', () => {})
  pipes[FILTER_FD]?.end(filter).resume()

  let problem: string | undefined
  let written = 0
  const stop = (why?: string) => {
    problem ??= why
    if (child.pid && child.exitCode === null && child.signalCode === null) killGroup(child.pid)
    for (const pipe of pipes) pipe?.destroy()
  }
  const clock = setTimeout(() => stop('timed out'), seconds * CLOCK_FACTOR * 1000)
  const unwatch = watchUsage(writes && child.pid, { written: writes }, stop)
  const outputs = [stdout, stderr, reports].map((pipe) => {
    const chunks: Buffer[] = []
    pipe.on('data', (chunk: Buffer) => {
      written += chunk.length
      chunks.push(chunk)
      if (written > OUTPUT_BYTES + (stdio?.outputBytes ?? 0)) stop('too much output')
    })
    return chunks
  })

  const ended = new Promise<Exit>((resolve) => {
    child.on('error', (error) => resolve({ failed: true, stdout: '', stderr: error.message, reports: '' }))
    child.on('close', (code, signal) => {
      const status = signal ? 128 + constants.signals[signal] : code
      const [stdout, stderr, reports] = outputs.map((chunks) => Buffer.concat(chunks).toString())
      resolve({ failed: status !== 0, problem: problem ?? limitBehind(status, stderr), stdout, stderr, reports })
    })
  }).finally(() => {
    clearTimeout(clock)
    unwatch()
  })
  return { relay, ended, stop: () => stop() }
}

/** Programs ask for the size of their input or open /dev/stdin, and Node's pipes allow neither. */
function namelessFile(text: string): number {
  const path = join(tmpdir(), `reins-${randomUUID()}`)
  try {
    writeFileSync(path, text, { flag: 'wx', mode: 0o400 })
    return openSync(path, 'r')
  } finally {
    rmSync(path, { force: true })
  }
}

export function killGroup(leader: number): void {
  try {
    process.kill(-leader, 'SIGKILL')
  } catch {
    // It has already exited.
  }
}

function limitBehind(status: number | null, stderr: string): string | undefined {
  if (status === 128 + constants.signals.SIGXCPU) return 'timed out'
  if (status === 128 + constants.signals.SIGSYS) return 'too many processes'
  return status !== 0 && OUT_OF_MEMORY.test(stderr.slice(-8000)) ? 'out of memory' : undefined
}
