import { existsSync } from 'node:fs'
import { z } from 'zod'
import { mapValues } from '../../base/arrays.ts'
import { UserError } from '../../base/errors.ts'
import { describeOptions, type OptionField, parseOptions, type Settings, settingsFor } from '../../base/options.ts'
import { resolvePath } from '../../base/paths.ts'
import type { Decoding, Environment, Row, Split, Stage } from '../../contracts/index.ts'
import { loadRows } from '../../data/catalog.ts'
import { scoreOf } from '../../data/feedback.ts'
import { isFeedback } from '../../data/names.ts'
import { storedNames } from '../../data/stored.ts'
import type { ConfiguredEnvironment } from '../../episodes/play.ts'
import type { Config } from '../config/load.ts'
import type { Registry } from '../registry/registry.ts'
import { modelsOf } from './policies.ts'
import type { Resolver } from './resolver.ts'

export const DECODING_OPTIONS = z.object({
  temperature: z.number().min(0).default(0.7).describe('Sampling temperature; 0 is greedy decoding'),
  topP: z
    .number()
    .positive()
    .max(1)
    .default(1)
    .describe('Top-p (nucleus) sampling: the probability mass of the tokens to sample among'),
  maxTokens: z.int().positive().default(256).describe('The most tokens in a reply'),
})

/** For replies that a person reads. Evaluations use top-p 1, so that KL can be measured on their samples. */
export const DEFAULT_DECODING: Decoding = DECODING_OPTIONS.parse({ topP: 0.9 })

/** The setting `cast.coder=NAME` gives a role its own policy, and `cast.others=NAME` every chat role that has none. */
export const CAST = 'cast'
export const OTHERS = 'others'

export const SPLITS: Split[] = ['train', 'validation', 'test', 'all']

/** The checked options of an environment or a reward: the config's, overridden by `settings`. */
export function optionsOf<T>(config: Config, plugin: { name: string; options?: z.ZodType<T> }, settings: Settings): T {
  const { name, options } = plugin
  const inherited = describeOptions(options).flatMap(({ name, defaultFrom }) => {
    const [owner, key] = defaultFrom?.split('.') ?? []
    const value = defaultFrom && (settings[defaultFrom] ?? config.options[owner]?.[key])
    return value === undefined ? [] : [[name, value]]
  })
  const own = { ...config.options[name], ...settingsFor(name, settings) }
  return parseOptions(name, options, { ...Object.fromEntries(inherited), ...own })
}

/** A bare name that only the environment has is the environment's, as `command` is the agent's. */
export function forEnvironment(
  { environments, trainers, backendTrainers }: Registry,
  name = '',
  settings: Settings,
): Settings {
  const has = (schema: z.ZodType | undefined, key: string) =>
    describeOptions(schema).some((field) => field.name === key)
  const own = environments.find((each) => each.name === name)?.options
  const others = [...trainers, ...backendTrainers].flatMap(({ options, numeric }) => [options, numeric?.options])
  const isOwn = (key: string) => has(own, key) && ![DECODING_OPTIONS, ...others].some((schema) => has(schema, key))
  return Object.fromEntries(
    Object.entries(settings).map(([key, value]) => [isOwn(key) ? `${name}.${key}` : key, value]),
  )
}

export function configureEnvironment(resolver: Resolver, name: string, settings: Settings = {}): ConfiguredEnvironment {
  const environment = resolver.plugins.environment(name)
  const named = settingsFor(CAST, settings)
  for (const role of Object.keys(named)) if (role !== OTHERS) chooseRole(environment, role)
  const cast = mapValues({ ...resolver.config.options[CAST], ...named }, String)
  const options = optionsOf(resolver.config, environment, settings)
  const rows = (data: string) => rowsNamed(resolver, data)
  const folder = (path: string) => folderNamed(resolver, path)
  const ratings = (role: string) =>
    resolver.workspace.feedback
      .ratings()
      .filter((each) => each.isChoice && each.environment === environment.name && each.role === role)
      .map((each) => ({ about: each.prompt[0].content, score: scoreOf(each) }))
  const progress = (text: string, done: number, total: number) => resolver.onActivity({ text, done, total })
  const models = modelsOf(resolver)
  const tools = async (isWatching: boolean) =>
    resolver.config.tools ? (await import('./tools.ts')).configuredTools(resolver, isWatching) : []
  return { environment, options, cast, pinned: Object.keys(named), models, rows, folder, ratings, progress, tools }
}

/** Nothing for a dataset: a stored one, a data file, or a folder of those with at most a README. */
export async function folderNamed({ workspace, onActivity }: Resolver, name: string): ReturnType<Stage['folder']> {
  const path = resolvePath(name)
  if (isFeedback(name) || storedNames(workspace).includes(name) || !existsSync(path)) return undefined
  const { readDocuments } = await import('../../data/read/folder.ts')
  return readDocuments(path, onActivity)
}

/** For a plugin that opens a dataset itself. */
export async function rowsNamed(resolver: Resolver, data: string): Promise<Row[]> {
  if (isFeedback(data)) resolver.workspace.refuseDamagedFeedback()
  return loadRows(resolver.workspace, data, (text) => resolver.workspace.note([text]))
}

/** The option that says what a session is about: a file that the environment reads, or a dataset that it asks for. */
export function sessionDataOption({ options, dataOption, interactive }: Environment): OptionField | undefined {
  return describeOptions(options).find(({ name, names }) => name === dataOption || (interactive && names === 'dataset'))
}

export function defaultRole(environment: Environment): string {
  return Object.keys(environment.roles)[0]
}

export function chooseRole(environment: Environment, role = defaultRole(environment)): string {
  if (Object.hasOwn(environment.roles, role)) return role
  throw new UserError(
    `${environment.name} has no role "${role}". Its roles are: ${Object.keys(environment.roles).join(', ')}.`,
  )
}
