import type { Tokenizer as HubTokenizer } from '@huggingface/tokenizers'
import { parseJson } from '../../base/json.ts'
import { sharedLength } from '../../base/shared-length.ts'
import type { Message, ModelOptions, Sampled, ToolSpec } from '../../contracts/index.ts'
import { ChatFormat } from './chat-format.ts'
import { templateIn } from './chat-template.ts'
import { addedTokens, asMarkup, type Escape, escaping, protect } from './control-tokens.ts'
import { Dialect } from './dialect.ts'
import { encodeInTime, hubTokenizer } from './hub-tokenizer.ts'
import { opensReasoning, REASONING_TAGS, reopened, splitReasoning } from './reasoning.ts'
import { CALL_TAGS, extractToolCalls } from './tool-calls.ts'

/** Tokens of which those from `start` on are a reply: the ones to score or to train on. */
export interface Sequence {
  tokens: number[]
  start: number
  /** As in `Sampled`. A forced token is only context, and the others are read among what was allowed. */
  allowed?: number[][]
}

/** For models that have no chat template of their own: a transcript, as in HH-RLHF. */
export const TRANSCRIPT = `{%- for message in messages -%}
  {{- '' if loop.first else '\\n\\n' -}}
  {{- {'system': '', 'assistant': 'Assistant: '}.get(message.role, 'Human: ') + message.content -}}
{%- endfor -%}
{{- '\\n\\nAssistant:' if add_generation_prompt else '' -}}`

/** What a model writes in its own replies, whether or not its tokenizer calls them special. */
export const REPLY_TAGS = [...REASONING_TAGS, ...CALL_TAGS]
/** DeepSeek's `<｜User｜>` and Qwen's `<tool_response>` start another's turn, and are not called special. */
const STARTS_TURN = /system|user|assistant|tool.?(response|result|output)/i
/** An opening tag and the white space after it take no more tokens than this. */
const TAG_TOKENS = 12
/** A small model can go round in circles, so its reasoning has a limit of its own. */
const REASONING_TOKENS = 8192
const VERBATIM = { skip_special_tokens: false, clean_up_tokenization_spaces: false }

/** A checkpoint's tokenizer with its chat template. */
export class Tokenizer {
  /** The tokens that end a reply. */
  readonly stops: number[]
  /** Text that ends a reply, for a model that was never taught to stop. */
  readonly stopText?: string
  private readonly tokenizer: HubTokenizer
  private readonly options: ModelOptions = {}
  private readonly dialect: Dialect
  private readonly format: ChatFormat
  private readonly hasTemplate: boolean
  private readonly specials: Record<string, string>
  /** The tokens that are no part of a reply's text. */
  private readonly unspoken: Set<number | undefined>
  /** Only the template writes control tokens, apart from those that the model writes in its replies. */
  private readonly asText: Escape
  private readonly asReply: Escape

  constructor(definition: object, config: Record<string, unknown>, stops: number[], name = 'the model') {
    this.tokenizer = hubTokenizer(definition, config)
    const { source, specials } = templateIn(config)
    this.hasTemplate = source !== undefined
    this.stopText = this.hasTemplate ? undefined : '\nHuman:'
    this.specials = specials
    const eos = this.tokenizer.token_to_id(this.specials.eos_token)
    this.stops = [...new Set(eos === undefined || !this.specials.eos_token ? stops : [eos, ...stops])]

    const added = addedTokens(this.tokenizer)
    const special = added.filter((token) => token.special).map(({ content }) => content)
    this.dialect = new Dialect(source ?? TRANSCRIPT, this.specials, special, name)
    this.format = new ChatFormat(this.dialect)
    // Other added tokens, such as runs of spaces, are ordinary text.
    const tags = added
      .map(({ content }) => content)
      .filter((text) => /^[<[].+[>\]]$/.test(text) && source?.includes(text))
    const ends = this.stops.flatMap((stop) => this.tokenizer.get_added_tokens_decoder().get(stop)?.content ?? [])
    const unspoken = [...special, ...ends].filter((text) => !REPLY_TAGS.includes(text))
    this.asText = protect(this.tokenizer, [...special, ...ends, ...tags])
    this.asReply = escaping([...unspoken, ...tags.filter((tag) => STARTS_TURN.test(tag))])
    this.unspoken = new Set([...this.stops, ...unspoken.map((text) => this.tokenizer.token_to_id(text))])
  }

  /** Raw text, in which control tokens work, with the tokens that the model expects around it. */
  encode(text: string): number[] {
    const tokens = encodeInTime(this.tokenizer, asMarkup(text))
    const { bos_token: bos } = this.specials
    const hasTwo =
      tokens[0] === tokens[1] && this.tokenizer.id_to_token(tokens[0]) === bos && !text.startsWith(bos + bos)
    return hasTwo ? tokens.slice(1) : tokens
  }

