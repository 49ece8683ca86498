import { dirname, join, resolve } from 'node:path'
import type { Activity } from '../base/activity.ts'
import { USUAL_NAME } from '../base/workspace-layout.ts'
import { DEFAULT_ENGINE, selectEngine } from '../compute/engines.ts'
import { keepHubToken } from '../hub/client.ts'
import { selectBackends } from '../models/backend.ts'
import { type Compute, inProcessModels, type LocalModels } from '../models/local-models.ts'
import { type AskedPrecision, selectPrecision } from '../models/weights/precision.ts'
import { Meter } from '../store/meter.ts'
import { Workspace } from '../store/workspace.ts'
import { shareModules } from './config/import-module.ts'
import { loadConfig } from './config/load.ts'
import { trust } from './config/trust.ts'
import type { Resolver } from './names/resolver.ts'
import { type BuiltIns, loadPlugins } from './registry/load.ts'

/** The flags that every command takes. */
export interface Flags {
  workspace?: string
  config?: string
  engine?: string
  precision?: AskedPrecision
  /** Of the commands that have it. */
  backend?: string
  seed?: number
  maxCost?: number
}

/** What an action is given. Each process opens one, and what it calls in turn takes only the part that it uses. */
export interface Workbench extends Resolver {
  readonly engine: string
  /** The one that the flag gave. Unlike the config's, it moves a run that is resumed. */
  readonly namedEngine?: string
  /** The one that the flag gave. */
  readonly namedPrecision?: AskedPrecision
  readonly seed: number
  /** The cap that the flag gave. Unlike the config's, a run keeps it. */
  readonly maxCost?: number
  /** Reads the config and its plugins again, in place, so that whatever holds them sees the change. */
  reload(): Promise<void>
}

/** What differs from one kind of process to another. */
export interface ProcessOptions {
  onActivity?(activity: Activity): void
  /** For a process that spends on behalf of another. */
  meter?: Meter
  /** For one that must not run models on its own thread. */
  localModels?(compute: Compute, onActivity: (activity: Activity) => void): LocalModels
}

export async function openWorkbench(
  flags: Flags,
  builtIns: BuiltIns,
  { onActivity = () => {}, meter, localModels }: ProcessOptions = {},
): Promise<Workbench> {
  keepHubToken()
  shareModules(builtIns.sdk)
  const config = await loadConfig(flags.config)
  trust(config)
  const folder = flags.workspace ?? join(config.file ? dirname(config.file) : '.', USUAL_NAME)
  const engine = flags.engine ?? config.engine ?? DEFAULT_ENGINE
  const say = (text: string) => onActivity({ text })
  selectEngine(engine, { say, onChosen: (name) => say(`Computing on ${name}`) })
  const precision = flags.precision ?? config.precision ?? 'auto'
  selectPrecision(precision)
  const plugins = await loadPlugins(config, builtIns.plugins)
  const formats = [...plugins.formats]
  selectBackends(plugins.backends, flags.backend && plugins.backend(flags.backend).name)
  const backends = plugins.backends.map(({ name }) => name)
  return {
    config,
    plugins,
    workspace: new Workspace(resolve(folder), (text) => onActivity({ text, isNote: true }), formats),
    get engine() {
      return flags.engine ?? config.engine ?? DEFAULT_ENGINE
    },
    namedEngine: flags.engine,
    namedPrecision: flags.precision,
    seed: flags.seed ?? 0,
    meter: meter ?? new Meter(() => flags.maxCost ?? config.maxCost),
    maxCost: flags.maxCost,
    localModels:
      localModels?.({ engine, precision, backends, backend: flags.backend }, onActivity) ?? inProcessModels(onActivity),
    onActivity,

    async reload() {
      const fresh = await loadConfig(flags.config)
      trust(fresh)
      Object.assign(plugins, await loadPlugins(fresh, builtIns.plugins))
      for (const key of Object.keys(config)) Reflect.deleteProperty(config, key)
      Object.assign(config, fresh)
      formats.splice(0, Infinity, ...plugins.formats)
    },
  }
}

/** The flags with which another process opens the same workbench. */
export function flagsOf({ workspace, config, engine, namedPrecision, seed, maxCost }: Workbench): Flags {
  return { workspace: workspace.root, config: config.file, engine, precision: namedPrecision, seed, maxCost }
}
