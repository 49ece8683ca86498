/** Turns a request for a run into its spec, and refuses one that cannot work before anything is written. */

import { existsSync } from 'node:fs'
import { UserError } from '../../../base/errors.ts'
import { refuseKeys } from '../../../base/options.ts'
import { AUTO, engineFor, installedOnCuda } from '../../../compute/best.ts'
import { checkEngine } from '../../../compute/engines.ts'
import { canBeGivenGpus, isGpuEngine, readGpus } from '../../../compute/setup/gpus.ts'
import type { Input, Row, StageRequests, Trainer } from '../../../contracts/index.ts'
import { asData, namesIn } from '../../../data/names.ts'
import { RowFile } from '../../../data/row-file.ts'
import { hasInstalledHost, type Route, routeOf } from '../../../models/backend.ts'
import { FORMAT_VERSION } from '../../../store/migrations.ts'
import { RunFolder } from '../../../store/runs/folder.ts'
import type { RunSpec } from '../../../store/runs/spec.ts'
import { checkName } from '../../../store/workspace.ts'
import { startOf } from '../../names/policies.ts'
import type { Project } from '../../names/resolver.ts'
import { configuredSettings, trainedSettings } from '../../playing/inherit.ts'
import type { Workbench } from '../../workbench.ts'
import { makeJob } from '../job/job.ts'
import { mixed } from '../job/mix.ts'
import { fingerprintOf, takeFingerprint } from '../job/rows.ts'
import { forecastRun } from '../job/spending.ts'
import { inheritedLines } from '../job/trained-on.ts'
import type { PlacementRequest } from '../launching/placement.ts'
import { onlineRewardOf } from '../live/feedback.ts'
import { automaticOptions, chooseTrainer, trainerOptions } from './choose-trainer.ts'
import { chooseWhole } from './hold-out.ts'
import { withBetterFit } from './propose.ts'
import { planReplay, type Replay, runsOf } from './replay.ts'
import { CHECKED_ROWS, openParts, type Part, refuseUnusable } from './sources.ts'

export interface RunRequest extends Omit<StageRequests['train'], 'name'> {
  backend?: string
  name?: string
  /** With false, it ends with no report. */
  report?: boolean
  /** Rows to train on that are stored nowhere else. `data` is then only their label. */
  rows?: Row[]
}

export interface Plan {
  spec: RunSpec
  /** All that it learns from, as its worker will have them. */
  rows?: Row[] | RowFile
  parts?: Part[]
  replay?: Replay
  /** What the run that it starts from was trained on. */
  inherited?: string[]
}

const FLAGS: Record<Input, string> = { model: '--model', data: '--data', environment: '--env', rewards: '--reward' }

/** The plan of a run that is about to be made. Choosing its engine can mean probing each in a process. */
export async function planOnEngine(workbench: Workbench, asked: RunRequest & PlacementRequest): Promise<Plan> {
  const plan = await planRun(workbench, asked)
  const request = { ...asked, backend: plan.spec.backend }
  const { trainer, environment } = chooseTrainer(workbench, request)
  const isAllNumeric = Object.values(environment?.roles ?? {}).every(({ kind }) => kind !== 'chat')
  const need = {
    small: !trainer.uses.includes('model') && isAllNumeric,
    placed: Boolean(request.gpus) && !trainer.backend,
  }
  const engine = await chooseEngine(workbench.engine, need)
  return { ...plan, spec: { ...plan.spec, engine }, inherited: await inheritedLines(workbench, plan.spec) }
}

/** Its engine is still the one that was asked for, which may be `auto`. */
export async function planRun(workbench: Workbench, asked: RunRequest): Promise<Plan> {
  const { config, workspace } = workbench
  const route = asked.backend ? undefined : await routeFor(workbench, asked)
  const request = { ...asked, backend: asked.backend ?? route?.host.name }
  const { rewards = [], role } = request
  const { trainer, environment, numeric, usual } = chooseTrainer(workbench, request)
  const steps = request.steps ?? usual.steps
  const uses = (input: Input) => trainer.uses.includes(input)
  const named = namesIn(request.data)
  refuseUnused(trainer, { ...request, data: named[0], rewards: rewards[0] })
  if (steps !== undefined && !(Number.isInteger(steps) && steps > 0))
    throw new UserError('The number of steps must be a whole number above 0.')

  const given = asData(named) ?? (rewards.length === 0 ? trainer.defaultData : undefined)
  const ownFile = named[0] && environment?.dataOption && `${environment.name}.${environment.dataOption}`
  if (ownFile && named.length > 1) throw new UserError(`${environment.name} reads one file. Give --data once.`)
  const data = ownFile ? undefined : given
  const model = request.model ?? trainer.loop?.encoder ?? config.defaultModel
  const settings = {
    ...(environment && {
      ...configuredSettings(config, environment),
      ...trainedSettings(workspace, environment, model),
    }),
    ...request.settings,
    ...(ownFile && { [ownFile]: named[0] }),
  }
  const parts = await openParts(workbench, data, request.rows)
  const spec: RunSpec = {
    format: FORMAT_VERSION,
    name: request.name === undefined ? freeName(workbench, trainer.name) : checkRunName(workbench, request.name),
    createdAt: new Date().toISOString(),
    trainer: trainer.name,
    backend: request.backend,
    options: trainerOptions({ trainer, usual }, settings),
    automatic: automaticOptions({ trainer, usual }, settings),
    settings: Object.fromEntries(Object.entries(settings).filter(([key]) => key.includes('.'))),
    steps,
    keep: request.keep,
    report: request.report === false ? false : undefined,
    maxCost: workbench.maxCost,
    account: workbench.meter.account?.name,
    seed: workbench.seed,
    engine: workbench.engine,
    precision: workbench.namedPrecision,
    model: uses('model') ? startOf(workbench, model, trainer) : undefined,
    data,
    fingerprint: asData(await Promise.all(parts.map(({ rows }) => takeFingerprint(rows)))),
    split: request.split,
    replay: request.replay === false ? false : undefined,
    environment: environment?.name,
    role,
    numeric,
    rewards,
    result: usual.result ?? trainer.result ?? 'last',
    cwd: process.cwd(),
    config: config.file,
  }
  refuseKeys({ ...spec.options, ...spec.settings })
  const plan = await withRows(workbench, trainer, spec, parts).catch(async (error: unknown) => {
    const isOfRows = error instanceof UserError && trainer.defaultData && rewards.length === 0
    throw isOfRows ? await withBetterFit(workbench, error, { trainer: trainer.name, model, data, parts }) : error
  })
  if (onlineRewardOf(workbench, spec)) workspace.refuseDamagedFeedback()
  if (route)
    plan.spec.notes = [`${route.why}, so it trains on the ${route.host.name} backend.`, ...(plan.spec.notes ?? [])]
  plan.spec.forecast = await forecastRun(workbench, plan.spec, plan.rows)
  return plan
}

