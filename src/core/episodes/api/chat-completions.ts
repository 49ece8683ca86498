/** POST /v1/chat/completions */
import { z } from 'zod'
import type { Answer, Event, Exchange } from './call.ts'
import { Choice, callOf, checked, FunctionSpec, messagesIn, Shared, TokenCount } from './call.ts'

const isFunction = z.literal('function', 'only functions can be tools')
const Stop = z.string().min(1).max(200)

const Body = Shared.extend({
  messages: z.array(z.unknown()),
  tools: z.array(z.object({ type: isFunction, function: FunctionSpec })).nullish(),
  tool_choice: z.union([Choice, z.object({ function: z.object({ name: z.string() }) })]).nullish(),
  response_format: z.looseObject({ type: z.string(), json_schema: z.looseObject({}).optional() }).nullish(),
  max_tokens: TokenCount,
  max_completion_tokens: TokenCount,
  stop: z.union([Stop, z.array(Stop).max(16)]).nullish(),
  seed: z.int().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  n: z.literal(1, 'ask for one reply at a time').nullish(),
  logprobs: z.literal(false, 'they are not given').nullish(),
})

export function chatCompletion(given: unknown, id: string): Exchange {
  const body = checked(Body, given)
  const { tool_choice: choice } = body
  const stop = [body.stop ?? []].flat()
  const call = callOf({
    ...body,
    messages: messagesIn(body.messages, 'messages'),
    functions: body.tools?.map((tool) => tool.function),
    choice: choice && typeof choice === 'object' ? choice.function : choice,
    format: body.response_format,
    maxTokens: body.max_completion_tokens ?? body.max_tokens,
  })
  const head = { id: `chatcmpl-${id}`, created: Math.floor(Date.now() / 1000), model: body.model ?? '' }
  let hasBegun = false

  function chunk(delta: object, finish_reason: string | null = null): Event {
    const choices = [{ index: 0, delta: hasBegun ? delta : { role: 'assistant', ...delta }, finish_reason }]
    hasBegun = true
    return { data: { ...head, object: 'chat.completion.chunk', choices } }
  }

  return {
    call: { ...call, ...(stop.length > 0 && { stop }), seed: body.seed ?? undefined },
    isStreamed: Boolean(body.stream),

    whole(answer) {
      const { content, reasoning } = answer.message
      const calls = callsOf(answer)
      const said = {
        content: content || (calls ? null : ''),
        refusal: null,
        reasoning_content: reasoning,
        tool_calls: calls,
      }
      const choices = [
        { index: 0, message: { role: 'assistant', ...said }, logprobs: null, finish_reason: finishOf(answer) },
      ]
      return { ...head, model: answer.model, object: 'chat.completion', choices, usage: usageOf(answer) }
    },

    more: (kind, text) => [chunk({ [kind === 'content' ? kind : 'reasoning_content']: text })],

    last: (answer) => [
      ...(callsOf(answer) ?? []).map((each, index) => chunk({ tool_calls: [{ index, ...each }] })),
      chunk({}, finishOf(answer)),
      ...(body.stream_options?.include_usage
        ? [{ data: { ...head, object: 'chat.completion.chunk', choices: [], usage: usageOf(answer) } }]
        : []),
      { data: '[DONE]' },
    ],

    failed: (error) => ({ data: { error: { ...error, type: 'server_error' } } }),
  }
}

function callsOf({ message }: Answer): object[] | undefined {
  return message.toolCalls?.map(({ id, name, arguments: input, extra }) => ({
    id,
    type: 'function',
    function: { name, arguments: input },
    extra_content: extra,
  }))
}

function finishOf({ finish, message }: Answer): string {
  return finish !== 'stop' ? 'length' : message.toolCalls ? 'tool_calls' : 'stop'
}

function usageOf({ usage: { input, output } = { input: 0, output: 0 } }: Answer): object {
  return { prompt_tokens: input, completion_tokens: output, total_tokens: input + output }
}