  /** The same tokenizer, for a model with these options. */
  with(options: ModelOptions = {}): Tokenizer {
    return Object.assign(Object.create(this), { options, format: new ChatFormat(this.dialect, options.thinking) })
  }

  /** Control tokens are left out, but for those that `markup` spells. */
  decode(tokens: number[], markup = ''): string {
    const kept = tokens.filter((token) => {
      const entry = this.tokenizer.id_to_token(token)
      if (entry === undefined) return false
      return !this.unspoken.has(token) || (markup.includes(entry) && !this.stops.includes(token))
    })
    return kept.length === 0 ? '' : this.tokenizer.decode(kept, VERBATIM)
  }

  /** One token's own text, even if it is a special one or only part of a character. */
  piece(token: number): string {
    const entry = this.tokenizer.id_to_token(token)
    // A model may have more rows than its tokenizer has tokens.
    if (entry === undefined) return ''
    // Decoding drops the space that SentencePiece puts at the start of a text.
    if (entry.includes('▁')) return entry.startsWith('<') ? entry : entry.replaceAll('▁', ' ')
    const text = this.tokenizer.decode([token], VERBATIM)
    return text.includes('\uFFFD') ? asByteCodes(entry) : text
  }

  /** A conversation, up to where the assistant speaks. */
  prompt(messages: Message[], tools = messages[0]?.tools): number[] {
    if (!tools?.length && this.format.isApplied(messages)) return this.encode(messages[0].content)
    return this.encodeRendered(this.format.prompt(messages.map(this.escaped), this.escapedJson(tools)))
  }

  /** What a sample says. Its calls are read if `tools` were on offer. */
  message({ prompt, tokens }: Written, tools?: ToolSpec[], finished = true): Message {
    const { reasoning: marks } = this.dialect
    const form = tools && this.dialect.callForm()
    const patterns = [marks.frame, form?.call, form?.argument, form?.frame].map((each) => each?.source)
    const text = this.decode(tokens, [marks.open, marks.close, ...patterns].join(' ').replaceAll('\\', ''))
    const reply = this.stopText ? text.split(this.stopText)[0].trim() : text
    const split = splitReasoning(this.opensReasoning(prompt) ? reopened(reply, marks) : reply, finished, marks)
    const { content, toolCalls } = form
      ? extractToolCalls(split.content, form, tools)
      : { ...split, toolCalls: undefined }
    const reasoning = split.reasoning.trim()
    return {
      role: 'assistant',
      // A character can span tokens, and its first half decodes as U+FFFD.
      content: (marks.frame ? content.replace(marks.frame, '').trim() : content).replace(/\uFFFD+$/, ''),
      ...(reasoning && { reasoning }),
      ...(toolCalls && { toolCalls }),
    }
  }

  /** How many tokens of reasoning a reply may have beside its answer. None, if the model is not known to reason. */
  get expectedReasoning(): number {
    return (this.options.thinking ?? this.dialect.reasons) ? this.mostReasoning : 0
  }

  /** How long a reply that starts so may grow: its reasoning does not count towards `maxTokens`. */
  limitOf({ prompt, tokens }: Written, maxTokens: number): number {
    const { open, close } = this.dialect.reasoning
    if (!this.opensReasoning(prompt) && !this.spelled(tokens.slice(0, TAG_TOKENS)).trimStart().startsWith(open))
      return maxTokens
    let tail = ''
    const last = tokens.findIndex((token) => {
      tail = tail.slice(-close.length) + this.piece(token)
      return tail.includes(close)
    })
    return maxTokens + Math.min(last < 0 ? tokens.length : last + 1, this.mostReasoning)
  }

  /** Whether training on these leaves reasoning out, because the template has no place for any. */
  dropsReasoning(completion: Message[]): boolean {
    return completion.some(({ reasoning }) => reasoning) && this.options.thinking === undefined && !this.dialect.reasons
  }

  /**
   * One sequence for each assistant message in `completion` that carries loss. Each is rendered with its own context,
   * because some templates rewrite earlier turns; packing merges whatever they have in common.
   * `asPrompted` holds a reply to the very prompt that sampling gives, where the template would write it another way.
   */
  replies(prompt: Message[], completion: Message[], asPrompted = false): Sequence[] {
    if (prompt.length === 0) return this.continuations(prompt, completion)
    const tools = this.escapedJson(prompt[0].tools)
    if (!tools?.length && this.format.isApplied(prompt)) return this.continuations(prompt, completion)
    return this.format
      .replies(prompt.map(this.escaped), completion.map(this.escaped), tools, asPrompted)
      .map(({ message, opening, text }) => {
        const { tokens, start } = this.mark(this.encodeRendered(opening), this.encodeRendered(text), message)
        return { tokens: message.unfinished ? tokens.slice(0, -1) : tokens, start }
      })
  }

