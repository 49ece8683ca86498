/** Reads logs of a program's calls, or any file of conversations, into sessions. */
import { inBatches } from '../../base/batched.ts'
import { BadRow, UserError } from '../../base/errors.ts'
import { addTo } from '../../base/group-by.ts'
import { hashOf } from '../../base/hash.ts'
import { sum } from '../../base/statistics.ts'
import type { DataRecord, Message, Row } from '../../contracts/index.ts'
import { turnsOf } from '../../contracts/journal.ts'
import { loadRows } from '../../data/catalog.ts'
import { describeProblems } from '../../data/problems.ts'
import type { Problem } from '../../data/read/fields.ts'
import { nested } from '../../data/read/literal.ts'
import { readRecords } from '../../data/records.ts'
import { messagesIn } from '../../episodes/api/call.ts'
import { chatCompletion } from '../../episodes/api/chat-completions.ts'
import { type Item, inputOf, messagesOf } from '../../episodes/api/responses.ts'
import { withTools } from '../../episodes/threads.ts'
import { type Growth, IMPORTED, type SessionRecord } from '../../store/sessions.ts'
import type { Workspace } from '../../store/workspace.ts'
import { Recorder, type Said } from './recorder.ts'

export interface Imported {
  sessions: number
  replies: number
  /** Replies that an earlier import had added. */
  known: number
  notes: string[]
}

/** `mark` tells calls apart in which the same was said. */
type Logged = { messages: Message[]; said: Omit<Said, 'id'>; createdAt?: string; mark?: unknown }

const AT_ONCE = 1000
const MOST_KEPT = 2e8
const COLUMNS = ['request', 'response']

/** Nothing is stored unless every file can be read. A reply is added once, however often its log is imported. */
export async function importSessions(workspace: Workspace, files: string[]): Promise<Imported> {
  const notes: string[] = []
  const recorder = new Recorder(MOST_KEPT)
  const records = new Set<SessionRecord>()
  for (const file of files) {
    let hasReplies = false
    for await (const { messages, said, createdAt, mark } of callsIn(workspace, file, notes)) {
      const id = hashOf([messages, said.message, mark]).slice(0, 24)
      records.add(recorder.add(messages, { id, ...said }, createdAt ? { createdAt } : {}).record)
      hasReplies = true
    }
    if (!hasReplies)
      throw new UserError(
        `${file} has no replies. ${notes.at(-1) ?? 'Give a log of requests and responses, or of messages.'}`,
      )
  }
  const growths = beyond(workspace.sessions.list(), [...records])
  for (const batch of inBatches(growths, AT_ONCE)) workspace.sessions.grow(batch)
  const replies = sum(growths.map(({ record, from }) => turnsOf({ journal: record.journal.slice(from) }).length))
  const all = sum([...records].map((record) => turnsOf(record).length))
  return { sessions: growths.filter(({ from }) => from === 0).length, replies, known: all - replies, notes }
}

/** What the records add. Each stored session stands for at most one: it has all of that record, or else its start. */
function beyond(stored: SessionRecord[], records: SessionRecord[]): Growth[] {
  // A reply's id is a hash of all that was said up to it.
  const keysOf = ({ journal }: SessionRecord) => journal.map(({ id }, at) => `${at} ${id}`)
  const [having, endingIn] = [new Map<string, SessionRecord[]>(), new Map<string, SessionRecord[]>()]
  for (const session of stored.filter(({ policy, forkOf }) => policy === IMPORTED && !forkOf)) {
    const keys = keysOf(session)
    for (const key of keys) addTo(having, key, session)
    addTo(endingIn, keys.at(-1) ?? '', session)
  }
  const taken = new Set<SessionRecord>()
  function take(sessions: SessionRecord[] = []): SessionRecord | undefined {
    let session = sessions.pop()
    while (session && taken.has(session)) session = sessions.pop()
    if (session) taken.add(session)
    return session
  }
  const growths = new Map<SessionRecord, Growth>()
  for (const record of records.toSorted((a, b) => b.journal.length - a.journal.length)) {
    const keys = keysOf(record).reverse()
    if (take(endingIn.get(keys[0])) ?? take(having.get(keys[0]))) continue
    const start = keys.reduce<SessionRecord | undefined>((found, key) => found ?? take(endingIn.get(key)), undefined)
    growths.set(record, { record: { ...record, id: start?.id ?? record.id }, from: start?.journal.length ?? 0 })
  }
  return records.flatMap((record) => growths.get(record) ?? [])
}

