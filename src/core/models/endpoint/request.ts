import type { OpenAI } from 'openai'
import { UserError } from '../../base/errors.ts'
import { hashOf } from '../../base/hash.ts'
import type { ChatRequest, Message } from '../../contracts/index.ts'
import type { Endpoint } from './config.ts'
import type { Demand } from './errors.ts'
import { promptTokens } from './usage.ts'

export type RequestBody = OpenAI.ChatCompletionCreateParamsStreaming

/** What Gemini takes in place of a signature. */
const UNSIGNED = { google: { thought_signature: 'skip_thought_signature_validator' } }

/** Reasoning is signed by one model, and is no other server's business. */
export function originOf({ baseURL, model }: Endpoint): string {
  return hashOf([new URL(baseURL).origin, model]).slice(0, 16)
}

export function requestBody(
  endpoint: Endpoint,
  { messages, tools, stop, passOn }: ChatRequest,
  parameters: object,
  demands: Set<Demand>,
): RequestBody {
  const hasTools = Boolean(tools?.length)
  const origin = originOf(endpoint)
  const isDeepSeek = endpoint.provider === 'deepseek' || new URL(endpoint.baseURL).host === 'api.deepseek.com'
  // With tools, DeepSeek wants the field in every reply, even in one that called none or that another model wrote.
  const wantsReasoning = hasTools && (isDeepSeek || demands.has('reasoningBack'))

  function wireMessage({ role, content, reasoning, toolCalls = [], toolCallId, origin: from }: Message): object {
    if (role !== 'assistant') return { role, content, tool_call_id: role === 'tool' ? toolCallId : undefined }
    const isOwn = from?.endpoint === origin
    // A call that was stored with no origin has its signature from Gemini.
    const ownsCalls = from ? isOwn : /gemini/i.test(`${endpoint.provider} ${endpoint.model}`)
    const calls = toolCalls.map(({ id, name, arguments: input, extra }, position) => ({
      id,
      type: 'function',
      function: { name, arguments: input },
      extra_content: (ownsCalls && extra) || (position === 0 && demands.has('signedCalls') ? UNSIGNED : undefined),
    }))
    return {
      role,
      content,
      ...(calls.length > 0 && { content: content || null, tool_calls: calls }),
      ...(wantsReasoning && { reasoning_content: (isOwn && reasoning) || '' }),
      ...(isOwn && { reasoning_details: from.reasoningDetails }),
    }
  }

  return {
    model: endpoint.model,
    messages: messages.map(wireMessage),
    tools: hasTools ? tools?.map((tool) => ({ type: 'function', function: tool })) : undefined,
    stop,
    ...passOn,
    ...parameters,
    stream: true,
  } as RequestBody
}

export function refuseLongPrompt({ name, provider, contextTokens }: Endpoint, request: ChatRequest): void {
  if (contextTokens === undefined) return
  const tokens = promptTokens(request)
  if (tokens <= contextTokens) return
  const server = provider === 'ollama' ? 'OLLAMA_CONTEXT_LENGTH' : "the server's context"
  throw new UserError(
    `The conversation is about ${tokens} tokens and ${name} reads ${contextTokens}. Shorten it, or raise ${server} and then its contextTokens in the config.`,
  )
}
