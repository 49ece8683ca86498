import { UserError } from '../base/errors.ts'
import type { ChatRequest, Policy, Reply } from '../contracts/index.ts'
import type { LanguageModel } from './language-model.ts'
import { prefixTokens } from './sampling/constraints.ts'
import { Sampler } from './sampling/sampler.ts'

type Sampling = Pick<LanguageModel, 'tokenizer' | 'architecture' | 'revision' | 'batches'>

/** A local model as a chat policy. */
export function localPolicy(name: string, model: Sampling, revision = model.revision): Policy {
  const { tokenizer, architecture } = model
  const { stops, stopText } = tokenizer
  const samplers = { foreground: new Sampler(model.batches()), background: new Sampler(model.batches(true), true) }

  async function reply(request: ChatRequest): Promise<Reply> {
    const { messages, tools, stop = [], decoding, seed, signal, onText, background } = request
    const prompt = tokenizer.prompt(messages, tools)
    const room = architecture.maxTokens - prompt.length
    if (room < 1) {
      throw new UserError(
        `The conversation has ${prompt.length} tokens and ${name} reads at most ${architecture.maxTokens}. Start a new one, or shorten it.`,
      )
    }
    const { tokens, logProbs, allowed, finish } = await samplers[background ? 'background' : 'foreground'].sample({
      prompt,
      allowedPrefixes: prefixTokens(tokenizer, request),
      // A reply is streamed only to someone who reads it.
      pauseAfter: (tokens) =>
        tools && tokenizer.message({ prompt, tokens }, tools).toolCalls ? 'tool' : onText && 'reply',
      seed,
      signal,
      decoding: { ...decoding, maxTokens: Math.min(decoding.maxTokens, room) },
      reasoning: {
        expected: Math.min(tokenizer.expectedReasoning, room),
        limitOf: (tokens) => Math.min(tokenizer.limitOf({ prompt, tokens }, decoding.maxTokens), room),
      },
      onToken(tokens) {
        if (onText || stop.length > 0) {
          const { role, ...partial } = tokenizer.message({ prompt, tokens }, undefined, false)
          const content = upTo(stop, partial.content)
          onText?.({ ...partial, content })
          if (content !== partial.content) return true
        }
        if (stops.includes(tokens[tokens.length - 1])) return true
        return stopText !== undefined && tokenizer.decode(tokens.slice(-stopText.length)).includes(stopText)
      },
    })
    const temperature = decoding.temperature || 1
    const message = tokenizer.message({ prompt, tokens }, tools)
    return {
      message: { ...message, content: upTo(stop, message.content) },
      finish,
      usage: { input: prompt.length, output: tokens.length },
      sampled: { prompt, tokens, logProbs, temperature, ...(allowed.length > 0 && { allowed }) },
    }
  }

  return { name, revision, reply }
}

function upTo(stops: string[], text: string): string {
  return text.slice(0, Math.min(...stops.map((stop) => text.indexOf(stop)).filter((at) => at >= 0)))
}
