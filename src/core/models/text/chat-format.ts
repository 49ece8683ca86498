/** A conversation as the text that a model reads. What its template would drop or refuse is put in a way that it takes. */
import { sharedLength } from '../../base/shared-length.ts'
import type { Message, ToolSpec } from '../../contracts/index.ts'
import { type Dialect, type Rendering, takeAnswered } from './dialect.ts'
import { opensReasoning, reopened, splitReasoning } from './reasoning.ts'
import { TAGGED_JSON, takesArguments, withToolCalls } from './tool-calls.ts'

/** `text` is the whole conversation, and the reply is where it parts from `opening`. */
export interface RenderedReply {
  message: Message
  opening: string
  text: string
  /** Set if its reasoning, or its having none, is at odds with the prompt that the template gives by default. */
  clash?: 'reasoning' | 'noReasoning' | 'emptyThought'
}

/** What a conversation has that the template cannot write as it is. */
export type Gap = 'tools' | 'calls' | 'system' | 'laterSystem' | NonNullable<RenderedReply['clash']>

/** The most characters with which a prompt starts the reply, as with an empty pair of reasoning tags. */
const PRIMER = 32
const HOW_TO_CALL = 'To use a tool, write <tool_call>{"name": NAME, "arguments": {...}}</tool_call>. '
/** How the prompts of the commonest templates end. */
const HEADERS = [
  '<|im_start|>assistant',
  'assistant<|end_header_id|>',
  '<start_of_turn>model',
  '<|assistant|>',
  '<｜Assistant｜>',
  '[/INST]',
]

export class ChatFormat {
  constructor(
    private readonly dialect: Dialect,
    /** Unset, the template decides. */
    private readonly thinking?: boolean,
  ) {}

  /** Whether this is one text that has been through a template: markup from its start to where the assistant speaks. */
  isApplied(messages: Message[]): boolean {
    const [{ role, content } = { role: '', content: '' }] = messages
    if (messages.length !== 1 || role !== 'user' || !/^[<[]/.test(content)) return false
    const { header, primer } = this.dialect.plain()
    const endings = [...HEADERS, header.trim(), (header + primer).trim()].filter((text) => /[>\]]/.test(text))
    return endings.some((ending) => content.trimEnd().endsWith(ending))
  }

  prompt(messages: Message[], tools?: ToolSpec[]): string {
    return this.render(this.inTurns(messages), { open: true, tools })
  }

  replies(
    prompt: Message[],
    completion: Message[],
    tools: ToolSpec[] | undefined,
    asPrompted: boolean,
  ): RenderedReply[] {
    const [before, turns] = [this.inTurns(prompt), this.inTurns(completion)]
    return turns.flatMap((message, index) => {
      if (message.role !== 'assistant' || message.weight === 0) return []
      const { opening, text, clash } = this.reply([...before, ...turns.slice(0, index)], message, tools, asPrompted)
      // Reasoning that was cut off must not teach that it ends there.
      const isCut = message.unfinished && message.reasoning && !message.content && !message.toolCalls
      const end = isCut ? text.lastIndexOf(this.dialect.reasoning.close) : -1
      return { message, opening, clash, text: end > opening.length ? text.slice(0, end).trimEnd() : text }
    })
  }

  /** The first thing that `replies` would write otherwise than any other program that uses this template. */
  gapIn(prompt: Message[], completion: Message[]): Gap | undefined {
    const { dialect } = this
    const tools = prompt[0]?.tools
    if (prompt.length === 0 || (!tools?.length && this.isApplied(prompt))) return undefined
    const messages = [...prompt, ...completion]
    if (messages.some(({ role, toolCalls }) => role === 'tool' || toolCalls?.length) && !dialect.calling())
      return 'calls'
    if (tools?.length && !this.listsTools()) return dialect.listsTools() ? 'calls' : 'tools'
    if (messages[0].role === 'system' && !dialect.takesSystem()) return 'system'
    if (messages.slice(1).some(({ role }) => role === 'system') && !dialect.takesLaterSystem()) return 'laterSystem'
    if (this.thinking !== undefined || !dialect.reasons) return undefined
    return this.replies(prompt, completion, tools, false).find(({ clash }) => clash)?.clash
  }

  private reply(
    context: Message[],
    message: Message,
    tools: ToolSpec[] | undefined,
    asPrompted: boolean,
  ): Omit<RenderedReply, 'message'> {
    const { reasoning: marks } = this.dialect
    const opening = this.render(context, { open: true, tools })
    const text = this.render([...context, message], { tools })
    const { content, reasoning } = this.partsOf(message, opening)
    const parted = text.startsWith(opening) ? opening.length : sharedLength(opening, text)
    const own = opening.length - parted > PRIMER ? '' : text.slice(Math.max(0, parted - marks.close.length))
    const answer = { ...message, content, reasoning: undefined }
    const isWhole =
      !reasoning ||
      (own.includes(reasoning) && text.length >= this.render([...context, answer], { tools }).length + reasoning.length)
    // A template may also start a reply in its own way, as one does that writes no reasoning where it would prompt for some.
    if (isWhole && (parted === opening.length || (!asPrompted && own.includes(marks.close)))) return { opening, text }

    // Otherwise the reply is put after the prompt that the model gets.
    const prompt = reasoning ? this.render(context, { open: true, tools, thinking: true }) : opening
    const written = this.dialect.alone(this.asText(answer), { thinking: this.thinking })
    const [empty, ...rest] = written.split(marks.close)
    const isEmptyBlock = rest.length > 0 && ['', marks.open].includes(empty.trim())
    const bare = isEmptyBlock
      ? rest.join(marks.close)
      : written.slice(written.startsWith(marks.open) ? marks.open.length : 0)
    const isOpen = opensReasoning(prompt, marks)
    if (!isOpen && !reasoning) {
      const isClosed = opening.trimEnd().endsWith(marks.close)
      const clash = isClosed && !this.dialect.writesReasoning ? 'emptyThought' : undefined
      return { opening, text: opening + (isClosed ? bare.trimStart() : written), clash }
    }
    const block = `${isOpen ? '' : `${marks.open}\n`}${reasoning}\n${marks.close}${marks.gap ?? ''}`
    const clash = reasoning ? (prompt === opening ? undefined : 'reasoning') : 'noReasoning'
    return { opening: prompt, text: prompt + block + bare.trimStart(), clash }
  }

