import type { OpenAI } from 'openai'
import type { ChatRequest, Message } from '../../contracts/index.ts'
import { UserError } from '../../errors.ts'
import type { Endpoint } from './config.ts'
import type { Refusal } from './errors.ts'

export type RequestBody = OpenAI.ChatCompletionCreateParamsStreaming

/** What a request can do without. `max_tokens` gives way to `max_completion_tokens`. */
const DISPENSABLE = ['max_tokens', 'stream_options', 'seed', 'temperature', 'top_p']
const NOT_TAKEN = /unsupported|not support|unknown|unrecogni[sz]ed|unexpected|not (permitted|allowed)|deprecated/i
const CHARACTERS_PER_TOKEN = 4

export function requestBody(endpoint: Endpoint, request: ChatRequest, rejected: Set<string>): RequestBody {
  const { messages, tools, decoding, seed } = request
  const body = {
    model: endpoint.model,
    messages: messages.map((message) => wireMessage(message, endpoint)),
    tools: tools?.length ? tools.map((tool) => ({ type: 'function', function: tool })) : undefined,
    [rejected.has('max_tokens') ? 'max_completion_tokens' : 'max_tokens']: decoding.maxTokens,
    temperature: decoding.temperature,
    top_p: decoding.topP < 1 ? decoding.topP : undefined,
    // Some servers take only a signed 32-bit seed.
    seed: seed & 0x7fffffff,
    stream_options: { include_usage: true },
    ...endpoint.body,
    stream: true,
  }
  const sent = Object.entries(body).filter(([name, value]) => value !== undefined && !rejected.has(name))
  return Object.fromEntries(sent) as unknown as RequestBody
}

function wireMessage({ role, content, reasoning, toolCalls, toolCallId }: Message, { provider }: Endpoint): object {
  if (role === 'tool') return { role, content, tool_call_id: toolCallId }
  if (!toolCalls?.length) return { role, content }
  return {
    role,
    content: content || null,
    // DeepSeek refuses a tool call that comes back without the reasoning that led to it.
    reasoning_content: provider === 'deepseek' ? reasoning : undefined,
    tool_calls: toolCalls.map(({ id, name, arguments: input, extra }) => ({
      id,
      type: 'function',
      function: { name, arguments: input },
      extra_content: extra,
    })),
  }
}

/** The parameter of `body` that a server says it does not take, if the request can do without it. */
export function rejectedParameter({ status, message }: Refusal, body: RequestBody): string | undefined {
  if ((status !== 400 && status !== 422) || !NOT_TAKEN.test(message)) return undefined
  const place = (name: string) => message.search(new RegExp(`\\b${name}\\b`))
  // Some servers go on to quote the whole request, so the first to be named is the one that is meant.
  return DISPENSABLE.filter((name) => name in body && place(name) >= 0).sort((a, b) => place(a) - place(b))[0]
}

export function refuseLongPrompt({ name, provider, contextTokens }: Endpoint, { messages }: ChatRequest): void {
  const tokens = Math.round(messages.reduce((sum, { content }) => sum + content.length, 0) / CHARACTERS_PER_TOKEN)
  if (contextTokens === undefined || tokens <= contextTokens) return
  const server = provider === 'ollama' ? 'OLLAMA_CONTEXT_LENGTH' : "the server's context"
  throw new UserError(
    `The conversation is about ${tokens} tokens and ${name} reads ${contextTokens}. Shorten it, or raise ${server} and then its contextTokens in the config.`,
  )
}
