/** Runs stages in order. One that is finished is not done again, unless it or a stage before it has changed. */

import { UserError } from '../../base/errors.ts'
import { refuseStraySettings, type Settings } from '../../base/options.ts'
import type { Json, RecipeStage, StageRequests } from '../../contracts/index.ts'
import { storedNames } from '../../data/stored.ts'
import { Account } from '../../store/account.ts'
import { listRuns, readableSpec } from '../../store/runs/folder.ts'
import type { Workspace } from '../../store/workspace.ts'
import { kindOf, type StageKind } from '../config/recipes.ts'
import { CAST, configureEnvironment } from '../names/environment.ts'
import type { Project, Resolver } from '../names/resolver.ts'
import { rewardName } from '../names/score.ts'
import { type ReplyLog, resumably } from '../playing/reply-log.ts'
import { chooseTrainer, trainerOptions } from '../runs/planning/choose-trainer.ts'
import { traceSets } from '../traces/stored.ts'
import type { Workbench } from '../workbench.ts'
import { hasProgress, readProgress, writeProgress } from './progress.ts'
import { STAGES, type StageContext } from './stages.ts'

export interface Chain {
  recipe: string
  name: string
  stages: RecipeStage[]
  /** Each `plugin.key` goes to the stages that use that plugin. */
  settings: Settings
  /** The stages or parts to do, if not all. */
  only?: string[]
  /** The one that the flag gave. Without it, the name keeps the seed that it had. */
  seed?: number
}

export interface StageReport {
  name: string
  kind: StageKind
  /** `kept` was finished earlier, `needless` failed its `when`, and `left` was not asked for. */
  status: 'done' | 'kept' | 'needless' | 'left' | 'running'
  result?: Json
  seconds?: number
}

export interface ChainContext extends StageContext {
  onStart?(stage: string, position: number): void
  onEnd?(report: StageReport): void
}

type Request = Partial<StageRequests['train'] & StageRequests['evaluate'] & StageRequests['collect']>

/** The seed and the cap: those of the flags, or else those that the name was last run with. */
export function termsOf(workbench: Workbench, chain: Chain): { seed: number; maxCost?: number } {
  const progress = readProgress(workbench.workspace, chain.recipe, chain.name)
  const seed = chain.seed ?? progress.seed ?? seedOfFirstRun(workbench.workspace, chain) ?? workbench.seed
  return { seed, maxCost: workbench.maxCost ?? progress.maxCost }
}

/** A recipe that Reins 0.1 stopped in its first stage has its seed only in that stage's run. */
function seedOfFirstRun(workspace: Workspace, { name, stages }: Chain): number | undefined {
  const run = stages.find(({ train }) => train)?.train?.name
  return run && hasProgress(workspace, name) ? readableSpec(workspace, run)?.seed : undefined
}

export async function runChain(context: ChainContext, chain: Chain): Promise<StageReport[]> {
  const terms = termsOf(context.workbench, chain)
  const workbench = { ...context.workbench, ...terms }
  const { workspace } = workbench
  const { recipe, name, stages, settings } = chain
  const isWanted = wantedIn(chain)
  refuseStraySettings(settings, [...new Set(stages.flatMap((stage) => pluginsOf(workbench, stage)))])
  for (const stage of stages) checkOptions(workbench, requestOf(workbench, stage, settings, new Map()))
  const stored = readProgress(workspace, recipe, name)
  const account = new Account(workspace, stored.account)
  const progress = { ...stored, settings, ...terms, account: account.name }
  const results: Record<string, Json> = {}
  const standIns = new Map<string, string>()
  const played = stages.flatMap(({ distill, pair }) => (distill ?? pair)?.name ?? [])
  let latest = 0

  async function pass(stage: RecipeStage, position: number): Promise<Omit<StageReport, 'name' | 'kind'>> {
    const kind = kindOf(stage)
    const request = requestOf(workbench, stage, settings, standIns)
    const isReady = stages.slice(0, position).every(({ name }) => name in results)
    if ((isReady || isWanted(stage)) && stage.when?.(results) === false) {
      if (stage.train) standIns.set(stage.train.name, request.model ?? workbench.config.defaultModel)
      return { status: 'needless', result: null }
    }
    const asked = JSON.stringify([kind, request, workbench.seed])
    const earlier = progress.stages[stage.name]
    if (earlier?.asked === asked && earlier.at >= latest && isStillThere(workspace, stage)) {
      latest = earlier.at
      return { status: 'kept', result: earlier.result, seconds: earlier.seconds }
    }
    if (!isWanted(stage)) return { status: 'left' }

    writeProgress(workspace, name, progress)
    workbench.meter.share(account)
    context.onStart?.(stage.name, position)
    const perform = async (log?: ReplyLog) => {
      const began = Date.now()
      // A model learns from the recipe's own episodes in the form in which it plays them.
      const given = stage.train && played.includes(request.data ?? '') ? { ...request, asText: true } : request
      const made = await STAGES[kind]({ ...context, workbench, log }, given as never)
      const result: Json = JSON.parse(JSON.stringify(made))
      latest = Date.now()
      const seconds = (latest - began) / 1000
      progress.stages[stage.name] = { asked, result, at: latest, seconds }
      writeProgress(workspace, name, progress)
      return { status: 'done' as const, result, seconds }
    }
    // A crash before these two are marked as done would repeat their calls, so their replies are kept until then.
    const isRepeatable = kind === 'distill' || kind === 'evaluate'
    return isRepeatable ? resumably(workbench, { subject: ['recipe', name, stage.name] }, perform) : perform()
  }

  const reports: StageReport[] = []
  for (const [position, stage] of stages.entries()) {
    const report = { name: stage.name, kind: kindOf(stage), ...(await pass(stage, position)) }
    if (report.result !== undefined) results[stage.name] = report.result
    reports.push(report)
    context.onEnd?.(report)
  }
  return reports
}

