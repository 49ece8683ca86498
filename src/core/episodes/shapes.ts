/** Checks what environments, policies and rewards hand to Reins, since nothing type-checks a user's plugin. */
import { inspect } from 'node:util'
import { z } from 'zod'
import { Failure, messageOf, UserError } from '../base/errors.ts'
import { firstIssue } from '../base/problems.ts'
import type {
  Block,
  ChatSetup,
  Environment,
  Reply,
  Score,
  Split,
  Stage,
  Task,
  TaskContext,
} from '../contracts/index.ts'

/** The environment broke its contract. Training stops at this, while it passes over an episode that merely failed. */
export class BrokenEnvironment extends UserError {}

/** A value on one short line. */
export function shown(value: unknown): string {
  return inspect(value, { depth: 1, maxArrayLength: 8, maxStringLength: 60, compact: true, breakLength: Infinity })
}

const messages = z.array(z.object({ role: z.enum(['system', 'user', 'assistant', 'tool']), content: z.string() }))

const task = z.object({
  id: z.string(),
  prompt: z.string(),
  history: messages.optional(),
  reference: z.string().optional(),
  split: z.enum(['train', 'validation', 'test']).optional(),
})

/** It is strict, since a misspelt `system` or `tools` would be left out in silence. */
const chatSetup = z.strictObject({
  system: z.string().nullish(),
  history: messages.optional(),
  tools: z.array(z.unknown()).optional(),
  maxToolRounds: z.number().min(0).or(z.literal(Infinity)).optional(),
  constrain: z.strictObject({ toolFirst: z.boolean().optional(), answers: z.array(z.string()).optional() }).nullish(),
})

const completion = z.strictObject({
  messages: messages.min(1),
  tools: z.array(z.object({ name: z.string(), parameters: z.looseObject({}) })).optional(),
  stop: z.array(z.string().min(1)).optional(),
})

const reply = z.object({
  message: z.object({
    content: z.string(),
    toolCalls: z.array(z.object({ id: z.string(), name: z.string(), arguments: z.string() })).optional(),
  }),
  finish: z.enum(['stop', 'length', 'cancelled']),
})

/** A large table may be shown at every step, so only its first row is looked at. */
const rowsOf = (row: z.ZodType, example: string) =>
  z.custom(
    (rows) => Array.isArray(rows) && (rows.length === 0 || row.safeParse(rows[0]).success),
    `expected ${example}`,
  )
const list = z.array(z.unknown())
const blocks = z.array(
  z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('text'), text: z.string() }),
    z.object({
      kind: z.literal('item'),
      key: z.string(),
      role: z.string(),
      about: z.string(),
      title: z.string(),
      text: z.string(),
    }),
    z.object({
      kind: z.literal('grid'),
      role: z.string(),
      columns: list,
      rows: rowsOf(z.object({ label: z.string(), cells: list }), 'a list of { label, cells }'),
    }),
    z.object({ kind: z.literal('code'), language: z.string(), text: z.string() }),
    z.object({ kind: z.literal('table'), columns: list, rows: rowsOf(list, 'a list of lists') }),
    z.object({ kind: z.literal('board'), items: z.array(z.object({ label: z.string(), text: z.string() })) }),
    z.object({
      kind: z.literal('patch'),
      folder: z.string(),
      files: z.array(z.object({ path: z.string(), diff: z.string() })),
    }),
    z.object({
      kind: z.literal('heatmap'),
      columns: list,
      rows: rowsOf(z.object({ label: z.string(), values: list }), 'a list of { label, values }'),
    }),
  ]),
)

/** The value itself comes back, and not the schema's copy of it. */
export function checked<Value>(schema: z.ZodType, value: Value, subject: string, advice: string): Value {
  const { error } = schema.safeParse(value)
  if (error) throw new BrokenEnvironment(`${subject} has the wrong shape (${firstIssue(error)}). ${advice}`)
  return value
}