async function* callsIn(workspace: Workspace, file: string, notes: string[]): AsyncGenerator<Logged> {
  const problems: Problem[] = []
  const earlier = new Map<string, Item[]>()
  let isLog: boolean | undefined
  for await (const record of readRecords(file, (name) => COLUMNS.includes(name))) {
    if ('problem' in record) {
      problems.push(record)
      continue
    }
    isLog ??= record.has('request') || (record.has('messages') && record.has('response'))
    if (!isLog) break
    try {
      yield callIn(record, earlier)
    } catch (error) {
      if (!(error instanceof UserError || error instanceof BadRow)) throw error
      problems.push({ line: record.line, problem: error.message.replace(/\.$/, '') })
    }
  }
  if (isLog === false)
    for (const row of await loadRows(workspace, file, (note) => notes.push(note))) yield* callsOfRow(row)
  else notes.push(...describeProblems(file, problems))
}

/** The two bodies stand under `request` and `response`, or under their `body`. The request's may be the record itself. */
function callIn(record: DataRecord, earlier: Map<string, Item[]>): Logged {
  function bodyOf(name: string) {
    const given = record.has(name) ? (nested(record.fields[name]) ?? record.fields[name]) : undefined
    return Object(given).body ?? given
  }
  const request = {
    ...(bodyOf('request') ?? { ...record.fields, messages: bodyOf('messages') }),
    n: 1,
    logprobs: false,
  }
  const response = bodyOf('response')
  function recall(id: string): Item[] {
    const items = earlier.get(id)
    if (items) return items
    throw new BadRow(`it goes on from ${id}, which is not earlier in this file`)
  }
  const read = request.messages ? chatCompletion(request, '') : inputOf(request, { get: recall })
  const { call } = read
  const [message] = repliesIn(response)
  if (message?.role !== 'assistant') throw new BadRow('it has no reply')
  if ('items' in read && Array.isArray(response.output)) {
    earlier.set(response.id, [...read.items, ...response.output])
    for (const item of response.output) earlier.set(item?.id, [item])
  }
  const isCut = response.choices?.[0]?.finish_reason === 'length' || response.status === 'incomplete'
  const when = new Date(1000 * Number(response.created ?? response.created_at))
  return {
    messages: withTools(call.messages, call.tools),
    said: { message, finish: isCut ? 'length' : 'stop', model: IMPORTED, revision: call.model },
    mark: response.id,
    createdAt: Number.isNaN(when.getTime()) ? undefined : when.toISOString(),
  }
}

/** A chat completion, a response of the Responses API, a message or its bare text. */
function repliesIn(response: unknown): Message[] {
  if (typeof response === 'string') return [{ role: 'assistant', content: response }]
  const { choices, output, role } = Object(response)
  if (Array.isArray(output)) return messagesOf(output.map(Object))
  const message = role ? response : choices?.[0]?.message
  return message ? messagesIn([message], 'response') : []
}

/** Each reply of a conversation is one call. Of a pair, it is the chosen side. */
function* callsOfRow(row: Row): Generator<Logged> {
  const all = [...row.prompt, ...(row.kind === 'prompt' ? [] : row.kind === 'preference' ? row.chosen : row.completion)]
  for (const [at, { unfinished, weight, ...message }] of all.entries())
    if (message.role === 'assistant' && at > 0)
      yield { messages: all.slice(0, at), said: { message, finish: unfinished ? 'length' : 'stop', model: IMPORTED } }
}
