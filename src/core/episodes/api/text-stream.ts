/** A stream cannot take text back, so this holds whatever may yet turn out to be a tool call or a stop sequence. */
import type { Call, Event, Exchange } from './call.ts'

/** Every family's calls start with one of these. */
const MAY_BE_CALL = /[<[{]| to=/

type Said = { content: string; reasoning?: string }

export class TextStream {
  private readonly sent = { content: '', reasoning: '' }

  constructor(private readonly exchange: Exchange) {}

  /** The events for what is new in the reply so far. */
  next({ content, reasoning = '' }: Said, isWhole = false): Event[] {
    const { call } = this.exchange
    // The text around a call is trimmed.
    const text = call.tools ? content.trimStart() : content
    return [...this.give('reasoning', reasoning), ...this.give('content', isWhole ? text : sureOf(text, call))]
  }

  private give(kind: keyof Said, text: string): Event[] {
    const sent = this.sent[kind]
    if (text.length <= sent.length || !text.startsWith(sent)) return []
    this.sent[kind] = text
    return this.exchange.more(kind, text.slice(sent.length))
  }
}

function sureOf(text: string, { tools, stop = [] }: Call): string {
  const held = Math.max(0, ...stop.map(({ length }) => length - 1))
  const end = tools ? text.search(MAY_BE_CALL) : -1
  // Half of a surrogate pair would not survive as JSON.
  return text
    .slice(0, Math.max(0, Math.min(text.length - held, end < 0 ? Infinity : end)))
    .replace(/[\ud800-\udbff]$/, '')
    .trimEnd()
}
