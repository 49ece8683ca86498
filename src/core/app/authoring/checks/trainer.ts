import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Weights } from '../../../base/arrays.ts'
import type { Settings } from '../../../base/options.ts'
import { summaryOf } from '../../../base/problems.ts'
import { seedFrom } from '../../../base/random.ts'
import type { Checkpoint, Entry, Job, Progress, Role, Trainer } from '../../../contracts/index.ts'
import { inSplit } from '../../../data/split.ts'
import { playEpisode, withoutModels } from '../../../episodes/play.ts'
import { type Checklist, demand, Skip, throughJson } from './checklist.ts'
import { demandKeys } from './keys.ts'
import { DECODING, STAND_IN_ROLES, standInEnvironment } from './stand-ins.ts'
import { standInRows, writeTinyModel } from './tiny-model.ts'

const REPORTS = 4
const STEPS = 1000
/** A language model's few steps move its weights by little more than the wider of these. */
const TOLERANCE = { language: 1e-6, other: 1e-4 }
/** A random model seldom ends a reply by itself. */
const REPLY_TOKENS = 8

type Report = Pick<Progress, 'step' | 'total' | 'metrics'> & { saved: Checkpoint }

/** One that was made with `reins/train` is tried on a tiny model. Any other could do anything with a model's name. */
export async function checkTrainer(trainer: Trainer, list: Checklist, settings: Settings): Promise<void> {
  if (!trainer.loop || trainer.backend) return checkOn(undefined, trainer, list, settings)
  const model = mkdtempSync(join(tmpdir(), 'reins-check-'))
  try {
    writeTinyModel(model)
    await checkOn(model, trainer, list, settings)
  } finally {
    rmSync(model, { recursive: true, force: true })
  }
}

async function checkOn(
  model: string | undefined,
  trainer: Trainer,
  list: Checklist,
  settings: Settings,
): Promise<void> {
  const options = await list.options(trainer, settings)
  let job: Job
  let reports: Report[] = []

  await list.require('trains', async (signal) => {
    const needed = trainer.uses.filter(
      (input) => input === 'model' || (input === 'data' && !trainer.uses.includes('environment')),
    )
    if (needed.length > 0 && !model)
      throw new Skip(`It needs ${needed.join(' and ').replace('model', 'a model')}. Try: reins train ${trainer.name}`)
    const jobs = model ? languageJobs(model, options) : STAND_IN_ROLES.map((role) => standInJob(role, options))
    job = await firstAccepted(trainer, jobs)
    reports = await train(trainer, job, REPORTS, signal)
    demand(reports.length > 0, 'It ended without yielding any progress.')
  })

  await list.check('steps rise', () => {
    for (const [index, { step, total }] of reports.entries()) {
      const rises = Number.isInteger(step) && step > (reports[index - 1]?.step ?? 0)
      demand(rises, `Its steps went ${reports.map((each) => each.step).join(', ')}. They must rise, from 1.`)
      demand(step <= total, `It reported step ${step} of ${total}.`)
    }
  })

  await list.check('metrics are finite', () => {
    for (const { step, metrics } of reports) {
      for (const [name, value] of Object.entries(metrics))
        demand(Number.isFinite(value), `"${name}" was ${value} at step ${step}.`)
    }
  })

  if (model) {
    await list.check('the weights move', () => {
      const isStill = closeWeights(reports[0].saved.weights, reports.at(-1)?.saved.weights)
      demand(!isStill, 'Its weights stayed as they were. Check that the loss has a gradient.')
    })
  }

  await list.check('a checkpoint resumes', async (signal) => {
    if (reports.length < 2) throw new Skip('It finished in one step.')
    const [{ step, saved }, ...rest] = reports.slice(reports.length > 2 ? 1 : 0)
    const resumed = await train(trainer, { ...job, resumed: { ...saved, step } }, rest.length, signal)
    const next = resumed[0]?.step
    demand(next === rest[0].step, `Resumed after step ${step}, it went on at ${next ?? 'no step'}. Read job.resumed.`)
    demand(
      closeWeights(rest.at(-1)?.saved.weights, resumed.at(-1)?.saved.weights, TOLERANCE[model ? 'language' : 'other']),
      'A resumed run learned other weights. Save the optimiser and the random state in the checkpoint too.',
    )
  })
}

