import { z } from 'zod'
import type { Environment, Plugin, Recipe, Trainer } from '../../src/core/contracts/index.ts'
import { labelOf } from '../../src/core/registry/registry.ts'
import { needs } from './record.ts'

type Schema = z.core.JSONSchema._JSONSchema

/** The keys that a schema takes, to any depth, with their types and choices. */
export function offeredKeys(path: string, schema: z.ZodType = z.object({})): string[] {
  return keysOf(path, z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }))
}

function keysOf(path: string, schema: Schema | Schema[] | undefined): string[] {
  if (typeof schema !== 'object') return []
  if (Array.isArray(schema)) return schema.flatMap((each) => keysOf(path, each))
  const { anyOf, oneOf, properties, required = [], additionalProperties, items, type = 'anything' } = schema
  const choices = 'const' in schema ? [schema.const] : schema.enum
  if (anyOf ?? oneOf) return keysOf(path, anyOf ?? oneOf)
  if (choices) return choices.map((choice) => `${path} = ${choice}`)
  if (items) return keysOf(`${path}[]`, items)
  if (type !== 'object') return [`${path}: ${type}`]
  return [
    needs(path, required),
    ...Object.entries(properties ?? {}).flatMap(([name, field]) => keysOf(`${path}.${name}`, field)),
    ...keysOf(`${path}.*`, additionalProperties),
  ]
}

/** Every name in a plugin that a user can type or a script can read. */
export function offeredByPlugin({ environments = [], rewards = [], trainers = [], recipes = {} }: Plugin): string[] {
  return [
    ...environments.flatMap(offeredByEnvironment),
    ...rewards.flatMap(({ name, options }) => offeredKeys(`reward ${name}`, options)),
    ...trainers.flatMap(offeredByTrainer),
    ...offeredRecipes(recipes),
  ]
}

export function offeredRecipes(recipes: Record<string, Recipe>): string[] {
  return Object.entries(recipes).flatMap(([name, { options }]) => offeredKeys(`recipe ${name}`, options))
}

function offeredByEnvironment({ name, options, roles, baselines, metrics, exports }: Environment): string[] {
  const each = (kind: string, names: string[] = []) => names.map((one) => `environment ${name} ${kind} ${one}`)
  return [
    ...offeredKeys(`environment ${name}`, options),
    ...each('role', Object.keys(roles)),
    ...each('baseline', Object.keys(baselines ?? {})),
    ...each('metric', metrics),
    ...each('export', Object.keys(exports ?? {})),
  ]
}

function offeredByTrainer(trainer: Trainer): string[] {
  const path = `trainer ${labelOf(trainer)}`
  const numeric = trainer.numeric ? offeredKeys(`${path} (numeric)`, trainer.numeric.options) : []
  return [...offeredKeys(path, trainer.options), ...trainer.uses.map((input) => `${path} uses ${input}`), ...numeric]
}
