/** The backend's Python on this host, from its start until its last process has gone. */
import { spawn } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, dirname, join } from 'node:path'
import { createInterface } from 'node:readline'
import { Failure } from '../../../core/base/errors.ts'
import { onlyOn, readGpus } from '../../../core/compute/setup/gpus.ts'
import { cacheRoot } from '../../../core/hub/cache.ts'
import { findPython, pythonFile } from './python.ts'

/** What launch.py lays over the Accelerate config in `file`. */
type LaunchRequest = { file?: string; processes?: number; precision?: string; host?: number }

export interface Launch {
  /** Only this user can enter it. */
  folder: string
  /** Resolves when no process is left, with the reason unless all went well. */
  ended: Promise<Failure | undefined>
  kill(): void
}

/** When one process fails the others do too, so the first of these that any gives is the cause. */
const CAUSES = ['refused', 'killed', 'raised', 'terminated', 'peer']
const TOLD = /^reins: (\{.*\})$/

/** `accelerate launch`, for training. */
export async function startLaunch(request: LaunchRequest, note: (text: string) => void): Promise<Launch> {
  const gpus = {
    // If nvidia-smi sees some, falling back to the CPU would be a mistake.
    hasGpus: (await readGpus()).length > 0,
    // CUDA_VISIBLE_DEVICES comes from `--gpus` or the queue, and not from the user's shell.
    areGpusChosen: Boolean(process.env.REINS_GPUS_CHOSEN),
  }
  const whenDead = (code: number | null, signal: string | null) =>
    signal ? `Accelerate was killed by ${signal}.` : `Accelerate ended with code ${code}.`
  return start('launch.py', JSON.stringify({ ...request, ...gpus }), { note, whenDead, print: console.error })
}

/** One process on these GPUs, for a model that is not in training. */
export function startAlone(model: string, gpus: number[]): Launch {
  return start('rank.py', 'alone', {
    variables: onlyOn(gpus),
    print: process.env.REINS_DEBUG ? console.error : undefined,
    whenDead(code, signal) {
      const cause = signal === 'SIGKILL' ? 'was killed, as one is that runs out of memory' : `ended (${signal ?? code})`
      return `The Python process of ${model} ${cause}. The next message starts it again.`
    },
  })
}

interface Setup {
  variables?: NodeJS.ProcessEnv
  note?(text: string): void
  /** Gets what the libraries print. */
  print?(line: string): void
  whenDead(code: number | null, signal: string | null): string
}

function start(script: string, argument: string, { variables, note, print, whenDead }: Setup): Launch {
  const python = findPython()
  const { PATH, REINS_THREADS, OMP_NUM_THREADS = REINS_THREADS } = process.env
  const env = {
    ...process.env,
    ...variables,
    OMP_NUM_THREADS,
    // DeepSpeed looks there for ninja.
    PATH: [dirname(python), PATH].join(delimiter),
    HF_HUB_CACHE: cacheRoot(),
    HF_HUB_DISABLE_TELEMETRY: '1',
    HF_HUB_DISABLE_PROGRESS_BARS: '1',
    PYTHONUNBUFFERED: '1',
  }
  const folder = mkdtempSync(join(tmpdir(), 'reins-trl-'))
  const args = [pythonFile(script), folder, argument]
  const child = spawn(python, args, { env, detached: true })
  // Every process ends at once when its input closes, as it also does if this process dies.
  const kill = () => void child.stdin.destroy()

  const told: { kind: string; text: string }[] = []
  for (const input of [child.stdout, child.stderr])
    createInterface({ input }).on('line', (line) => {
      const [, json] = TOLD.exec(line) ?? []
      if (!json) return void (line && print?.(line))
      const { kind, text } = JSON.parse(json)
      if (kind === 'note') note?.(text)
      else told.push({ kind, text })
    })
  child.on('error', ({ message }) => told.push({ kind: 'refused', text: `${python} cannot be run: ${message}` }))
  child.on('exit', kill)
  // The ranks share the launcher's output, which therefore closes only after the last of them.
  const ended = new Promise<Failure | undefined>((resolve) =>
    child.on('close', (code, signal) => {
      rmSync(folder, { recursive: true, force: true })
      const [cause] = CAUSES.flatMap((kind) => told.filter((each) => each.kind === kind))
      resolve(code === 0 ? undefined : new Failure(cause?.text ?? whenDead(code, signal)))
    }),
  )
  return { folder, ended, kill }
}