  /** A reply's answer, and the reasoning that is to be trained on, which data may also have at the start of its text. */
  private partsOf({ content, reasoning }: Message, opening: string): { content: string; reasoning: string } {
    const { reasoning: marks } = this.dialect
    if (reasoning?.trim())
      return { content, reasoning: (this.thinking ?? this.dialect.reasons) ? reasoning.trim() : '' }
    if (!content.includes(marks.close) || !this.dialect.reasons) return { content, reasoning: '' }
    const split = splitReasoning(opensReasoning(opening, marks) ? reopened(content, marks) : content, true, marks)
    return { content: split.content, reasoning: split.reasoning.trim() }
  }

  /** For a template that takes one call in a turn, or no text beside it. The text then becomes context. */
  private inTurns(messages: Message[]): Message[] {
    const calling = messages.some(({ toolCalls }) => toolCalls?.length) && this.dialect.calling()
    if (!calling) return messages
    const turns: Message[] = []
    for (let at = 0; at < messages.length; at++) {
      let message = messages[at]
      const { content, reasoning, toolCalls = [] } = message
      if (toolCalls.length > 0 && content && !(reasoning ? calling.withBoth : calling.withText)) {
        turns.push({ role: 'assistant', content, weight: 0 })
        message = { ...message, content: '' }
      }
      if (toolCalls.length < 2 || calling.several) {
        turns.push(message)
        continue
      }
      const waiting = [...toolCalls]
      const results = new Map<unknown, Message>()
      while (waiting.length > 0 && messages[at + 1]?.role === 'tool')
        results.set(takeAnswered(waiting, messages[++at].toolCallId), messages[at])
      for (const [index, call] of toolCalls.entries()) {
        const turn = { ...message, ...(index > 0 && { content: '', reasoning: undefined }), toolCalls: [call] }
        turns.push(turn, ...[results.get(call) ?? []].flat())
      }
    }
    return turns
  }

  private render(given: Message[], { open, tools, thinking = this.thinking }: Rendering): string {
    const { dialect } = this
    let messages = given.map((message) => this.asText(message))
    const isListed = !tools?.length || this.listsTools()
    if (!isListed) {
      const guide = `${this.teachesCalls() ? HOW_TO_CALL : ''}The tools:\n${tools.map(entryFor).join('\n')}`
      const system = messages[0]?.role === 'system' ? `${messages.shift()?.content}\n\n` : ''
      messages = [{ role: 'system', content: system + guide }, ...messages]
    }
    return dialect.render(this.inRoles(messages), { open, tools: isListed ? tools : undefined, thinking })
  }

  /** Whether the model has to be told how to call a tool. */
  private teachesCalls(): boolean {
    return !this.dialect.calling() && this.dialect.writtenForm() === TAGGED_JSON
  }

  private listsTools(): boolean {
    return !this.teachesCalls() && this.dialect.listsTools()
  }

  /** With its calls or its result in its text, if the template writes none. */
  private asText(given: Message): Message {
    const message = this.thinking === false ? { ...given, reasoning: undefined } : given
    if ((message.role !== 'tool' && !message.toolCalls) || this.dialect.calling()) return message
    const form = this.dialect.writtenForm()
    if (message.role !== 'tool') return { ...message, content: withToolCalls(message, '', form), toolCalls: undefined }
    return form !== TAGGED_JSON
      ? message
      : { role: 'user', content: `<tool_response>${message.content}</tool_response>` }
  }

  /** A system message that has no place is the user's, and turns are joined where roles must alternate. */
  private inRoles(messages: Message[]): Message[] {
    const { takesSystem, takesLaterSystem, takesRepeatedRole } = this.dialect
    const turns: Message[] = []
    let wasMoved = false
    for (const [index, message] of messages.entries()) {
      const isMoved = message.role === 'system' && !(index === 0 ? takesSystem() : takesLaterSystem())
      const role = isMoved ? 'user' : message.role
      const last = turns.at(-1)
      const isRepeat = role === last?.role && (role === 'user' || (role === 'assistant' && !last.toolCalls))
      if (isRepeat && (wasMoved || !takesRepeatedRole()))
        turns[turns.length - 1] = { ...message, role, content: `${last.content}\n\n${message.content}` }
      else turns.push(isMoved ? { ...message, role } : message)
      wasMoved = isMoved
    }
    return turns
  }
}

/** Every prompt carries these, so they are short. */
function entryFor(tool: ToolSpec): string {
  return `${tool.name}: ${tool.description}${takesArguments(tool) ? ` ${JSON.stringify(tool.parameters)}` : ''}`
}