  /** The same with no template, as one text, unless a reply in it carries no loss. */
  continuations(prompt: Message[], completion: Message[]): Sequence[] {
    if (!completion.some(({ weight }) => weight === 0)) return [this.continuation(joined(prompt), joined(completion))]
    return completion.flatMap(({ role, content, weight }, index) => {
      const before = joined(prompt) + joined([...completion.slice(0, index), { role, content: '' }])
      return role === 'assistant' && weight !== 0 ? this.continuation(before, content) : []
    })
  }

  /** `reply` straight after `prompt`. With no template to write any markup, the two carry their own. */
  continuation(prompt: string, reply: string): Sequence {
    return this.mark(this.encode(prompt), this.encode(prompt + reply))
  }

  private get mostReasoning(): number {
    return this.options.reasoningTokens ?? REASONING_TOKENS
  }

  private spelled(tokens: number[]): string {
    return tokens.map((token) => this.piece(token)).join('')
  }

  private opensReasoning(prompt: number[]): boolean {
    return opensReasoning(this.spelled(prompt.slice(-TAG_TOKENS)), this.dialect.reasoning)
  }

  /**
   * A reply is tokenised with its prompt, since a token can span the two, and starts where they differ.
   * It ends on a stop token: what a template puts after that is never sampled, so it is not trained on.
   */
  private mark(prompt: number[], whole: number[], rendered?: Message): Sequence {
    const shared = sharedLength(prompt, whole)
    const isStop = (token: number) => this.stops.includes(token)
    const from = Math.max(shared, whole.length - Math.max(3, rendered ? this.dialect.plain().ending.length : 0))
    const stop = whole.findLastIndex((token, index) => index >= from && isStop(token))
    // Nothing predicts the very first token.
    const start = Math.max(shared, 1)
    if (stop >= 0) return { tokens: whole.slice(0, stop + 1), start }
    // GLM ends a reply with the token that starts the next turn.
    const next = rendered && this.hasTemplate ? this.encodeRendered(this.dialect.after(rendered)) : []
    return { tokens: [...whole, ...[...next.filter(isStop), ...this.stops].slice(0, 1)], start }
  }

  /** A model's own template writes its BOS token, which the tokenizer would add a second time. */
  private encodeRendered(text: string): number[] {
    return encodeInTime(this.tokenizer, text, !this.hasTemplate)
  }

  private readonly escaped = (message: Message): Message => {
    const { role, content, reasoning, toolCalls, toolCallId } = message
    return {
      ...message,
      content: (role === 'assistant' ? this.asReply : this.asText)(content),
      reasoning: reasoning && this.asText(reasoning),
      toolCallId: toolCallId && this.asText(toolCallId),
      toolCalls: toolCalls?.map(({ id, name, arguments: given }) => {
        // JSON can spell a character as \u003c, and the template gets what that stands for.
        const json = JSON.stringify(this.escapedJson(parseJson(given))) ?? this.asText(given)
        return { id: this.asText(id), name: this.asText(name), arguments: json }
      }),
    }
  }

  private escapedJson<Value>(value: Value): Value {
    if (typeof value === 'string') return this.asText(value) as Value
    if (typeof value !== 'object' || value === null) return value
    if (Array.isArray(value)) return value.map((member) => this.escapedJson(member)) as Value
    return Object.fromEntries(this.escapedJson(Object.entries(value).filter(([, each]) => each !== undefined))) as Value
  }
}

type Written = Pick<Sampled, 'prompt' | 'tokens'>

export function joined(messages: Message[]): string {
  return messages.map(({ content }) => content).join('\n')
}

/** A byte-level vocabulary writes a byte as itself if that is a visible character, and the rest from U+0100 on, in order. */
const isVisible = (byte: number) => (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte !== 0xad)
const HIDDEN = [...Array(256).keys()].filter((byte) => !isVisible(byte))

/** A token that holds only part of a character, with its bytes written as SentencePiece writes them: `<0xF0><0x9F>`. */
function asByteCodes(entry: string): string {
  return entry.replace(/[^!-~]/gu, (character) => {
    const code = character.charCodeAt(0)
    const byte = code < 256 ? code : HIDDEN[code - 256]
    if (byte === undefined) return character
    return byte < 0x80 ? String.fromCharCode(byte) : `<0x${byte.toString(16).toUpperCase()}>`
  })
}
