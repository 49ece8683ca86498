/** What a chat template can write, and how it wants to be given it. That is found by trying it on small conversations. */
import { UserError } from '../../base/errors.ts'
import { sharedLength } from '../../base/shared-length.ts'
import type { Message, ToolCall, ToolSpec } from '../../contracts/index.ts'
import { chatTemplate, TemplateRefusal } from './chat-template.ts'
import { REASONING_FORMS, type ReasoningForm, THINK } from './reasoning.ts'
import {
  argumentsOf,
  CALL_FORMS,
  type CallForm,
  extractToolCalls,
  LFM2,
  namedArguments,
  SPACED_JSON,
  TAGGED_JSON,
} from './tool-calls.ts'

/** How messages are handed to the template. */
interface Style {
  /** Content is a list of typed parts, as for a model that also reads images. */
  parts?: boolean
  reasoningKey?: string
  arguments?: keyof typeof ARGUMENTS
  /** Mistral refuses the id of a call unless it has nine characters. */
  nineCharacterIds?: boolean
}

export interface Rendering {
  /** It ends where the assistant speaks. */
  open?: boolean
  tools?: ToolSpec[]
  thinking?: boolean
}

/** Of a template that writes calls and their results itself. */
interface Calling {
  style: Style
  /** None, if Reins cannot read it. */
  form?: CallForm
  /** Whether one message may have two calls; text beside a call; and both text and reasoning beside one. */
  several: boolean
  withText: boolean
  withBoth: boolean
}

const ARGUMENTS = { parsed: argumentsOf, named: namedArguments, text: (call: ToolCall) => call.arguments }
const REASONING_KEYS = ['reasoning_content', 'thinking', 'reasoning']
const CALL_STYLES: Style[] = [{}, { arguments: 'text' }, { nineCharacterIds: true }]
/** No template's markup around one call is longer. */
const CALL_CHARACTERS = 2000

const says = (role: Message['role'], content: string): Message => ({ role, content })
const [SYSTEM, ASKED, AGAIN] = [says('system', 'Qsystem'), says('user', 'Qasked'), says('user', 'Qagain')]
const ANSWER = says('assistant', 'Qanswer')
const [CALL, OTHER] = ['Qfirst', 'Qsecond'].map((word, index) => ({
  id: `call_${index + 1}`,
  name: 'look',
  arguments: JSON.stringify({ word }),
}))
const CALLING: Message = { ...says('assistant', ''), toolCalls: [CALL] }
const RESULT: Message = { ...says('tool', 'Qresult'), toolCallId: CALL.id }
const WORD = { type: 'string', description: 'A word' }
const TOOLS = [{ name: 'look', description: 'Qtool', parameters: { type: 'object', properties: { word: WORD } } }]

export class Dialect {
  readonly reasoning: ReasoningForm
  private readonly isMarked: boolean
  private readonly template: ReturnType<typeof chatTemplate>
  private readonly isLfm2: boolean

  constructor(
    source: string,
    private readonly specials: Record<string, string>,
    controlTokens: string[],
    private readonly model: string,
  ) {
    this.template = chatTemplate(source)
    const marks = REASONING_FORMS.find(({ open, sign = open }) => source.includes(sign))
    this.reasoning = marks ?? THINK
    this.isMarked = marks !== undefined
    this.isLfm2 = controlTokens.includes('<|tool_call_start|>') || source.includes('<|tool_list_start|>')
  }

  /** What the template writes around a reply. A prompt ends with `header` and `primer`, and a finished reply has only the first. */
  readonly plain = once(() => {
    const parts = [false, true].find((parts) => {
      const text = this.attempt([ASKED, ANSWER], {}, { parts })
      return text.includes(ASKED.content) && text.includes(ANSWER.content)
    })
    // Outside an attempt, so that a template's own refusal is heard.
    const whole = this.write([ASKED, ANSWER], {}, { parts })
    if (parts === undefined) throw this.refusal('leaves out the text of messages')
    const [opening, closed] = [this.write([ASKED], { open: true }, { parts }), whole].map((text) => after(ASKED, text))
    const header = sharedStart(opening, closed)
    return { parts, header, primer: opening.slice(header.length), ending: after(ANSWER, whole) }
  })