/** What `tasks` gives, whose items are still to go through `checkedTask`. */
export async function tasksOf(
  environment: Environment,
  split: Split,
  context: TaskContext,
): Promise<Iterable<Task> | AsyncIterable<Task>> {
  const tasks = await environment.tasks(split, context)
  if (typeof tasks === 'object' && tasks && (Symbol.iterator in tasks || Symbol.asyncIterator in tasks)) return tasks
  throw new BrokenEnvironment(
    `The tasks of ${environment.name} are ${shown(tasks)}. Have tasks() return a list of { id, prompt }, or yield each.`,
  )
}

export function checkedTask({ name }: Environment, given: Task): Task {
  const advice = 'Write it as { id, prompt, reference?, data? }, the first three text.'
  return checked(task, given, `A task of ${name}`, advice)
}

export function checkedCompletion(role: string, given: Parameters<Stage['complete']>[1]): typeof given {
  const advice = `Write: await stage.complete('${role}', { messages, tools?, stop? }).`
  return checked(completion, given, `The request to "${role}"`, advice)
}

export function checkedSetup(role: string, given: ChatSetup): ChatSetup {
  const advice = `Write: const say = stage.chat('${role}', { system?, history?, tools?, constrain? }), then await say(text).`
  return checked(chatSetup, given, `The setup of the chat with "${role}"`, advice)
}

export function checkedReply(policy: string, given: Reply): Reply {
  const advice = "Return { message: { role: 'assistant', content }, finish: 'stop' }."
  return checked(reply, given, `The reply of ${policy}`, advice)
}

export function checkedBaseline<Made>(name: string, given: Made): Made {
  const { reply, act } = Object(given)
  if (typeof reply === 'function' || typeof act === 'function') return given
  throw new BrokenEnvironment(
    `The baseline ${name} gave ${shown(given)}. Write it as (task) => ({ reply: async (request) => … }), or with act for a numeric role.`,
  )
}

/** For what goes into the journal, which is stored as JSON. */
export function checkedJson<Value>(subject: string, given: Value): Value {
  try {
    JSON.stringify(given)
    return given
  } catch {
    throw new BrokenEnvironment(
      `${subject} cannot be stored as JSON. Turn any BigInt in it into a number or text, and leave out any object that contains itself.`,
    )
  }
}

/** Code that takes its arguments in the wrong order fails with a TypeError that does not say so. */
export function withUsage(error: unknown, subject: string, usage: string): unknown {
  if (!(error instanceof TypeError && /Cannot (read|destructure) propert|is not a function/.test(error.message)))
    return error
  return new Failure(`${subject} failed: ${messageOf(error)}. Check it, and that it is written as ${usage}.`, {
    cause: error,
  })
}

export function checkedBlocks(method: string, given: Block[]): Block[] {
  const advice = "Give a list of blocks, such as [{ kind: 'text', text }]."
  return checked(blocks, given, `What stage.${method} was given`, advice)
}

/** A reward that miscounts stops the work. Reading that as a score would teach the wrong thing. */
export function checkedScores(reward: string, scores: Score[], episodes: number): Score[] {
  const fault = (gave: string, advice: string) => new Failure(`The reward ${reward} gave ${gave}. ${advice}`)
  if (!Array.isArray(scores))
    throw fault(shown(scores), 'Return a list with a score for each episode, as group.map(…) does.')
  if (scores.length !== episodes)
    throw fault(`${scores.length} scores for ${episodes} episodes`, 'It must give one each.')
  for (const score of scores) {
    if (score instanceof Promise) throw fault('a list of promises', 'Return Promise.all of it.')
    if (Array.isArray(score) && !score.every((credit) => Number.isFinite(credit?.value)))
      throw fault(`the credits ${shown(score)}`, 'Write each as { value, role?, turn? }, with a number as its value.')
    if (!Array.isArray(score) && score !== null && !Number.isFinite(score))
      throw fault(shown(score), 'It must give a number, or null for no verdict.')
  }
  return scores
}
