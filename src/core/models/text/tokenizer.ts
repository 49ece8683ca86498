import type { Tokenizer as HubTokenizer } from '@huggingface/tokenizers'
import type { Message, ToolSpec } from '../../contracts/index.ts'
import { chatTemplate } from './chat-template.ts'
import { encodeInTime, hubTokenizer } from './hub-tokenizer.ts'
import { bytesOf } from './token-bytes.ts'
import { forTemplate } from './tool-calls.ts'

/** Tokens of which those from `start` on are a reply: the ones to score or to train on. */
export interface Sequence {
  tokens: number[]
  start: number
}

/** For models that have no chat template of their own: a transcript, as in HH-RLHF. */
const TRANSCRIPT = `{%- for message in messages -%}
  {{- '' if loop.first else '\\n\\n' -}}
  {{- {'system': '', 'assistant': 'Assistant: '}.get(message.role, 'Human: ') + message.content -}}
{%- endfor -%}
{{- '\\n\\nAssistant:' if add_generation_prompt else '' -}}`

/** A checkpoint's tokenizer with its chat template. */
export class Tokenizer {
  /** The tokens that end a reply. */
  readonly stops: number[]
  /** Text that ends a reply, for a model that was never taught to stop. */
  readonly stopText?: string
  private readonly tokenizer: HubTokenizer
  private readonly template: ReturnType<typeof chatTemplate>
  private readonly hasTemplate: boolean
  private readonly knowsTools: boolean
  private readonly specials: Record<string, string>

  constructor(definition: object, config: Record<string, unknown>, stops: number[]) {
    this.tokenizer = hubTokenizer(definition, config)
    const source = templateOf(config.chat_template)
    this.template = chatTemplate(source ?? TRANSCRIPT)
    this.hasTemplate = source !== undefined
    this.knowsTools = source?.includes('tools') ?? false
    this.stopText = this.hasTemplate ? undefined : '\nHuman:'
    this.specials = { bos_token: textOf(config.bos_token), eos_token: textOf(config.eos_token) }
    const eos = this.tokenizer.token_to_id(this.specials.eos_token)
    this.stops = [...new Set(eos === undefined || !this.specials.eos_token ? stops : [eos, ...stops])]
  }

  /** Plain text, with the tokens that the model expects around it. */
  encode(text: string): number[] {
    return encodeInTime(this.tokenizer, text)
  }

  decode(tokens: number[]): string {
    const kept = tokens.filter(
      (token) => !this.stops.includes(token) && this.tokenizer.id_to_token(token) !== undefined,
    )
    return kept.length === 0
      ? ''
      : this.tokenizer.decode(kept, { skip_special_tokens: true, clean_up_tokenization_spaces: false })
  }

  /** One token's own text, even if it is a special one or only part of a character. */
  piece(token: number): string {
    const entry = this.tokenizer.id_to_token(token) ?? ''
    // Decoding drops the space that SentencePiece puts at the start of a text.
    if (entry.includes('▁')) return entry.startsWith('<') ? entry : entry.replaceAll('▁', ' ')
    const text = this.tokenizer.decode([token], { skip_special_tokens: false, clean_up_tokenization_spaces: false })
    return text.includes('\uFFFD') ? bytesOf(entry) : text
  }

  /** A conversation, up to where the assistant speaks. */
  prompt(messages: Message[], tools?: ToolSpec[]): number[] {
    return this.encodeRendered(this.render(messages, true, tools))
  }

  /**
   * One sequence for each assistant message in `completion`. Each is rendered with its own context,
   * because some templates rewrite earlier turns; packing merges whatever they have in common.
   */
  replies(prompt: Message[], completion: Message[]): Sequence[] {
    if (prompt.length === 0) return [this.continuation('', completion.map(({ content }) => content).join('\n'))]
    return completion.flatMap((message, index) => {
      if (message.role !== 'assistant') return []
      const context = [...prompt, ...completion.slice(0, index)]
      const opening = this.render(context, true)
      const whole = this.render([...context, message], false)
      const text = whole.startsWith(opening) ? whole : opening + message.content
      const { tokens, start } = this.mark(this.encodeRendered(opening), this.encodeRendered(text))
      return [{ tokens: message.unfinished ? tokens.slice(0, -1) : tokens, start }]
    })
  }

  /** `reply` straight after `prompt`, with no template. */
  continuation(prompt: string, reply: string): Sequence {
    return this.mark(this.encode(prompt), this.encode(prompt + reply))
  }

  /**
   * A reply is tokenised with its prompt, since a token can span the two, and starts where they differ.
   * It ends on a stop token: what a template puts after that is never sampled, so it is not trained on.
   */
  private mark(prompt: number[], whole: number[]): Sequence {
    let shared = 0
    while (shared < prompt.length && prompt[shared] === whole[shared]) shared++
    const stop = whole.findLastIndex(
      (token, index) => index >= Math.max(shared, whole.length - 3) && this.stops.includes(token),
    )
    const tokens = stop >= 0 ? whole.slice(0, stop + 1) : [...whole, ...this.stops.slice(0, 1)]
    // Nothing predicts the very first token.
    return { tokens, start: Math.max(shared, 1) }
  }

  /** A model's own template writes its BOS token, which the tokenizer would add a second time. */
  private encodeRendered(text: string): number[] {
    return encodeInTime(this.tokenizer, text, !this.hasTemplate)
  }

  private render(messages: Message[], open: boolean, tools = messages[0]?.tools): string {
    return this.template({
      ...this.specials,
      ...forTemplate(messages, tools, this.knowsTools),
      add_generation_prompt: open,
    })
  }
}

/** A config holds one template, or a list of named ones. */
function templateOf(given: unknown): string | undefined {
  if (Array.isArray(given)) return templateOf((given.find((each) => each?.name === 'default') ?? given[0])?.template)
  return typeof given === 'string' ? given : undefined
}

/** A config gives a special token as text, or as an object with that text. */
function textOf(token: unknown): string {
  return typeof token === 'object' && token !== null && 'content' in token ? String(token.content) : String(token ?? '')
}
