/** Runs a project's own test command on a private copy of its files, in the sandbox. */
import { spawn } from 'node:child_process'
import { mkdirSync, mkdtempSync, realpathSync, symlinkSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { tmpdir, totalmem } from 'node:os'
import { basename, delimiter, join } from 'node:path'
import type { Duplex } from 'node:stream'
import { pathToFileURL } from 'node:url'
import { stripVTControlCharacters } from 'node:util'
import { FILTER_FD, killGroup, type Launch } from '../limits.ts'
import { cores } from '../run-code.ts'
import { harnessPath, projectLaunchOf } from '../sandbox.ts'
import { watchUsage } from '../usage.ts'
import { makeCopy } from './copy.ts'
import type { Files } from './files.ts'
import { type Outcome, outcomesIn } from './test-results.ts'
import { type Toolchain, toolchainOf } from './toolchain.ts'

export interface SuiteOptions {
  /** By the clock. */
  testSeconds?: number
  allowUnsandboxed?: boolean
  signal?: AbortSignal
}

export interface SuiteRun {
  failed: boolean
  /** Empty for a runner that Reins does not know. */
  outcomes: Map<string, Outcome>
  /** The end of what it printed. */
  output: string
  /** The limit that it ran into. */
  limit?: string
  /** Why the command could not start, which no change to the code will mend. */
  unusable?: string
}

const TEST_SECONDS = 120
const MOST_OUTPUT = 2 ** 26
const KEPT_OUTPUT = 2 ** 16
const MOST_USED = { processes: 256, memory: Math.min(2 ** 33, totalmem() / 2), written: 2 ** 31 }
const LIMITS = 'ulimit -c 0; ulimit -u 4096 2>/dev/null || ulimit -p 4096; exec 2>&1'
const NOT_THERE =
  /^(bwrap: .*|.*: (command )?not found|\S*python\S*: No module named \S+|npm (ERR!|error) Missing script.*)$/m

export function runSuite(folder: string, files: Files, command: string, options: SuiteOptions): Promise<SuiteRun> {
  const { testSeconds = TEST_SECONDS, allowUnsandboxed, signal } = options
  async function run(): Promise<SuiteRun> {
    const scratch = mkdtempSync(join(realpathSync(tmpdir()), 'reins-tests-'))
    const copy = join(scratch, 'work', basename(folder) || 'project')
    try {
      const chain = await toolchainOf(folder, files)
      await makeCopy(copy, files, chain)
      for (const name of ['home', 'results', 'bin']) mkdirSync(join(scratch, name))
      if (chain.python) symlinkSync(chain.python, join(scratch, 'bin', 'python'))
      const places = { scratch, copy, original: folder, readable: chain.readable }
      const launch = await projectLaunchOf(['/bin/sh', '-c', `${LIMITS}\n${command}`], places, allowUnsandboxed)
      const env = variablesOf(scratch, copy, files, chain)
      const { status, limit, printed } = await watched(launch, { cwd: copy, env }, testSeconds, signal)
      signal?.throwIfAborted()
      // The same names in every run, wherever its copy was.
      const local = (text: string) => text.replaceAll(`${copy}/`, '').replaceAll(copy, '.').replaceAll(scratch, '/tmp')
      const outcomes = new Map([...outcomesIn(join(scratch, 'results'))].map(([name, each]) => [local(name), each]))
      const output = local(stripVTControlCharacters(printed)).trim()
      const [missing] = (status !== 0 && outcomes.size === 0 && NOT_THERE.exec(output)) || []
      const unusable =
        missing &&
        `The test command "${command}" cannot run (${missing.replace(/^(\S*sh: (line )?(\d+: )?|\S*\/)/, '')}). Install the project's packages, or give another`
      return { failed: status !== 0 || limit !== undefined, outcomes, output, limit, unusable }
    } finally {
      // Tests may leave folders that cannot be entered.
      await rm(scratch, { recursive: true, force: true }).catch(() => {})
    }
  }
  return cores.run(run, { signal })
}

/** None of the user's own. */
function variablesOf(
  scratch: string,
  copy: string,
  files: Files,
  { programs, packages }: Toolchain,
): NodeJS.ProcessEnv {
  const results = join(scratch, 'results')
  const source = files.has('src/__init__.py') ? [] : [join(copy, 'src')]
  const modules = [copy, join(copy, '..')].map((folder) => join(folder, 'node_modules', '.bin'))
  return {
    PATH: [...modules, ...programs, '/usr/local/bin', '/usr/bin', '/bin', join(scratch, 'bin')].join(delimiter),
    HOME: join(scratch, 'home'),
    TMPDIR: join(scratch, 'home'),
    LANG: 'C.UTF-8',
    CI: 'true',
    NO_COLOR: '1',
    PYTHONHASHSEED: '0',
    PYTHONPATH: [harnessPath('project'), ...source, copy, ...packages].join(delimiter),
    PYTEST_ADDOPTS: `--junitxml="${join(results, 'pytest.xml')}" --continue-on-collection-errors --tb=short`,
    NODE_OPTIONS: `--import=${pathToFileURL(harnessPath('project', 'vitest.mjs'))} --test-reporter=${pathToFileURL(harnessPath('project', 'node-test.mjs'))}`,
    REINS_RESULTS: results,
    npm_config_update_notifier: 'false',
    npm_config_offline: 'true',
  }
}

function watched(
  { command: [program, ...args], filter }: Launch,
  place: { cwd: string; env: NodeJS.ProcessEnv },
  seconds: number,
  signal?: AbortSignal,
): Promise<{ status: number | null; limit?: string; printed: string }> {
  const stdio = ['ignore', 'pipe', 'pipe', 'ignore', 'ignore', filter ? 'pipe' : 'ignore'] as const
  const child = spawn(program, args, { ...place, stdio: [...stdio], detached: true })
  const pipes = [...child.stdio] as (Duplex | null)[]
  pipes[FILTER_FD]
    ?.on('error', () => {})
    .end(filter)
    .resume()
  let limit: string | undefined
  let [printed, length] = ['', 0]
  const end = () => child.pid && killGroup(child.pid)
  function stop(why?: string): void {
    limit ??= why
    end()
    for (const pipe of pipes) pipe?.destroy()
  }
  for (const pipe of [child.stdout, child.stderr])
    pipe?.setEncoding('utf8').on('data', (text: string) => {
      printed = (printed + text).slice(-KEPT_OUTPUT)
      length += text.length
      if (length > MOST_OUTPUT) stop('The tests printed without end')
    })
  const late = `The tests did not end within ${seconds} s. If they need longer, raise the option testSeconds`
  const clock = setTimeout(stop, seconds * 1000, late)
  const unwatch = watchUsage(child.pid, MOST_USED, (what) => stop(`The tests were stopped: ${what}`))
  const abort = () => stop()
  signal?.addEventListener('abort', abort)
  return new Promise<{ status: number | null; limit?: string; printed: string }>((resolve, reject) => {
    child.on('error', reject)
    // What it left running would hold the pipes open.
    child.on('exit', end)
    child.on('close', (status) => resolve({ status, limit, printed }))
  }).finally(() => {
    clearTimeout(clock)
    unwatch()
    signal?.removeEventListener('abort', abort)
  })
}
