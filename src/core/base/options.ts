import { z } from 'zod'
import { UserError } from './errors.ts'
import { isTooDeep } from './json.ts'
import { LIMITS } from './limits.ts'
import { withoutSecrets } from './secrets.ts'

/** Option values as they come from `--set`, a form or the config, before a schema has checked them. */
export type Settings = Record<string, unknown>

/** What an option may declare with zod's `.meta()`. */
export interface OptionMeta {
  /**
   * What its value is the name of. A run does not resume without a `model` or a `judge` that it was given, `--judge`
   * sets a metric's `judge`, and the form for a session asks for any of the others. An `output` is an earlier one,
   * which `--out` may replace.
   */
  names?: 'model' | 'judge' | 'dataset' | 'folder' | 'command' | 'file' | 'output'
  /** Another plugin's option, as `tests.seconds`. If the user sets that and not this, this gets the same value. */
  defaultFrom?: string
  /** Unless the user sets it, its trainer's `defaultsFor` does. Its schema's default is then not shown. */
  automatic?: boolean
  /** Its label in the form for a session, and what is shown there while it is empty. */
  title?: string
  placeholder?: string
}

export interface OptionField extends OptionMeta {
  name: string
  description: string
  /** `number`, `integer`, `boolean`, `string` or `array`. */
  type: string
  choices?: string[]
  default?: unknown
}

/** A form asks at every key, and the answer takes a millisecond. */
const described = new WeakMap<z.ZodType, OptionField[]>()

/** Lists a schema's options, for forms, help and the docs. */
export function describeOptions(schema: z.ZodType | undefined): OptionField[] {
  if (!schema) return []
  const fields = described.get(schema) ?? fieldsOf(schema)
  described.set(schema, fields)
  return fields
}

function fieldsOf(schema: z.ZodType): OptionField[] {
  const { properties = {} } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' })
  return Object.entries(properties).map(([name, field]) => {
    const { description = '', type = 'string', enum: choices, default: value } = field as z.core.JSONSchema.JSONSchema
    const { names, defaultFrom, automatic, title, placeholder } = field as OptionMeta
    const meta = { names, defaultFrom, automatic, title, placeholder, default: automatic ? undefined : value }
    return { name, description, type: String(type), choices: choices?.map(String), ...meta }
  })
}

/**
 * Checks `settings` against the schema of `owner`'s options. Text is read as the type that the option has.
 * `prefix` is what goes before an option's name in `--set`.
 */
export function parseOptions<T>(
  owner: string,
  schema: z.ZodType<T> | undefined,
  settings: Settings = {},
  prefix = `${owner}.`,
): T {
  const fields = describeOptions(schema)
  const typed = Object.entries(settings).map(([name, value]) => {
    const field = fields.find((candidate) => candidate.name === name)
    if (field) return [name, typeof value === 'string' ? fromText(value, field) : value]
    const known = fields.length > 0 ? `Its options are ${fields.map((each) => each.name).join(', ')}.` : 'It has none.'
    throw new UserError(`${owner} has no option "${name}". ${known}`)
  })
  if (!schema) return {} as T
  const result = schema.safeParse(Object.fromEntries(typed))
  if (result.success) return result.data
  const [{ path, message }] = result.error.issues
  const name = String(path[0] ?? '')
  if (name && !(name in settings))
    throw new UserError(`${owner} needs the option "${name}". Add --set ${prefix}${name}=…`)
  throw new UserError(`Bad value for ${owner}'s option "${name}": ${message.replace(/^Invalid (input|option): /, '')}.`)
}

export function fromText(text: string, { name, type }: OptionField): unknown {
  if (type === 'string') return text
  if ((type === 'number' || type === 'integer') && text.trim() !== '' && !Number.isNaN(Number(text)))
    return Number(text)
  if (isTooDeep(text))
    throw new UserError(`The value of "${name}" is nested more than ${LIMITS.jsonDepth} deep. Give a simpler one.`)
  try {
    const value: unknown = JSON.parse(text)
    return type === 'array' && !Array.isArray(value) ? [value] : value
  } catch {
    return type === 'array' ? text.split(',').map((item) => item.trim()) : text
  }
}

/** Reads `key=value`. */
export function parseSetting(text: string): [key: string, value: string] {
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(text) ?? []
  if (!key) throw new UserError(`"${text}" is not a setting. Write it as key=value, such as learningRate=1e-4.`)
  refuseKeys({ [key]: value })
  return [key.trim(), value]
}

/** For settings that are to be saved. A key would be blanked there, and whatever resumed would send the blank. */
export function refuseKeys(settings: Settings): void {
  for (const [name, value] of Object.entries(settings)) {
    const text = JSON.stringify(value) ?? ''
    if (withoutSecrets(text) !== text)
      throw new UserError(
        `The option "${name}" holds a key, and would be saved. Have the plugin read the key's variable.`,
      )
  }
}

/**
 * The settings meant for one plugin. `name.key` goes to the plugin with that name; a bare key goes to
 * the `main` plugin of a command, such as the trainer of `reins train`.
 */
export function settingsFor(name: string, settings: Settings, main = false): Settings {
  const own = Object.entries(settings).flatMap(([key, value]): [string, unknown][] => {
    if (key.startsWith(`${name}.`)) return [[key.slice(name.length + 1), value]]
    return main && !key.includes('.') ? [[key, value]] : []
  })
  return Object.fromEntries(own)
}

/** Variants of a trainer share an entry in the config. Each skips the options that only the others have. */
export function shareOf(
  shared: Settings = {},
  own: z.ZodType | undefined,
  others: (z.ZodType | undefined)[],
): Settings {
  const namesIn = (schema?: z.ZodType) => describeOptions(schema).map(({ name }) => name)
  const [known, theirs] = [namesIn(own), others.flatMap(namesIn)]
  return Object.fromEntries(Object.entries(shared).filter(([key]) => known.includes(key) || !theirs.includes(key)))
}

/** All but the `name.key` settings of these plugins. */
export function withoutSettingsOf(names: string[], settings: Settings): Settings {
  return Object.fromEntries(
    Object.entries(settings).filter(([key]) => !names.some((name) => key.startsWith(`${name}.`))),
  )
}

/** Refuses a `name.key` setting that none of the plugins in use would read, since it is probably a typo. */
export function refuseStraySettings(settings: Settings, names: string[]): void {
  const stray = Object.keys(settings).find(
    (key) => key.includes('.') && !names.some((name) => key.startsWith(`${name}.`)),
  )
  if (stray) throw new UserError(`Nothing in use reads "${stray}". Start it with one of: ${names.join(', ')}.`)
}

/** A list of whole numbers as a user types it, such as 1,2,5. */
export function numbersIn(text: string): number[] | undefined {
  return /^\d+(, *\d+)*,?$/.test(text) ? text.match(/\d+/g)?.map(Number) : undefined
}
