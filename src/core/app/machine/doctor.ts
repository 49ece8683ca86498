import { accessSync, constants, existsSync, statSync } from 'node:fs'
import { dirname, isAbsolute } from 'node:path'
import { Failure } from '../../base/errors.ts'
import { summaryOf } from '../../base/problems.ts'
import { sandboxStatus } from '../../code/sandbox.ts'
import { isCached, latestCommit, openRepository } from '../../hub/repository.ts'
import type { EndpointConfig } from '../../models/endpoint/config.ts'
import { connectionTo } from '../../models/endpoint/connection.ts'
import { embedAt } from '../../models/endpoint/embedder.ts'
import { endpointPolicy } from '../../models/endpoint/policy.ts'
import { FORMAT_VERSION } from '../../store/migrations.ts'
import type { Workspace } from '../../store/workspace.ts'
import { configuredModel } from '../names/policies.ts'
import type { Project } from '../names/resolver.ts'
import type { Registry } from '../registry/registry.ts'
import type { Workbench } from '../workbench.ts'
import { listCompute } from './engines.ts'

const OLDEST_NODE = '20.18.1'

export interface Diagnosis {
  name: string
  /** A warning is about something that is not in use, or that mends itself. */
  status: 'ok' | 'warning' | 'broken'
  /** What was found and, where it is a problem, what mends it. */
  detail: string
}

/** Finds out what works here. It makes one small call to each endpoint, and downloads nothing. */
export async function diagnose(open: () => Promise<Workbench>): Promise<Diagnosis[]> {
  const node = await examine('node', checkNode)
  let workbench: Workbench
  try {
    workbench = await open()
  } catch (error) {
    return [node, { name: 'setup', status: 'broken', detail: summaryOf(error) }]
  }
  const { config, workspace } = workbench
  const models = [...new Set([config.defaultModel, ...Object.keys(config.models)])]
  return [
    node,
    { name: 'config', status: 'ok', detail: config.file ?? 'none found, so every built-in is on' },
    ...checkPlugins(workbench.plugins),
    await examine('workspace', () => checkWorkspace(workspace)),
    ...(await checkEngines(workbench)),
    await checkSandbox(),
    ...(await Promise.all(models.map((name) => checkModel(workbench, name)))),
  ]
}

async function examine(name: string, check: () => string | Promise<string>): Promise<Diagnosis> {
  try {
    return { name, status: 'ok', detail: await check() }
  } catch (error) {
    return { name, status: 'broken', detail: summaryOf(error) }
  }
}

function checkNode(): string {
  if (process.versions.node.localeCompare(OLDEST_NODE, 'en', { numeric: true }) >= 0) return process.version
  throw new Failure(`${process.version} is too old. Install Node ${OLDEST_NODE} or later, as with: nvm install --lts`)
}

function checkPlugins(plugins: Registry): Diagnosis[] {
  const working = plugins.loaded.filter(({ plugin }) => plugin).map(({ source }) => source)
  const failed = plugins.loaded.flatMap(({ source, error }): Diagnosis[] => {
    const detail = `${error} (Mend it or take it out of the config, then run: reins plugins check)`
    return error ? [{ name: `plugin ${source}`, status: 'broken', detail }] : []
  })
  return [{ name: 'plugins', status: 'ok', detail: working.join(', ') || 'none' }, ...failed]
}

function checkWorkspace(workspace: Workspace): string {
  const { root } = workspace
  let nearest = root
  while (!existsSync(nearest)) nearest = dirname(nearest)
  if (!statSync(nearest).isDirectory()) throw new Failure(`${nearest} is a file. Choose a folder with --workspace.`)
  try {
    accessSync(nearest, constants.W_OK)
  } catch {
    throw new Failure(`${nearest} is not writable. Run chmod u+w on it, or choose a folder with --workspace.`)
  }
  const [damage] = workspace.problems()
  if (damage) throw new Failure(damage)
  return nearest === root ? `${root}, format ${FORMAT_VERSION}` : `${root}, to be made at the first write`
}

async function checkEngines(workbench: Workbench): Promise<Diagnosis[]> {
  return (await listCompute(workbench)).map(({ name, available, inUse, pending, reason }) => {
    const otherwise = inUse && !pending ? 'broken' : 'warning'
    const detail = inUse ? `in use: ${reason}` : reason
    return { name: `engine ${name}`, status: available ? 'ok' : otherwise, detail }
  })
}

async function checkSandbox(): Promise<Diagnosis> {
  const { available, reason } = await sandboxStatus()
  return { name: 'sandbox', status: available ? 'ok' : 'warning', detail: reason }
}

/** An endpoint gets one small call. */
export function checkModel({ config, workspace }: Project, name: string): Promise<Diagnosis> {
  const model = configuredModel(config, name) ?? name
  return examine(`model ${name}`, () => {
    if (typeof model !== 'string') return checkEndpoint(name, model)
    return !isAbsolute(model) && existsSync(workspace.path('runs', model)) ? 'a run' : checkCheckpoint(model)
  })
}

async function checkCheckpoint(model: string): Promise<string> {
  if (isCached(model)) return 'on this machine'
  if (!isAbsolute(model))
    return `reachable at commit ${(await latestCommit(model)).slice(0, 7)}; downloads on first use`
  const folder = await openRepository(model)
  if (await folder.optionalFile('adapter_config.json')) return 'an adapter on this machine'
  throw new Failure(`${model} lacks config.json or its safetensors weights. Check the model's path in the config.`)
}

async function checkEndpoint(name: string, config: EndpointConfig): Promise<string> {
  const started = performance.now()
  const once = { ...config, retries: 0 }
  const done = (what: string) => `${config.model} ${what} in ${((performance.now() - started) / 1000).toFixed(1)} s`
  try {
    await endpointPolicy(name, once).reply?.({
      messages: [{ role: 'user', content: 'Say OK.' }],
      decoding: { temperature: 0, topP: 1, maxTokens: 16 },
      seed: 0,
    })
    return done('answered')
  } catch (error) {
    // The config does not say which models are for embedding, and those refuse to chat: llama.cpp with a 500.
    if (!/ answered (400|403|404|422|500|501)\b/.test(summaryOf(error))) throw error
    await embedAt(connectionTo(name, once), ['OK']).catch(() => Promise.reject(error))
    return done('embedded a text')
  }
}
