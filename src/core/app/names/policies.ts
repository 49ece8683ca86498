/** Turns the names that users give (from the config, a run's, a folder, a hub id) into policies and other models. */

import { existsSync } from 'node:fs'
import { UserError } from '../../base/errors.ts'
import { hashOf } from '../../base/hash.ts'
import { resolvePath } from '../../base/paths.ts'
import { engineInUse } from '../../compute/engines.ts'
import type { Embedder, ModelFacts, ModelOptions, ModelSource, Models, Policy, Trainer } from '../../contracts/index.ts'
import type { Precision } from '../../contracts/models.ts'
import { digestsOf } from '../../hub/digests.ts'
import { routeOf } from '../../models/backend.ts'
import type { EndpointConfig } from '../../models/endpoint/config.ts'
import { endpointFacts } from '../../models/endpoint/facts.ts'
import { endpointPolicy } from '../../models/endpoint/policy.ts'
import type { AdapterInfo } from '../../models/weights/load.ts'
import { type Choice, fittingPrecision } from '../../models/weights/precision.ts'
import { readCheckpoint } from '../../store/runs/checkpoints.ts'
import { findExported } from '../../store/runs/exported.ts'
import { findResult, listResults, listRuns, RunFolder, type RunResult, readableSpec } from '../../store/runs/folder.ts'
import type { Config } from '../config/load.ts'
import { refuseChangedBase } from './inputs.ts'
import type { Project, Resolver } from './resolver.ts'

/** What the config gives this name to: a local model's id or folder, or an endpoint. */
export function configuredModel({ models }: Config, name: string): Config['models'][string] | undefined {
  return Object.hasOwn(models, name) ? models[name] : undefined
}

export function endpointNamed(config: Config, name: string): EndpointConfig | undefined {
  const model = configuredModel(config, name)
  return typeof model === 'object' ? model : undefined
}

/** The endpoint that answers for a run which only prompts one. Any other name stands for itself. */
export function endpointBehind({ config, workspace }: Project, name: string): string {
  return (!configuredModel(config, name) && readableSpec(workspace, name.split('@')[0])?.model?.endpoint) || name
}

export function isLanguageModel(result?: RunResult): boolean {
  return kindOf(result) === 'language-model'
}

function kindOf(result?: RunResult): string | undefined {
  return (result?.info as AdapterInfo | null | undefined)?.kind
}

/** Where a local model's weights are. A run has to have trained one of this `kind`. */
export function modelSource(
  { config, plugins, workspace }: Project,
  name: string,
  kind: AdapterInfo['kind'] = 'language-model',
): ModelSource {
  const configured = configuredModel(config, name)
  const optionsOf = (base: string, trained?: ModelOptions) => {
    const own = config.modelOptions?.[name] ?? config.modelOptions?.[base]
    return (own ?? trained) && { options: { ...trained, ...own } }
  }
  if (typeof configured === 'string') return { name, base: configured, ...optionsOf(configured) }
  if (configured)
    throw new UserError(
      `${name} is an endpoint, so its weights are out of reach. Choose a local model, or improve its prompt with: reins train prompt`,
    )
  const result = findResult(workspace, name)
  if (!result) {
    const base = existsSync(resolvePath(name)) ? resolvePath(name) : name
    return { name, base, ...optionsOf(base) }
  }
  if (plugins.trainerOf(result.spec)?.anyModel)
    throw new UserError(
      `The run ${name} learned a prompt for ${result.spec.model?.name}, and has no weights of its own. Choose a local model. "reins runs export ${name}" gives the prompt, to set as its system prompt.`,
    )
  if (kindOf(result) !== kind)
    throw new UserError(`The run ${name} did not train a ${kind.replace('-', ' ')}. Choose another model.`)
  refuseChangedBase(result.spec)
  const { base, revision } = result.info as AdapterInfo
  const checkpoint = { adapterPath: result.folder, version: `step ${result.step}` }
  return { name, base, revision: revision ?? undefined, ...checkpoint, ...optionsOf(name, result.spec.model?.options) }
}

/** The model that a run of this trainer starts from. */
export function startOf(project: Project, name: string, trainer: Trainer): ModelSource {
  const { config, workspace } = project
  if (!trainer.anyModel) return modelSource(project, name)
  const endpoint = endpointNamed(config, name)
  if (endpoint) return { name, base: endpoint.model, endpoint: name }
  const run = configuredModel(config, name) ? undefined : findResult(workspace, name)
  const under = run?.spec.trainer === trainer.name && new RunFolder(workspace, run.spec.name).startingModel()
  if (!under) return modelSource(project, name)
  refuseChangedBase(run.spec)
  return { ...under, name, version: `step ${run.step}`, learned: run.info }
}

