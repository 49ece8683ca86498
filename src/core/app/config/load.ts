import { existsSync, statSync } from 'node:fs'
import { dirname, extname, resolve } from 'node:path'
import { z } from 'zod'
import { UserError } from '../../base/errors.ts'
import { faultInJson } from '../../base/json.ts'
import { looksLikePath, resolvePath } from '../../base/paths.ts'
import { firstIssue, summaryOf } from '../../base/problems.ts'
import { keepSecret, keepSecretVariables } from '../../base/secrets.ts'
import type { Plugin } from '../../contracts/index.ts'
import { readText } from '../../data/read/text.ts'
import { type EndpointConfig, endpointSchema } from '../../models/endpoint/config.ts'
import { PRECISIONS } from '../../models/weights/precision.ts'
import type { McpServer, UserConfig } from './define.ts'
import { importDefault } from './import-module.ts'
import { recipesSchema } from './recipes.ts'
import { CONFIG_EXTENSIONS, findConfig } from './trust.ts'

export const DEFAULT_MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct'
export const ALL_BUILT_INS = 'reins/*'

/** The user's config with its defaults filled in, and the folders of its models made absolute. */
export type Config = UserConfig &
  Required<Pick<UserConfig, 'plugins' | 'models' | 'defaultModel' | 'options'>> & {
    /** Where it was read from. There is none when Reins runs on its defaults. */
    file?: string
    /** The user gave its path, and so vouches for it. */
    isNamed?: boolean
  }

const rate = z.number().nonnegative().optional()
const texts = z.record(z.string(), z.string()).optional()
const toolSource = z.union(
  [
    z.string(),
    z.strictObject({ command: z.string(), args: z.array(z.string()).optional(), env: texts }),
    z.strictObject({ url: z.url(), headers: texts }),
  ],
  'expected a file, { command, args?, env? } or { url, headers? }',
)
const configSchema = z.strictObject({
  // The registry checks each plugin, so that a bad one does not take the others with it.
  plugins: z.array(z.custom<string | Plugin>()).default([ALL_BUILT_INS]),
  disabled: z.array(z.string()).optional(),
  models: z.record(z.string(), z.unknown()).default({}),
  modelOptions: z
    .record(
      z.string(),
      z.strictObject({
        thinking: z.boolean().optional(),
        reasoningTokens: z.int().min(0).optional(),
        asText: z.boolean().optional(),
      }),
    )
    .optional(),
  defaultModel: z.string().min(1).default(DEFAULT_MODEL),
  engine: z.string().min(1).optional(),
  precision: z.enum(PRECISIONS).optional(),
  options: z.record(z.string(), z.record(z.string(), z.unknown())).default({}),
  tools: z.record(z.string(), toolSource).optional(),
  allowedTools: z.array(z.string()).optional(),
  recipes: (recipesSchema as z.ZodType<UserConfig['recipes']>).optional(),
  maxCost: rate,
  report: z.boolean().optional(),
  keys: z.record(z.string(), z.string()).optional(),
  energy: z.strictObject({ gramsPerKwh: rate, wattsPerCore: rate, wattsPerGpu: rate }).optional(),
})

/** Reads the named config, else the nearest one at or above `from`, else gives the defaults. */
export async function loadConfig(named?: string, from = process.cwd()): Promise<Config> {
  keepSecretVariables()
  const file = named === undefined ? findConfig(resolve(from)) : resolvePath(named, from)
  if (!file) return { ...configSchema.parse({}), models: {} }

  const config = check(configSchema, (await readConfig(file)) ?? {}, file)
  const locate = (model: string) => locateModel(model, dirname(file))
  const models = Object.entries(config.models).map(([name, model]) => [
    name,
    typeof model === 'string' ? locate(model) : keepSecretsOf(check(endpointSchema, model, file, ['models', name])),
  ])
  for (const source of Object.values(config.tools ?? {})) keepSecretsIn(source)
  const { defaultModel } = config
  return {
    ...config,
    file,
    isNamed: named === undefined ? undefined : true,
    models: Object.fromEntries(models),
    // A folder's name may have become its path by the time that it is used.
    modelOptions:
      config.modelOptions &&
      Object.fromEntries(
        Object.entries(config.modelOptions).flatMap(([name, own]) => [name, locate(name)].map((key) => [key, own])),
      ),
    defaultModel: Object.hasOwn(config.models, defaultModel) ? defaultModel : locate(defaultModel),
  }
}

/** The folder that relative paths start from. */
export function configFolder({ file }: Pick<Config, 'file'>): string {
  return file ? dirname(file) : process.cwd()
}

/** What the file holds, unchecked. */
export async function readConfig(file: string): Promise<unknown> {
  if (!existsSync(file) || !statSync(file).isFile())
    throw new UserError(`There is no config file at ${file}. Check the path after --config.`)
  if (!CONFIG_EXTENSIONS.includes(extname(file)))
    throw new UserError(`${file} cannot be a config. Its name must end in one of ${CONFIG_EXTENSIONS.join(', ')}.`)
  const text = await readText(file, 'Save it as UTF-8.')
  if (text.trim() === '') return undefined
  try {
    return await (/\.(json|ya?ml)$/.test(file) ? parseConfig(file, text) : runConfig(file))
  } catch (error) {
    throw new UserError(`Cannot read ${file}: ${summaryOf(error).replace(`Error in ${file}:`, 'error:')}`)
  }
}

/** Only cosmiconfig's loaders are used: its explorer would also run whoever's .config/config.js is in this folder. */
async function parseConfig(file: string, text: string): Promise<unknown> {
  const fault = file.endsWith('.json') && faultInJson(text)
  if (fault) throw new Error(fault)
  const { defaultLoaders } = await import('cosmiconfig')
  return defaultLoaders[file.endsWith('.json') ? '.json' : '.yaml'](file, text)
}

async function runConfig(file: string): Promise<unknown> {
  const config = await importDefault(file)
  if (config === undefined) throw new Error('it exports no config. Add: export default { … }')
  return config
}

/** Some gateways take their key in the body of a request. */
function keepSecretsOf(endpoint: EndpointConfig): EndpointConfig {
  keepSecretVariables([endpoint.apiKeyEnv])
  for (const [name, value] of Object.entries(endpoint.body ?? {}))
    if (/api_?key|secret|password/i.test(name) && typeof value === 'string') keepSecret(value)
  return endpoint
}

function keepSecretsIn(source: string | McpServer): void {
  const given = typeof source === 'string' ? {} : 'url' in source ? source.headers : source.env
  for (const [name, value] of Object.entries(given ?? {}))
    if (/key|token|secret|passw|auth/i.test(name)) keepSecret(value.replace(/^Bearer /, ''))
}

function check<T>(shape: z.ZodType<T>, value: unknown, file: string, within?: string[]): T {
  const result = shape.safeParse(value)
  if (!result.success) throw new UserError(`In ${file}, ${firstIssue(result.error, within)}.`)
  return result.data
}

/** `models/mine` could be a folder or a hub id. It is a folder if there is one. */
function locateModel(model: string, folder: string): string {
  const path = resolvePath(model, folder)
  return looksLikePath(model) || existsSync(resolve(path, 'config.json')) ? path : model
}
