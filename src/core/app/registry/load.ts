import { existsSync } from 'node:fs'
import { looksLikePath, resolvePath } from '../../base/paths.ts'
import { summaryOf } from '../../base/problems.ts'
import type { Plugin } from '../../contracts/index.ts'
import { importDefault, resolveModule } from '../config/import-module.ts'
import { ALL_BUILT_INS, type Config, configFolder } from '../config/load.ts'
import { KINDS, type Loaded, labelOf, Registry } from './registry.ts'
import { shapeProblem } from './shape.ts'

/** What ships with Reins. Core imports none of it, so each program hands it over. */
export interface BuiltIns {
  /** A config names the one under `chat` as `reins/chat`, and all as `reins/*`. */
  plugins: Record<string, Plugin>
  /** The modules that a user's files can import with nothing installed, by name. */
  sdk?: Record<string, object>
}

const BUILT_IN = 'reins/'
const SCRIPT = /\.[cm]?[jt]s$/

/** Loads the config's plugins in order. It never throws: a plugin that cannot be used is recorded with the reason. */
export async function loadPlugins(
  config: Pick<Config, 'file' | 'plugins' | 'disabled'>,
  builtIns: BuiltIns['plugins'],
): Promise<Registry> {
  const all = Object.keys(builtIns).map((name) => BUILT_IN + name)
  const listed = config.plugins.flatMap<string | Plugin>((entry) => (entry === ALL_BUILT_INS ? all : [entry]))
  const entries = listed.filter((entry) => typeof entry !== 'string' || !config.disabled?.includes(entry))
  const off = [...new Set([...listed, ...all])].filter((entry) => !entries.includes(entry)).map(String)
  const loaded: Loaded[] = []
  for (const entry of new Set(entries)) {
    const source = typeof entry === 'string' ? entry : `plugins[${config.plugins.indexOf(entry)}]`
    try {
      const value = typeof entry === 'string' ? await importPlugin(entry, configFolder(config), builtIns) : entry
      const error = shapeProblem(value) ?? clash(value as Plugin, loaded)
      loaded.push(error ? { source, error } : { source, plugin: value as Plugin })
    } catch (error) {
      loaded.push({ source, error: summaryOf(error) || 'It threw an error with no message.' })
    }
  }
  return new Registry(loaded, Object.values(builtIns), off)
}

async function importPlugin(source: string, folder: string, builtIns: BuiltIns['plugins']): Promise<unknown> {
  if (source.startsWith(BUILT_IN)) {
    const name = source.slice(BUILT_IN.length)
    if (Object.hasOwn(builtIns, name)) return builtIns[name]
    const known = Object.keys(builtIns).map((each) => BUILT_IN + each)
    throw new Error(`There is no such built-in. They are: ${known.join(', ')}.`)
  }
  const path = resolvePath(source, folder)
  const isFile = looksLikePath(source) || (SCRIPT.test(source) && existsSync(path))
  const file = await resolveModule(isFile ? path : source, folder)
  if (file) return importDefault(file)
  if (isFile) throw new Error(`There is no file at ${path}. Mend the path in the config.`)
  throw new Error(`No such package is installed in ${folder}. Install it there, or start a file's path with ./`)
}

/** The first plugin to use a name keeps it. */
function clash(plugin: Plugin, earlier: Loaded[]): string | undefined {
  const namesake = earlier.find((other) => other.plugin?.name === plugin.name)
  if (namesake) return `${namesake.source} is also named "${plugin.name}". Rename one, or take it out of the config.`
  for (const kind of KINDS) {
    const labelsIn = (owner?: Plugin) => owner?.[`${kind}s`]?.map(labelOf) ?? []
    for (const [index, name] of labelsIn(plugin).entries()) {
      if (labelsIn(plugin).indexOf(name) < index) return `It has two ${kind}s named "${name}". Rename one.`
      const owner = earlier.find((other) => labelsIn(other.plugin).includes(name))
      if (owner) return `The ${kind} "${name}" is already in ${owner.source}. Rename one, or take it out of the config.`
    }
  }
}