  readonly takesSystem = once(() => this.shows([SYSTEM, ASKED], { open: true }, SYSTEM.content))
  /** Some keep only one system message. */
  readonly takesLaterSystem = once(() => {
    const text = this.attempt([SYSTEM, ASKED, ANSWER, says('system', 'Qlater'), AGAIN], { open: true })
    return text.includes(SYSTEM.content) && text.includes('Qlater')
  })
  readonly takesRepeatedRole = once(() => this.shows([ASKED, AGAIN], { open: true }, AGAIN.content))
  readonly listsTools = once(() => this.shows([ASKED], { open: true, tools: TOOLS }, 'Qtool'))
  /** The form of calls that are written into a message's text, where the template writes none. */
  readonly writtenForm = once(() => {
    if (this.isLfm2) return LFM2
    return this.shows([ASKED], { open: true, tools: TOOLS }, '<tool_call>\n{"name": ') ? SPACED_JSON : TAGGED_JSON
  })

  /** Some write reasoning only beside a call, or only with thinking turned on. */
  private readonly reasoningKey = once(() =>
    REASONING_KEYS.find((reasoningKey) =>
      [ANSWER, CALLING].some((reply) =>
        this.shows([ASKED, { ...reply, reasoning: 'Qthought' }], { thinking: true }, 'Qthought', { reasoningKey }),
      ),
    ),
  )

  get writesReasoning(): boolean {
    return this.reasoningKey() !== undefined
  }

  get reasons(): boolean {
    return this.isMarked || this.writesReasoning
  }

  readonly calling = once((): Calling | undefined => {
    const tools = TOOLS
    const found = CALL_STYLES.find((style) =>
      ['Qfirst', 'Qresult'].every((word) => this.shows([ASKED, CALLING, RESULT], { tools }, word, style)),
    )
    if (!found) return undefined
    const written = this.replyIn(this.attempt([ASKED, CALLING], { tools }, found)).slice(0, CALL_CHARACTERS)
    // A sample ends before the stop token, which is among the last tags.
    const texts = [written, written.replace(/(?:\s|<[^<>]*>)*$/, '')]
    const form = CALL_FORMS.find((each) =>
      texts.some((text) => {
        const [read] = extractToolCalls(text, each, tools).toolCalls ?? []
        return read?.name === CALL.name && read.arguments === CALL.arguments
      }),
    )
    const style: Style = form?.argument || form?.literals ? { arguments: 'named', ...found } : found
    const writes = (message: Partial<Message>, word: string) =>
      this.shows([ASKED, { ...CALLING, ...message }], { tools }, word, { ...style, reasoningKey: this.reasoningKey() })
    return {
      style,
      form,
      several: writes({ toolCalls: [CALL, OTHER] }, 'Qsecond'),
      withText: writes({ content: 'Qtext' }, 'Qtext'),
      withBoth: writes({ content: 'Qtext', reasoning: 'Qthought' }, 'Qtext'),
    }
  })

  /** The form in which the model's calls are read. */
  callForm(): CallForm {
    const form = this.calling() ? this.calling()?.form : this.writtenForm()
    if (!form) throw this.refusal('writes tool calls in a form that Reins cannot read')
    return form
  }

  render(messages: Message[], rendering: Rendering): string {
    const reasoningKey = messages.some(({ reasoning }) => reasoning) ? this.reasoningKey() : undefined
    const calling = messages.some(({ toolCalls, role }) => toolCalls || role === 'tool') ? this.calling() : undefined
    return this.write(messages, rendering, { parts: this.plain().parts, reasoningKey, ...calling?.style })
  }

