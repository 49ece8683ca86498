/** An environment's tools: how a model is told of them, and how its calls are checked and run. */
import { z } from 'zod'
import { messageOf } from '../base/errors.ts'
import { isTooDeep } from '../base/json.ts'
import { LIMITS } from '../base/limits.ts'
import type { Json, Tool, ToolCall, ToolSpec } from '../contracts/index.ts'
import { BrokenEnvironment, checked, checkedJson } from './shapes.ts'

export interface OpenTool {
  tool: Tool
  spec: ToolSpec
  schema: z.ZodType
}

/** One of the config's. */
export type OwnTool = Tool & { asks: boolean }

const toolShape = z.object({
  name: z.string().min(1),
  description: z.string().optional(),
  parameters: z.custom(
    (value) => value instanceof z.ZodType || (Object(value).type === 'object' && !(value instanceof z.core.$ZodType)),
    "expected z.object({ … }) of zod 4, or a JSON Schema with type: 'object'",
  ),
  run: z.custom((value) => typeof value === 'function', 'expected a function'),
})

export function openTools(tools: Tool[]): OpenTool[] {
  return tools.map((tool, index) => {
    const subject = typeof tool?.name === 'string' ? `The tool "${tool.name}"` : `Tool ${index + 1}`
    checked(toolShape, tool, subject, 'Write it as { name, description, parameters, run }.')
    const { name, description } = tool
    if (tools.findIndex((other) => other.name === name) < index)
      throw new BrokenEnvironment(`Two tools are named "${name}". Rename one.`)
    try {
      const { json, schema } = inBothForms(tool.parameters)
      const { $schema, ...parameters } = json
      return { tool, schema, spec: { name, description, parameters: parameters as Json } }
    } catch (error) {
      throw new BrokenEnvironment(`${subject} has parameters that cannot be used (${messageOf(error)}). Simplify them.`)
    }
  })
}

function inBothForms(parameters: Tool['parameters']): { json: Record<string, unknown>; schema: z.ZodType } {
  if (parameters instanceof z.ZodType) return { json: z.toJSONSchema(parameters, { io: 'input' }), schema: parameters }
  const defaultTarget = 'definitions' in parameters ? 'draft-7' : 'draft-2020-12'
  // A registry of its own is collected with the schema. The global one would keep any that has an `id`.
  const schema = z.fromJSONSchema(parameters as z.core.JSONSchema.JSONSchema, { defaultTarget, registry: z.registry() })
  return { json: parameters, schema }
}

/**
 * The config's tools for one episode. One that is replayed keeps those that it began with, and opens them only to run
 * one. `confirm` gives nothing if the person agrees, and otherwise what they said.
 */
export async function ownTools(
  open: () => Promise<OwnTool[]>,
  recorded: ToolSpec[] | undefined,
  confirm: (name: string, input: unknown) => Promise<string | undefined>,
): Promise<Tool[]> {
  let opening: Promise<OwnTool[]> | undefined
  const all = () => (opening ??= open())
  const offered = recorded ?? (await all())
  return offered.map(({ name, description, parameters }) => ({
    ...{ name, description, parameters: parameters as Tool['parameters'] },
    async run(input) {
      const tool = (await all()).find((each) => each.name === name)
      if (!tool) return { error: 'This tool is not available any more.' }
      const objection = tool.asks ? await confirm(name, input) : undefined
      if (objection !== undefined) return { error: `The user did not allow this call, and said: ${objection}` }
      try {
        // A recorded schema is only the JSON of the tool's own, which may also convert.
        return await tool.run(recorded && tool.parameters instanceof z.ZodType ? tool.parameters.parse(input) : input)
      } catch (error) {
        return { error: messageOf(error) }
      }
    },
  }))
}

/** The model's mistakes go back to it as results. A fault in the tool itself fails the episode. */
export async function runTool(tools: OpenTool[], call: ToolCall): Promise<Json> {
  const found = tools.find(({ spec }) => spec.name === call.name)
  const names = tools.map(({ spec }) => spec.name)
  if (!found) return { error: `There is no tool "${call.name}". The tools are: ${names.join(', ')}.` }
  if (isTooDeep(call.arguments)) return { error: `Bad arguments: they are nested more than ${LIMITS.jsonDepth} deep.` }
  let input: unknown
  try {
    input = found.schema.parse(JSON.parse(call.arguments || '{}'))
  } catch (error) {
    return { error: `Bad arguments: ${error instanceof z.core.$ZodError ? z.prettifyError(error) : messageOf(error)}` }
  }
  return checkedJson(`The result of the tool "${call.name}"`, (await found.tool.run(input)) ?? null)
}
