/** POST /v1/responses */
import { z } from 'zod'
import type { Message } from '../../contracts/index.ts'
import type { Answer, Event, Exchange } from './call.ts'
import { Choice, callOf, checked, FunctionSpec, messagesIn, Refusal, Shared, TokenCount } from './call.ts'

export type Item = { type?: string; id?: string | null } & Record<string, unknown>

/** Earlier responses and their items by id, since a client may send that in their place. */
type Remembered = { get(id: string): Item[] | undefined; set(id: string, items: Item[]): unknown }

const Items = z.array(z.looseObject({ type: z.string().optional(), id: z.string().nullish() }))

const Body = Shared.extend({
  input: z.union([z.string().transform((content) => [{ role: 'user', content }]), Items]),
  instructions: z.string().nullish(),
  previous_response_id: z.string().nullish(),
  store: z.boolean().nullish(),
  tools: z.array(FunctionSpec.extend({ type: z.literal('function', 'only functions can be tools') })).nullish(),
  tool_choice: z.union([Choice, z.object({ name: z.string() })]).nullish(),
  text: z.object({ format: z.looseObject({ type: z.string() }).nullish() }).nullish(),
  max_output_tokens: TokenCount,
  conversation: z.null('send the items, or previous_response_id').optional(),
  background: z.literal(false, 'it is not supported').nullish(),
})

export function inputOf(given: unknown, remembered: Pick<Remembered, 'get'>) {
  const body = checked(Body, given)
  function recall(id?: string | null): Item[] {
    const items = remembered.get(id ?? '')
    if (items) return items
    throw new Refusal(404, 'not_found', `${id} is not kept any more. Send the whole conversation, with store: false.`)
  }
  const fresh = (body.input as Item[]).flatMap((item) => (item.type === 'item_reference' ? recall(item.id) : [item]))
  const items: Item[] = [...(body.previous_response_id ? recall(body.previous_response_id) : []), ...fresh]
  const system = body.instructions ? [{ role: 'system', content: body.instructions }] : []
  const { type = 'text', ...json_schema } = body.text?.format ?? {}
  const call = callOf({
    ...body,
    messages: messagesOf([...system, ...items]),
    functions: body.tools ?? [],
    choice: body.tool_choice,
    format: { type, ...(type === 'json_schema' && { json_schema }) },
    maxTokens: body.max_output_tokens,
  })
  return { body, items, call }
}

/** A reply's text and each of its calls are items of their own. */
export function messagesOf(items: Item[]): Message[] {
  const spoken = items.flatMap(({ type = 'message', ...item }) => {
    if (type === 'function_call') return { role: 'function_call', content: { ...item, id: item.call_id } }
    if (type === 'function_call_output') return { role: 'tool', content: item.output, tool_call_id: item.call_id }
    if (type === 'message' || type === 'reasoning') return type === 'message' ? item : []
    throw new Refusal(400, 'invalid_request', `The request has an item of type "${type}", which is not supported.`)
  })
  return messagesIn(spoken, 'input')
}

export function response(given: unknown, id: string, remembered: Remembered): Exchange {
  const { body, items, call } = inputOf(given, remembered)
  const head = {
    ...{ id: `resp_${id}`, object: 'response', created_at: Math.floor(Date.now() / 1000), model: body.model ?? '' },
    ...{ error: null, instructions: body.instructions ?? null, metadata: {}, parallel_tool_calls: true },
    ...{ tools: body.tools ?? [], tool_choice: body.tool_choice ?? 'auto' },
  }
  const partOf = (text: string) => ({ type: 'output_text', text, annotations: [], logprobs: [] })
  const message = { id: `msg_${id}`, type: 'message', role: 'assistant' }
  const inMessage = { item_id: message.id, output_index: 0, content_index: 0 }
  let [count, hasText] = [0, false]
  const event = (type: string, fields: object): Event => ({
    event: type,
    data: { type, sequence_number: count++, ...fields },
  })

  function whole(answer: Answer) {
    const { content, toolCalls = [] } = answer.message
    const status = answer.finish === 'stop' ? 'completed' : 'incomplete'
    const output: Item[] = [
      ...(content || hasText || toolCalls.length === 0 ? [{ ...message, status, content: [partOf(content)] }] : []),
      ...toolCalls.map(({ id: call_id, name, arguments: input }, at) => ({
        ...{ id: `fc_${id}_${at}`, type: 'function_call', status: 'completed', call_id, name, arguments: input },
      })),
    ]
    if (body.store !== false) {
      remembered.set(head.id, [...items, ...output])
      for (const item of output) remembered.set(String(item.id), [item])
    }
    const { input = 0, output: written = 0, cached = 0 } = answer.usage ?? {}
    const usage = {
      ...{ input_tokens: input, output_tokens: written, total_tokens: input + written },
      ...{ input_tokens_details: { cached_tokens: cached }, output_tokens_details: { reasoning_tokens: 0 } },
    }
    const incomplete_details = status === 'completed' ? null : { reason: 'max_output_tokens' }
    return { ...head, model: answer.model, status, incomplete_details, output, usage }
  }

  function opening(): Event[] {
    const response = { ...head, status: 'in_progress', output: [] }
    return count > 0 ? [] : [event('response.created', { response }), event('response.in_progress', { response })]
  }

  function openText(): Event[] {
    if (hasText) return []
    hasText = true
    return [
      event('response.output_item.added', {
        output_index: 0,
        item: { ...message, status: 'in_progress', content: [] },
      }),
      event('response.content_part.added', { ...inMessage, part: partOf('') }),
    ]
  }

  function closing(item: Item, output_index: number, text: string): Event[] {
    const inCall = { item_id: item.id, output_index }
    const events =
      item.type === 'message'
        ? [
            ...openText(),
            event('response.output_text.done', { ...inMessage, text, logprobs: [] }),
            event('response.content_part.done', { ...inMessage, part: partOf(text) }),
          ]
        : [
            event('response.output_item.added', {
              output_index,
              item: { ...item, status: 'in_progress', arguments: '' },
            }),
            event('response.function_call_arguments.delta', { ...inCall, delta: item.arguments }),
            event('response.function_call_arguments.done', { ...inCall, name: item.name, arguments: item.arguments }),
          ]
    return [...events, event('response.output_item.done', { output_index, item })]
  }

  return {
    call,
    isStreamed: Boolean(body.stream),
    whole,
    more: (kind, delta) =>
      kind === 'content'
        ? [...opening(), ...openText(), event('response.output_text.delta', { ...inMessage, delta, logprobs: [] })]
        : opening(),
    last(answer) {
      const response = whole(answer)
      return [
        ...opening(),
        ...response.output.flatMap((item, at) => closing(item, at, answer.message.content)),
        event(`response.${response.status}`, { response }),
      ]
    },
    failed: (error) => event('error', { ...error, param: null, error: { ...error, type: 'server_error' } }),
  }
}