  /** A reply as the template writes it, with no context. */
  alone(message: Message, rendering: Rendering): string {
    return this.replyIn(this.render([ASKED, message], rendering))
  }

  /** What the template writes between a reply such as this one and the text of the next turn. */
  after({ toolCalls }: Message): string {
    return toolCalls ? this.afterCall() : this.afterAnswer()
  }

  private readonly afterAnswer = once(
    () => after(ANSWER, this.attempt([ASKED, ANSWER, AGAIN], {})).split(AGAIN.content)[0],
  )

  private readonly afterCall = once(() => {
    const text = this.attempt([ASKED, CALLING, RESULT], {}, this.calling()?.style)
    return after({ content: 'Qfirst' }, text).split(RESULT.content)[0]
  })

  private replyIn(text: string): string {
    const rest = after(ASKED, text)
    return rest.slice(sharedStart(this.plain().header, rest).length)
  }

  private refusal(why: string): UserError {
    return new UserError(`The chat template of ${this.model} ${why}. Choose another model.`)
  }

  private shows(messages: Message[], rendering: Rendering, word: string, style?: Style): boolean {
    return this.attempt(messages, rendering, style).includes(word)
  }

  /** Nothing, if the template refuses. */
  private attempt(messages: Message[], rendering: Rendering, style: Style = {}): string {
    try {
      return this.write(messages, rendering, { ...style, parts: style.parts ?? this.plain().parts })
    } catch (error) {
      if (error instanceof TemplateRefusal) return ''
      throw error
    }
  }

  private write(messages: Message[], { open = false, tools, thinking }: Rendering, style: Style): string {
    return this.template({
      ...this.specials,
      messages: turnsOf(messages, style),
      tools: tools?.length ? tools.map((tool) => ({ type: 'function', function: tool })) : null,
      documents: null,
      add_generation_prompt: open,
      // DeepSeek has its own name for it.
      ...(thinking !== undefined && { enable_thinking: thinking, thinking }),
    })
  }
}

/** Messages as transformers gives them to a template. */
function turnsOf(messages: Message[], style: Style): object[] {
  const idOf = (id: string) => (style.nineCharacterIds ? id.replace(/[\W_]/g, '').padStart(9, '0').slice(-9) : id)
  let waiting: ToolCall[] = []
  return messages.map(({ role, content, reasoning, toolCalls, toolCallId }) => {
    const turn: Record<string, unknown> = { role, content: style.parts ? [{ type: 'text', text: content }] : content }
    if (reasoning && style.reasoningKey) turn[style.reasoningKey] = reasoning
    if (toolCalls?.length) {
      waiting = [...toolCalls]
      turn.tool_calls = toolCalls.map((call) => ({
        id: idOf(call.id),
        type: 'function',
        function: { name: call.name, arguments: ARGUMENTS[style.arguments ?? 'parsed'](call) },
      }))
    }
    if (role !== 'tool') return turn
    const { id = toolCallId, name } = takeAnswered(waiting, toolCallId) ?? {}
    return { ...turn, ...(id && { tool_call_id: idOf(id) }), ...(name && { name }) }
  })
}

/** Takes from `waiting` the call that a result answers: the one with its id, or else the first. */
export function takeAnswered(waiting: ToolCall[], toolCallId?: string): ToolCall | undefined {
  const index = waiting.findIndex(({ id }) => id === toolCallId)
  return waiting.splice(Math.max(0, index), 1)[0]
}

function after({ content }: Pick<Message, 'content'>, text: string): string {
  const at = text.indexOf(content)
  return at < 0 ? '' : text.slice(at + content.length)
}

/** It does not end inside a tag, as it would for `<think>` and `</think>`. */
function sharedStart(one: string, other: string): string {
  return one.slice(0, sharedLength(one, other)).replace(/<[^<>]*$/, '')
}

function once<Value>(make: () => Value): () => Value {
  let made: [Value] | undefined
  return () => {
    made ??= [make()]
    return made[0]
  }
}