/** The backend that has to train this model, if one can. Whatever is wrong with the model is told once it is pinned. */
async function routeFor(workbench: Workbench, request: RunRequest): Promise<Route | undefined> {
  if (!hasInstalledHost()) return undefined
  const { trainer, numeric } = chooseTrainer(workbench, request)
  const variants = workbench.plugins.backendTrainers.filter(({ name }) => name === trainer.name)
  if (numeric || variants.length === 0) return undefined
  const model = startOf(workbench, request.model ?? workbench.config.defaultModel, trainer)
  return routeOf(model, workbench.onActivity).catch(() => undefined)
}

/** Settles what it holds out and what it replays, once the trainer has found something to learn from. */
async function withRows(workbench: Workbench, trainer: Trainer, asked: RunSpec, parts: Part[]): Promise<Plan> {
  const jobOn = (rows?: Row[] | RowFile) => makeJob(workbench, trainer, asked, rows, { note() {} })
  await refuseUnusable(trainer, asked, parts, jobOn)
  const { whole, note } = await chooseWhole(trainer, asked, parts)
  const spec = { ...asked, whole }
  const each = parts.map(({ rows }) => rows)
  const own = parts.length > 0 ? await mixed(spec, each) : undefined
  const check = async (some?: Row[] | RowFile) => trainer.check?.(jobOn(some))
  if (own instanceof RowFile) await check(own.first(CHECKED_ROWS)).catch(() => check(own))
  else await check(own)

  const replay = await planReplay(workbench, spec, own)
  const { replayed } = replay
  const notes = [note, replay.note].filter((text) => text !== undefined)
  if (notes.length > 0) spec.notes = notes
  if (replayed.length === 0) return { spec, rows: own, parts, replay }
  spec.replay = { rows: replayed.length, runs: runsOf(replayed), fingerprint: fingerprintOf(replayed) }
  return { spec, rows: await mixed(spec, each, replayed), parts, replay }
}

/** `stem`, or failing that `stem-2`, `stem-3` and so on. */
export function freeName(project: Project, stem: string): string {
  let name = stem
  for (let count = 2; holderOf(project, name); count++) name = `${stem}-${count}`
  return name
}

function checkRunName(project: Project, name: string): string {
  checkName('run', name)
  const holder = holderOf(project, name)
  if (!holder) return name
  throw new UserError(`"${name}" is already the name of ${holder}. Choose another, such as ${freeName(project, name)}.`)
}

/** A run's name works as a model, a policy or a reward, so it may not hide one of those. */
function holderOf({ workspace, config, plugins }: Project, name: string): string | undefined {
  if (existsSync(new RunFolder(workspace, name).root)) return 'a run'
  if (Object.hasOwn(config.models, name) || name === config.defaultModel) return 'a model'
  if (plugins.environments.some(({ baselines = {} }) => Object.hasOwn(baselines, name))) return 'a baseline'
  return plugins.rewards.some((reward) => reward.name === name) ? 'a reward' : undefined
}

function refuseUnused(trainer: Trainer, given: Partial<Record<Input, string>>): void {
  const inputs = Object.keys(FLAGS) as Input[]
  const unused = inputs.find((input) => given[input] !== undefined && !trainer.uses.includes(input))
  const taken = [...trainer.uses.map((input) => FLAGS[input]), '--steps']
  if (unused) throw new UserError(`${trainer.name} has no use for ${FLAGS[unused]}. It takes: ${taken.join(', ')}.`)
}

interface Need {
  /** It trains only small policies. */
  small: boolean
  /** It was given GPUs, or is to wait for one, and no backend will take them. */
  placed: boolean
}

/** The engine that a run is to keep. */
export async function chooseEngine(asked: string, { small, placed }: Need): Promise<string> {
  // A probe would be on another card than the run's, or on one that it is waiting for.
  const onCuda = asked === AUTO && placed && !small ? await installedOnCuda() : undefined
  const engine = onCuda ?? (await engineFor(asked, { small }))
  await checkEngine(engine)
  if (placed && isGpuEngine(engine) && !canBeGivenGpus(engine) && (await readGpus()).length > 1)
    throw new UserError(
      `${engine} cannot be told which GPU to use. Leave out --gpus, or run: reins engine install onnx-cuda`,
    )
  return engine
}