/** A wrong value for the last stage should not cost the hours before it. */
function checkOptions(resolver: Resolver, { trainer, environment, role, settings = {} }: Request): void {
  if (environment) configureEnvironment(resolver, environment, settings)
  if (trainer) trainerOptions(chooseTrainer(resolver, { trainer, environment, role }), settings)
}

/** Whether what the stage made has not been deleted. */
function isStillThere(
  workspace: Workspace,
  { train, collect, generate, distill, pair, import: imported }: RecipeStage,
): boolean {
  if (train) return listRuns(workspace).includes(train.name)
  if (collect) return traceSets(workspace).includes(collect.name)
  const dataset = generate ?? imported ?? distill ?? pair
  return !dataset || storedNames(workspace).includes(dataset.name)
}

export function wantedIn({ recipe, stages, only }: Chain): (stage: RecipeStage) => boolean {
  const covers = (part: string, { name }: RecipeStage) => name === part || name.startsWith(`${part}.`)
  const unknown = only?.find((part) => !stages.some((stage) => covers(part, stage)))
  if (unknown === undefined) return (stage) => only?.some((part) => covers(part, stage)) ?? true
  throw new UserError(`${recipe} has no stage "${unknown}". Its stages: ${stages.map(({ name }) => name).join(', ')}.`)
}

/** The stage's request, with the user's settings over its own, and without the names of runs that were passed over. */
function requestOf(project: Project, stage: RecipeStage, settings: Settings, standIns: Map<string, string>): Request {
  const request = stage[kindOf(stage)] as Request
  const readers = pluginsOf(project, stage)
  const given = Object.entries(settings).filter(([key]) => readers.some((plugin) => key.startsWith(`${plugin}.`)))
  const real = (name: string) => standIns.get(name) ?? name
  const filled = {
    ...request,
    model: request.model && real(request.model),
    policy: request.policy && real(request.policy),
    policies: request.policies && [...new Set(request.policies.map(real))],
    settings: { ...request.settings, ...Object.fromEntries(given) },
  }
  return Object.fromEntries(Object.entries(filled).filter(([, value]) => value !== undefined))
}

/** The plugins whose options a stage reads. Looking them up refuses a wrong name before any stage has run. */
function pluginsOf({ plugins }: Project, stage: RecipeStage): string[] {
  if (stage.generate) plugins.environment(stage.generate.environment)
  const { trainer, environment: name, rewards, metrics = [] } = (stage.generate ? {} : stage[kindOf(stage)]) as Request
  const environment = name === undefined ? undefined : plugins.environment(name)
  return [
    ...(trainer ? [plugins.trainer(trainer).name] : []),
    ...(environment ? [environment.name, CAST] : []),
    ...(rewards ?? environment?.rewards ?? []).map(rewardName),
    ...metrics,
  ]
}