/** Opens the model that a run started from, as the run keeps it. */
export async function openStart(resolver: Resolver, model?: ModelSource): Promise<Policy> {
  if (!model) throw new UserError("This trainer has no model to open. Add 'model' to its `uses`.")
  if (!model.endpoint) return resolver.localModels.load(model)
  refuseLostEndpoint(resolver.config, model)
  return resolvePolicy(resolver, model.endpoint)
}

function refuseLostEndpoint(config: Config, { endpoint }: Partial<ModelSource> = {}): void {
  if (endpoint && !endpointNamed(config, endpoint))
    throw new UserError(
      `The run prompts the endpoint ${endpoint}, which the config no longer has. Add it to its models.`,
    )
}

/** Downloads and loads the model, where that is needed. */
export async function resolvePolicy(resolver: Resolver, name: string): Promise<Policy> {
  const policy = await loadPolicy(resolver, name)
  return resolver.wrapPolicy?.(policy) ?? policy
}

/** Opens each policy once. One that fails to open is tried again the next time. */
export function policyCache(resolver: Resolver): (name: string) => Promise<Policy> {
  const opened = new Map<string, Promise<Policy>>()
  return (name) => {
    const opening = opened.get(name) ?? resolvePolicy(resolver, name)
    opened.set(name, opening)
    opening.catch(() => opened.delete(name))
    return opening
  }
}

async function loadPolicy(resolver: Resolver, name: string): Promise<Policy> {
  const endpoint = endpointNamed(resolver.config, name)
  if (endpoint) return endpointPolicy(name, endpoint, resolver.meter)
  const result = findResult(resolver.workspace, name)
  const trainer = result && resolver.plugins.trainerOf(result.spec)
  if (result && trainer?.policy) {
    refuseChangedBase(result.spec)
    const openModel = () => openStart(resolver, new RunFolder(resolver.workspace, result.spec.name).startingModel())
    return {
      ...(await trainer.policy(readCheckpoint(result.folder), { openModel })),
      name,
      revision: `step ${result.step}`,
    }
  }
  const exported = result ? undefined : exportedNamed(resolver, name)
  if (!exported) return resolver.localModels.load(modelSource(resolver, name))
  const { policy } = resolver.plugins.trainer(exported.trainer, true)
  if (!policy) throw new UserError(`${name} is of the trainer ${exported.trainer}, which makes no policies.`)
  return { ...(await policy(exported.read(), { openModel: () => openStart(resolver) })), name }
}

function exportedNamed({ config }: Project, name: string): ReturnType<typeof findExported> {
  return configuredModel(config, name) ? undefined : findExported(name)
}

/** Throws if the name stands for no policy. It reads no weights and calls no endpoint. */
export async function checkPolicy(resolver: Resolver, name: string): Promise<void> {
  const { config, plugins, workspace } = resolver
  if (endpointNamed(config, name)) return
  const result = findResult(workspace, name)
  if (!result && exportedNamed(resolver, name)) return
  refuseLostEndpoint(config, result?.spec.model)
  if (!(result && plugins.trainerOf(result.spec)?.policy)) await pinModel(resolver, modelSource(resolver, name))
}

/** Fixes the model's revision, and refuses a wrong name or an unsupported model, without reading its weights. */
export async function pinModel({ onActivity }: Resolver, model: ModelSource, trainer?: Trainer): Promise<ModelSource> {
  if (model.endpoint) return model
  const { inspectBody, inspectNetwork } = await import('../../models/weights/network.ts')
  const { overBase } = await import('../../models/weights/peft.ts')
  const route = !trainer || trainer.anyModel ? await routeOf(model, onActivity) : undefined
  if (route) return route.source
  const source = await overBase(model, onActivity)
  if (trainer?.backend) {
    // Which families it can train is for the backend to say.
    const { openRepository } = await import('../../hub/repository.ts')
    const repository = await openRepository(source.base, { revision: source.revision, onActivity })
    await repository.file('config.json')
    return { ...source, revision: repository.revision }
  }
  const inspect = trainer?.loop?.encoder ? inspectBody : inspectNetwork
  const { repository } = await inspect(source, onActivity).catch(async (error: unknown) => {
    // That says what to install, if anything would help.
    await routeOf(source)
    throw error
  })
  return { ...source, revision: repository.revision }
}

