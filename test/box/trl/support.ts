import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { expect, vi } from 'vitest'
import { type RunView, RunWatcher } from '../../../src/core/app/runs/logs/watch.ts'
import { packagePath } from '../../../src/core/base/package.ts'
import { listCheckpoints, readCheckpoint } from '../../../src/core/store/runs/checkpoints.ts'
import { Workspace } from '../../../src/core/store/workspace.ts'
import { PEERS } from '../../peers/python.ts'
import { launch, temporaryFolder, tinyModel } from '../../support/cli.ts'

/** The user's own reward. It holds the run while there is a file called `hold`, so that a test can look around. */
const LOW = `
import { existsSync } from 'node:fs'
async function score(group) {
  while (existsSync('hold')) await new Promise((resolve) => setTimeout(resolve, 50))
  const tokens = group.map(({ journal }) => journal.flatMap(({ sampled }) => sampled?.tokens ?? []))
  return tokens.map((each) => each.filter((token) => token < 100).length / each.length)
}
export default { name: 'low', rewards: [{ name: 'low', score }] }
`

/** Their lengths differ, so that padding and the weighing of passes matter. */
const PAIRS = Array.from({ length: 120 }, (_, index) => ({
  prompt: `Question ${index}?${' so'.repeat(index % 4)}`,
  chosen: `The sky is blue${' too'.repeat(index % 3)}.`,
  rejected: `zzq xxk${' q'.repeat(index % 5)}`,
}))

export type Settings = Record<string, string | number | boolean>

// The tiny model's logits are small, so it is only when cooled that it can settle on some tokens.
export const SAMPLING = { maxTokens: 3, samples: 8, learningRate: 1e-2, temperature: 0.3 }
/** Five pairs cannot be shared equally by two processes, and take several passes. */
export const UNEVEN = { batchSize: 5, learningRate: 2e-3, weightDecay: 0.1 }
export const ON_CPU = { CUDA_VISIBLE_DEVICES: '' }

export const beside = (name: string) => packagePath('test', 'box', 'trl', name)
export const SHARD_ON_CPU = {
  PYTHONPATH: [beside('shard-on-cpu'), process.env.PYTHONPATH ?? []].flat().join(delimiter),
}

/** A user's folder, with the Python peers adopted as the backend's environment. */
export async function trlProject(given: Record<string, string> = ON_CPU) {
  const cwd = temporaryFolder({
    'low.mjs': LOW,
    'plugins.config.json': JSON.stringify({
      plugins: ['reins/*', './low.mjs'],
      defaultModel: tinyModel(),
      report: false,
    }),
    'pairs.jsonl': PAIRS.map((pair) => JSON.stringify(pair)).join('\n'),
  })
  const env = { REINS_HOME: temporaryFolder(), HF_HUB_OFFLINE: '1', ...given }
  const start = (args: string[], more = {}) => launch([...args, '--json'], { cwd, env: { ...env, ...more } })
  const reins = (...args: string[]) => start(args).ended
  const show = (name: string) => new RunWatcher(new Workspace(join(cwd, '.reins')), name).view
  expect(await reins('engine', 'install', 'trl', '--from', PEERS)).toMatchObject({ code: 0 })

  /** Waits for a command that trains `name`, which has to end well. */
  async function finished(name: string, { ended }: ReturnType<typeof launch>) {
    const { json, stderr } = await ended
    const log = join(cwd, '.reins', 'runs', name, 'worker.log')
    expect(json?.status, stderr + (existsSync(log) ? readFileSync(log, 'utf8').slice(-4000) : '')).toBe('done')
    const { curves, metrics, notes } = show(name)
    const last = listCheckpoints(join(cwd, '.reins', 'runs', name, 'checkpoints')).at(-1)
    const { weights, arrays } = readCheckpoint(last.folder, true)
    const adapter = Object.keys(weights)
      .sort()
      .flatMap((each) => [...weights[each].data])
    return { name, metrics, notes, adapter, arrays, curve: (metric: string) => curves.get(metric).values }
  }

  const begin = (name: string, line: string, settings: Settings = {}, more = {}) => {
    const sets = Object.entries(settings).flatMap(([key, value]) => ['--set', `${key}=${value}`])
    return start(['train', ...line.split(' '), '--name', name, '--data', 'pairs.jsonl', ...sets], more)
  }

  return {
    cwd,
    env,
    start,
    reins,
    show,
    begin,
    finished,
    train: (...args: Parameters<typeof begin>) => finished(args[0], begin(...args)),
    resume: (name: string) => finished(name, start(['runs', 'resume', name])),
    write: (file: string, text = '') => writeFileSync(join(cwd, file), text),
    /** Waits until a run is as `is` says, or has failed. */
    until: (name: string, is: (view: RunView) => boolean) =>
      vi.waitFor(() => expect(is(show(name)) || show(name).status === 'failed').toBe(true), {
        timeout: 600_000,
        interval: 100,
      }),
    /** The launcher and the ranks of a run that is training. */
    processesOf: (name: string) => descendantsOf(show(name).owner.pid),
  }
}

function readOrNothing(file: string): string {
  try {
    return readFileSync(file, 'utf8')
  } catch {
    return ''
  }
}

export function descendantsOf(parent: number): { pid: number; parent: number; rank?: string; args: string[] }[] {
  const isChild = (pid: number) => readOrNothing(`/proc/${pid}/status`).includes(`\nPPid:\t${parent}\n`)
  return readdirSync('/proc')
    .map(Number)
    .filter(isChild)
    .flatMap((pid) => {
      const rank = /(?:^|\0)RANK=(\d+)/.exec(readOrNothing(`/proc/${pid}/environ`))?.[1]
      return [{ pid, parent, rank, args: readOrNothing(`/proc/${pid}/cmdline`).split('\0') }, ...descendantsOf(pid)]
    })
}

/** A zombie has no command line. */
export const isAlive = ({ pid }: { pid: number }) => readOrNothing(`/proc/${pid}/cmdline`) !== ''

export function largestDifference(these: number[], those: number[]): number {
  expect(these.length).toBeGreaterThan(0)
  expect(these).toHaveLength(those.length)
  return these.reduce((most, value, index) => Math.max(most, Math.abs(value - those[index])), 0)
}

/** Holds a run's loss to that of another at every step, and prints how far it was. */
export function expectSameLoss(run, other, within = 1e-4): void {
  const difference = largestDifference(run.curve('loss'), other.curve('loss'))
  console.log(`${run.name}: the loss is within ${difference.toExponential(1)} of that of ${other.name}`)
  expect(difference).toBeLessThan(within)
}
