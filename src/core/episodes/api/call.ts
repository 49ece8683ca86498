/** A request for a reply, whichever of OpenAI's two APIs it came by. */
import { z } from 'zod'
import { BadRow, UserError } from '../../base/errors.ts'
import { firstIssue } from '../../base/problems.ts'
import type { ChatRequest, Decoding, Json, Message, Reply, ToolSpec } from '../../contracts/index.ts'
import { readMessages } from '../../data/formats/messages.ts'

export interface Call extends Pick<ChatRequest, 'messages' | 'tools' | 'allowedPrefixes' | 'stop' | 'passOn'> {
  model?: string
  /** Only what the client gave. */
  decoding: Partial<Decoding>
  seed?: number
}

export type Answer = Reply & { model: string }

/** A server-sent event. */
export type Event = { event?: string; data: object | string }

/** One request, read by one of the two APIs. */
export interface Exchange {
  call: Call
  isStreamed: boolean
  whole(answer: Answer): object
  /** The events for more of the reply's text. */
  more(kind: 'content' | 'reasoning', text: string): Event[]
  /** Those that end the stream, once all the text has been given. */
  last(answer: Answer): Event[]
  failed(error: { message: string; code: string }): Event
}

/** What a client is told of with a status of its own. */
export class Refusal extends UserError {
  constructor(
    readonly status: 400 | 401 | 404 | 413 | 429,
    readonly code: string,
    message: string,
  ) {
    super(message)
  }
}

export const FunctionSpec = z.object({
  name: z.string().min(1),
  description: z.string().nullish(),
  parameters: z.record(z.string(), z.unknown()).nullish(),
})

/** The fields that the two APIs name alike. */
export const Shared = z.object({
  model: z.string().optional(),
  stream: z.boolean().nullish(),
  temperature: z.number().min(0).max(2).nullish(),
  top_p: z.number().min(0).max(1).nullish(),
  parallel_tool_calls: z.boolean().nullish(),
})

export const TokenCount = z.int().positive().nullish()
export const Choice = z.enum(['auto', 'none', 'required'])

export function checked<Value>(schema: z.ZodType<Value>, body: unknown): Value {
  const { data, error } = schema.safeParse(body)
  if (error) throw new UserError(`The request has a wrong ${firstIssue(error)}.`)
  return data
}

export function messagesIn(values: unknown[], field: string): Message[] {
  try {
    return readMessages(values, field)
  } catch (error) {
    throw error instanceof BadRow ? new UserError(`In the request, ${error.message}.`) : error
  }
}

interface Asked extends z.infer<typeof Shared> {
  messages: Message[]
  functions?: z.infer<typeof FunctionSpec>[]
  choice?: z.infer<typeof Choice> | { name: string } | null
  /** As chat completions has it. */
  format?: { type: string; json_schema?: { schema?: unknown } } | null
  maxTokens?: number | null
}

export function callOf({ model, messages, functions = [], choice, format, ...given }: Asked): Call {
  if (messages.length === 0) throw new UserError('The request has no messages.')
  const tools = (choice === 'none' ? [] : functions).map(specOf)
  const named = typeof choice === 'object' ? choice?.name : undefined
  if (named && !tools.some(({ name }) => name === named))
    throw new UserError(`tool_choice names "${named}", which is not among the tools.`)
  const forced = named ? [named] : choice === 'required' ? tools.map(({ name }) => name) : []
  const wantsJson = format && format.type !== 'text'
  const passOn = {
    ...(forced.length > 0 && { tool_choice: named ? { type: 'function', function: { name: named } } : 'required' }),
    ...(tools.length > 0 && given.parallel_tool_calls === false && { parallel_tool_calls: false }),
    ...(wantsJson && { response_format: format }),
  }
  const decoding = {
    temperature: given.temperature,
    topP: given.top_p === 0 ? 1e-9 : given.top_p,
    maxTokens: given.maxTokens,
  }
  return {
    model,
    messages: wantsJson ? askingForJson(messages, format.json_schema?.schema) : messages,
    ...(tools.length > 0 && { tools }),
    ...(wantsJson && { allowedPrefixes: { tools: tools.map(({ name }) => name), texts: ['{'] } }),
    ...(forced.length > 0 && { allowedPrefixes: { tools: forced, texts: [] } }),
    ...(Object.keys(passOn).length > 0 && { passOn: passOn as Record<string, Json> }),
    decoding: Object.fromEntries(Object.entries(decoding).filter(([, value]) => typeof value === 'number')),
  }
}

function specOf({ name, description, parameters }: z.infer<typeof FunctionSpec>): ToolSpec {
  return {
    name,
    description: description ?? '',
    parameters: (parameters ?? { type: 'object', properties: {} }) as Json,
  }
}

/** A local model hears of a format only through its messages. */
function askingForJson(messages: Message[], schema: unknown): Message[] {
  const wish = `Answer with one JSON object${schema ? ` that fits this schema: ${JSON.stringify(schema)}` : '.'}`
  const [first, ...rest] = messages
  if (first.role !== 'system') return [{ role: 'system', content: wish }, ...messages]
  return [{ ...first, content: `${first.content}\n\n${wish}` }, ...rest]
}