/** The precision that a local language model gets, without reading its weights. It is refused if it would not fit. */
export async function precisionOf(model: ModelSource, choice: Partial<Choice> = {}): Promise<Precision> {
  const { inspectNetwork } = await import('../../models/weights/network.ts')
  const { overBase } = await import('../../models/weights/peft.ts')
  const source = await overBase(model)
  const { parameters } = (await inspectNetwork(source)).architecture
  return fittingPrecision(source.base, parameters, { ...choice, engine: choice.engine ?? (await engineInUse()) })
}

export interface ListedModel {
  name: string
  kind: 'local' | 'endpoint' | 'run'
  detail: string
  isDefault: boolean
  /** The model that a run started from. */
  base?: string
}

/** The default model, the config's, and every run that has trained one. */
export function listModels({ config, plugins, workspace }: Project): ListedModel[] {
  const configured = Object.entries(config.models).map(
    ([name, model]): Omit<ListedModel, 'isDefault'> =>
      typeof model === 'string'
        ? { name, kind: 'local', detail: model }
        : { name, kind: 'endpoint', detail: `${model.model} at ${model.provider ?? model.baseURL ?? 'openai'}` },
  )
  const trained = listResults(workspace)
    .filter((result) => isLanguageModel(result) || plugins.trainerOf(result.spec)?.anyModel)
    .map(({ spec, step }): Omit<ListedModel, 'isDefault'> => {
      const base = spec.model?.name
      return { name: spec.name, kind: 'run', detail: `${spec.trainer} on ${base}, step ${step}`, base }
    })
  const models = [...configured, ...trained]
  const name = config.defaultModel
  if (!models.some((model) => model.name === name))
    models.unshift({ name, kind: 'local', detail: existsSync(name) ? 'folder' : 'Hugging Face' })
  return models.map((model) => ({ ...model, isDefault: model.name === name }))
}

/** A local model's cache of keys and values is as long as its limit, so only one that reasons gets a high one. */
const LOCAL_REPLY_TOKENS = { ample: 0, most: 4096 }

export function modelsOf(resolver: Resolver): Models {
  return {
    has: (name) => Object.hasOwn(resolver.config.models, name) || listRuns(resolver.workspace).includes(name),
    policy: (name) => resolvePolicy(resolver, name),
    classifier: async (name) => resolver.localModels.classifier(modelSource(resolver, name, 'predictor')),
    embedder: (name) => resolveEmbedder(resolver, name),
  }
}

export function factsOf(resolver: Resolver, name: string): ModelFacts {
  const endpoint = endpointNamed(resolver.config, name)
  if (endpoint) return endpointFacts(name, endpoint, resolver.meter)
  let hashing: Promise<string> | undefined
  const weights = () => (hashing ??= localIdentity(resolver, name).then(hashOf))
  const behind = endpointBehind(resolver, name)
  const prompted = endpointNamed(resolver.config, behind) && factsOf(resolver, behind)
  return {
    replyTokens: prompted?.replyTokens ?? LOCAL_REPLY_TOKENS,
    isTooLong: (error) => prompted?.isTooLong(error) ?? false,
    identity: async () => ({ ...(await prompted?.identity()), weights: await weights() }),
    isSame: async ({ weights: was, ...rest }) => was === (await weights()) && (prompted?.isSame(rest) ?? true),
  }
}

/** It holds no path, so that it outlasts a move of the project. */
async function localIdentity(resolver: Resolver, name: string): Promise<unknown> {
  const run = configuredModel(resolver.config, name) ? undefined : findResult(resolver.workspace, name)
  const own = whenSampling(resolver.config.modelOptions?.[name])
  if (run) return [run.spec.createdAt, run.step, run.spec.model && digestsOf(run.spec.model.base), ...own]
  const { base, revision, adapterPath, options } = await pinModel(resolver, modelSource(resolver, name))
  return [digestsOf(base) ?? [base, revision], adapterPath && digestsOf(adapterPath), ...whenSampling(options)]
}

/** The options that change a model's replies, if it has any. */
function whenSampling({ asText, ...options }: ModelOptions = {}): ModelOptions[] {
  return Object.keys(options).length > 0 ? [options] : []
}

async function resolveEmbedder(resolver: Resolver, name: string): Promise<Embedder> {
  const endpoint = endpointNamed(resolver.config, name)
  if (!endpoint) return resolver.localModels.embedder(modelSource(resolver, name))
  const { endpointEmbedder } = await import('../../models/endpoint/embedder.ts')
  return endpointEmbedder(name, endpoint, (activity) => resolver.onActivity(activity), resolver.meter)
}