/** The first that the trainer's own `check` accepts. */
async function firstAccepted(trainer: Trainer, jobs: Job[]): Promise<Job> {
  let refusal: unknown
  for (const job of jobs) {
    try {
      await trainer.check?.(job)
      return job
    } catch (error) {
      refusal ??= error
    }
  }
  if (trainer.uses.includes('environment'))
    throw new Skip(`It refuses the stand-in environments: ${summaryOf(refusal)}`)
  throw trainer.uses.includes('data') ? new Skip(`It refuses the stand-in rows: ${summaryOf(refusal)}`) : refusal
}

/** One for each kind of row. They are so short that the schedule and validation run their whole course. */
function languageJobs(model: string, options: unknown): Job[] {
  const job = standInJob({ kind: 'chat' }, options)
  const play: Job['play'] = (task, policy, { decoding = DECODING, ...how }) =>
    job.play(task, policy, { ...how, decoding: { ...decoding, maxTokens: Math.min(decoding.maxTokens, REPLY_TOKENS) } })
  return standInRows().map((rows) => ({
    ...job,
    steps: REPORTS,
    model: { name: 'stand-in', base: model },
    data: 'the stand-in data',
    rows: async (split) => inSplit(rows, split),
    play,
  }))
}

function standInJob(role: Role, options: unknown): Job {
  const configured = { environment: standInEnvironment(role), options: {} }
  return {
    options,
    steps: STEPS,
    seed: 0,
    role: { ...role, name: 'agent' },
    model: { name: 'none', base: '' },
    models: withoutModels((name) => Promise.reject(new Skip(`It needs the model "${name}".`))),
    openModel: () => Promise.reject(new Skip('It needs a model.')),
    sessions: async () => [],
    usualPolicy: async () => ({ name: 'first', act: () => [0] }),
    explain: async () => ({}),
    rows: () => Promise.reject(new Error("It reads job.rows. Add 'data' to its `uses`.")),
    tasks: async (split, limit = 8) =>
      Array.from({ length: Math.min(limit, 64) }, (_, n) => ({ id: `${split}-${n}`, prompt: `Count to ${n}.` })),
    play: (task, policy, { seed, samples = 1, decoding = DECODING, onReward, ...others }) =>
      Promise.all(
        Array.from({ length: samples }, async (_, n) => {
          demandKeys('play', others)
          const onEntry = (entry: Entry) => void (entry.kind === 'reward' && onReward?.(entry.value))
          const episode = await playEpisode({
            ...configured,
            task,
            cast: () => policy,
            decoding,
            onEntry,
            seed: seedFrom(seed, n),
          })
          const paid = episode.journal.reduce((sum, entry) => sum + (entry.kind === 'reward' ? entry.value : 0), 0)
          return { episode, reward: episode.ending.status === 'failed' ? null : paid, parts: {}, turns: {} }
        }),
      ),
    rewards: [],
    note: () => {},
  }
}

async function train(trainer: Trainer, job: Job, limit: number, signal: AbortSignal): Promise<Report[]> {
  const reports: Report[] = []
  for await (const progress of trainer.train(job)) {
    demandKeys('step', progress)
    const { step, total, metrics } = progress
    if (reports.push({ step, total, metrics: { ...metrics }, saved: asSaved(await progress.checkpoint()) }) === limit)
      break
    signal.throwIfAborted()
  }
  return reports
}

/** A checkpoint as it would come back from disk. */
function asSaved({ weights, arrays, info, state }: Checkpoint): Checkpoint {
  demand(weights, 'Its checkpoint has no `weights`.')
  for (const [name, { shape, data }] of Object.entries({ ...weights, ...arrays })) {
    const isArray = data instanceof Float32Array && data.length === shape?.reduce((size, side) => size * side, 1)
    demand(isArray, `"${name}" in its checkpoint must be a Float32Array with the shape that it states.`)
  }
  return { ...structuredClone({ weights, arrays }), ...throughJson({ info, state }) }
}

function closeWeights(expected: Weights = {}, actual: Weights = {}, tolerance = 0): boolean {
  return Object.entries(expected).every(([name, { data }]) =>
    data.every((value, index) => Math.abs(value - actual[name]?.data[index]) <= tolerance * (1 + Math.abs(value))),
  )
}
