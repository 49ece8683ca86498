import { z } from 'zod'
import { UserError } from '../../base/errors.ts'
import { firstIssue } from '../../base/problems.ts'
import type { RecipeStage, StageRequests } from '../../contracts/index.ts'
import { TRAINED_SPLITS } from '../../store/runs/spec.ts'

const [text, count, texts] = [z.string().min(1), z.int().positive().optional(), z.array(z.string())]
const method = z.custom((value) => typeof value === 'function', 'expected a function')
const configured = {
  role: text.optional(),
  data: text.optional(),
  rewards: texts.optional(),
  settings: z.record(z.string(), z.unknown()).optional(),
}
const playing = {
  ...configured,
  environment: text,
  split: z.enum(['train', 'validation', 'test', 'all']).optional(),
  tasks: count,
  samples: count,
}

const REQUESTS = {
  generate: z.strictObject({
    environment: text,
    name: text,
    rows: count,
    documents: text.optional(),
    model: text.optional(),
  }),
  import: z.strictObject({ paths: texts.min(1), name: text, perDomain: count }),
  distill: z.strictObject({ ...playing, teacher: text, name: text, minReward: z.number().optional() }),
  collect: z.strictObject({ ...playing, policy: text, name: text, each: text.optional() }),
  pair: z.strictObject({
    traces: text,
    name: text,
    minGap: z.number().min(0).optional(),
    maxPairs: count,
    balance: z.boolean().optional(),
  }),
  train: z.strictObject({
    ...configured,
    trainer: text,
    data: z.union([text, z.array(text).min(1)]).optional(),
    split: z.enum(TRAINED_SPLITS).optional(),
    replay: z.boolean().optional(),
    name: text,
    environment: text.optional(),
    model: text.optional(),
    steps: count,
    keep: z.array(z.int()).optional(),
  }),
  evaluate: z.strictObject({ ...playing, policies: texts.min(1), metrics: texts.optional(), judge: text.optional() }),
}

export type StageKind = keyof StageRequests
const KINDS = Object.keys(REQUESTS) as StageKind[]

const stages = z
  .array(
    z
      .strictObject({ name: text, when: method.optional(), ...z.object(REQUESTS).partial().shape })
      .refine((stage) => KINDS.filter((kind) => stage[kind]).length === 1, `expected one of ${KINDS.join(', ')}`),
  )
  .min(1)
  .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, 'two stages have the same name')

export const recipesSchema = z.record(
  z.string(),
  z.strictObject({
    description: z.string().optional(),
    options: z.instanceof(z.ZodType, { error: 'expected a zod 4 schema' }).optional(),
    stages: z.custom((value) => typeof value === 'function' || Array.isArray(value), 'expected a list or a function'),
  }),
)

export function checkStages(recipe: string, given: RecipeStage[]): RecipeStage[] {
  const { error } = stages.safeParse(given)
  if (error) throw new UserError(`In the recipe ${recipe}, ${firstIssue(error, ['stages'])}.`)
  return given
}

export function kindOf(stage: RecipeStage): StageKind {
  return KINDS.find((kind) => stage[kind]) as StageKind
}
