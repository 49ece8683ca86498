/** Runs a side in a process of its own, and times it from before it starts until it has ended. */
import { execFile, execFileSync } from 'node:child_process'
import { existsSync, mkdtempSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { packagePath } from '../../src/core/base/package.ts'
import { sum } from '../../src/core/base/statistics.ts'
import { isGpuEngine } from '../../src/core/compute/setup/gpus.ts'
import type { RunEvent } from '../../src/core/store/runs/events.ts'
import { RunFolder } from '../../src/core/store/runs/folder.ts'
import { PEERS, PYTHON } from '../../test/peers/python.ts'
import type { Bench, Run, Settings } from './case.ts'

const LINES_OF_ERROR = 12

async function timed(command: string, args: string[], env: NodeJS.ProcessEnv) {
  const began = performance.now()
  try {
    const { stdout } = await promisify(execFile)(command, args, { env: { ...process.env, ...env }, maxBuffer: 2 ** 28 })
    return { stdout, seconds: (performance.now() - began) / 1000 }
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string }
    throw new Error((stderr || message).trim().split('\n').slice(-LINES_OF_ERROR).join('\n'))
  }
}

export function scratch({ folder }: Bench): string {
  return mkdtempSync(join(folder, 'part-'))
}

export function writeRows(bench: Bench, rows: object[]): string {
  const file = join(scratch(bench), 'rows.jsonl')
  writeFileSync(file, rows.map((row) => `${JSON.stringify(row)}\n`).join(''))
  return file
}

export function linesOf<Line>(file: string): Line[] {
  return readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
}

/** A script takes a file with its task, and prints its outcome as its last line. */
async function script<Outcome>(bench: Bench, [command, ...args]: string[], task: object, env: NodeJS.ProcessEnv) {
  const { stdout, seconds } = await timed(command, [...args, writeRows(bench, [task])], env)
  return { ...JSON.parse(stdout.trim().split('\n').at(-1) as string), seconds } as Run & Outcome
}

export function nodeScript<Outcome>(bench: Bench, name: string, task: object): Promise<Run & Outcome> {
  const line = [process.execPath, ...process.execArgv, packagePath('bench', 'speed', name)]
  return script(bench, line, task, { REINS_THREADS: String(bench.threads) })
}

let isInstalled = false

/** A Python that REINS_PEERS names is used as it is. A virtual environment is first given the pinned peers. */
function python(): string {
  if (existsSync(PEERS) && statSync(PEERS).isFile()) return PEERS
  if (!isInstalled) {
    const line = [...process.execArgv, packagePath('scripts', 'install-peers.ts')]
    execFileSync(process.execPath, line, { stdio: ['ignore', process.stderr, process.stderr] })
  }
  isInstalled = true
  return PYTHON
}

/** SBX brings JAX and fifty other packages, so it lies apart from the peers that the tests use. Gives its path. */
function installedSbx(): string {
  const prefix = packagePath('.peers', 'sbx')
  const ask = (...args: string[]) => execFileSync(python(), args, { encoding: 'utf8' }).trim()
  const code = 'import sys, sysconfig; print(sysconfig.get_path("purelib", vars={"base": sys.argv[1]}))'
  const folder = ask('-c', code, prefix)
  const pins = packagePath('test', 'peers', 'requirements.txt')
  if (!existsSync(join(folder, 'sbx'))) ask('-m', 'pip', 'install', '--prefix', prefix, '-c', pins, 'sbx-rl==0.28.0')
  return folder
}

/** `settings` are the peer's own ways to go faster. `--peer` overrides them. */
export function peerScript<Outcome>(bench: Bench, name: string, task: object, settings: Settings = {}) {
  const device = isGpuEngine(bench.engine) ? 'cuda' : 'cpu'
  const all = { threads: bench.threads, device, seed: bench.seed, ...task, ...settings, ...bench.peer }
  return script<Outcome>(
    bench,
    [python(), packagePath('bench', 'peers', name)],
    { ...all, folder: scratch(bench) },
    {
      OMP_NUM_THREADS: String(all.threads),
      HF_HUB_OFFLINE: '1',
      HF_HUB_DISABLE_TELEMETRY: '1',
      TQDM_DISABLE: '1',
      ...(settings.library === 'sbx' && { PYTHONPATH: installedSbx() }),
    },
  )
}

export function reins(bench: Bench, workspace: string, args: string[], env: NodeJS.ProcessEnv = {}) {
  const common = ['--workspace', workspace, '--engine', bench.engine, '--seed', String(bench.seed), '--json']
  const line = [packagePath('dist', 'reins.js'), ...args, ...common]
  return timed(process.execPath, line, { REINS_THREADS: String(bench.threads), ...env })
}

export interface Trained extends Run {
  workspace: string
  folder: RunFolder
  /** Of each report. */
  metrics: Record<string, number>[]
}

/** `reins train`, as a user runs it: the command, its worker, the event log and the checkpoints. */
export async function train(bench: Bench, args: string[], options: object): Promise<Trained> {
  const [workspace, peaks] = [scratch(bench), scratch(bench)]
  const sets = Object.entries(options).flatMap(([key, value]) => ['--set', `${key}=${value}`])
  const preload = `--require ${JSON.stringify(packagePath('bench', 'speed', 'peak-memory.cjs'))}`
  const { seconds } = await reins(bench, workspace, ['train', ...args, '--name', 'timed', ...sets], {
    NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ''} ${preload}`,
    REINS_BENCH_PEAKS: peaks,
    // The peer only trains, so Reins does not go on to evaluate.
    REINS_REPORT: '0',
  })
  const folder = new RunFolder({ root: workspace }, 'timed')
  const events = linesOf<RunEvent & { at: number }>(folder.events)
  const reports = events.filter((event) => event.type === 'progress')
  // The command returns when the run is recorded as done, which is just before its worker exits.
  const worker = join(peaks, String(events.find((event) => event.type === 'start')?.pid))
  for (let tries = 0; !existsSync(worker); tries++) {
    if (tries === 100) throw new Error('The worker did not report its memory.')
    await sleep(100)
  }
  await sleep(100)
  return {
    seconds,
    peakBytes: sum(readdirSync(peaks).map((pid) => Number(readFileSync(join(peaks, pid), 'utf8')))),
    marks: reports.map(({ step, at }) => ({ step, at: at / 1000 })),
    metrics: reports.map(({ metrics }) => metrics),
    workspace,
    folder,
  }
}
