/**
 * An outside program sends a whole conversation with each call. This finds the conversation that a call goes on with, and
 * turns the call into a journal's entries.
 */
import { createHash } from 'node:crypto'
import { parseJson } from '../base/json.ts'
import type { Entry, Message, Reply, ToolSpec, Turn } from '../contracts/index.ts'

/** Where conversations are kept by how they end. A cache that forgets the oldest will do. */
export interface Ends<Owner> {
  get(key: string): Owner[] | undefined
  set(key: string, owners: Owner[]): unknown
  delete(key: string): unknown
}

/** Any number of clients may have had the very same conversation, and few of them go on. */
const MOST_ALIKE = 64

export class Threads<Owner> {
  constructor(private readonly ends: Ends<Owner> = new Map()) {}

  /** The conversation that these messages extend, with how many of them it has. Otherwise `start` makes a new one. */
  extend(messages: Message[], reply: Message, start: () => Owner): { owner: Owner; known: number } {
    const keys = keysOf([...messages, reply])
    const last = keys.pop() as string
    const known = keys.findLastIndex((key, at) => messages[at].role === 'assistant' && this.ends.get(key)) + 1
    const [owner = start(), ...others] = (known > 0 && this.ends.get(keys[known - 1])) || []
    if (others.length > 0) this.ends.set(keys[known - 1], others)
    else if (known > 0) this.ends.delete(keys[known - 1])
    this.ends.set(last, [owner, ...(this.ends.get(last) ?? [])].slice(0, MOST_ALIKE))
    return { owner, known }
  }
}

/** One for each start of the conversation. Clients send a reply back without its reasoning, and with their own JSON. */
function keysOf(messages: Message[]): string[] {
  const hash = createHash('sha256')
  return messages.map(({ role, content, toolCalls = [], tools }) => {
    const calls = toolCalls.map((call) => [call.name, parseJson(call.arguments) ?? call.arguments])
    return hash
      .update(JSON.stringify([role, content.trim(), calls, tools]))
      .copy()
      .digest('base64')
  })
}

/** A conversation keeps the tools on offer with its first message. */
export function withTools(messages: Message[], tools?: ToolSpec[]): Message[] {
  return tools?.length ? messages.with(0, { ...messages[0], tools }) : messages
}

/** The results that the program's own tools gave, and then the turn. */
export function entriesOf(messages: Message[], known: number, turn: Omit<Turn, 'kind' | 'sent'>): Entry[] {
  const sent = messages.slice(known)
  let calls = messages[known - 1]?.toolCalls
  const results = sent.flatMap(({ role, content, toolCalls, toolCallId }, at): Entry[] => {
    calls = toolCalls ?? calls
    if (role !== 'tool') return []
    const call = calls?.find(({ id }) => id === toolCallId) ?? { id: toolCallId ?? '', name: 'tool', arguments: '' }
    return [{ kind: 'tool', id: `${turn.id}.tool.${at + 1}`, role: turn.role, call, result: content }]
  })
  return [...results, { kind: 'turn', ...turn, sent }]
}

/** A local model numbers each reply's calls from 1, and clients take an id that comes twice for one call. */
export function withOwnCallIds<Said extends Reply>(reply: Said, unique: string): Said {
  const toolCalls = reply.message.toolCalls?.map((call) => {
    const id = `call_${createHash('sha256').update(`${unique} ${call.id}`).digest('hex').slice(0, 16)}`
    return /^call_\d{1,3}$/.test(call.id) ? { ...call, id } : call
  })
  return toolCalls ? { ...reply, message: { ...reply.message, toolCalls } } : reply
}
