/** Reads logs of a program's calls, or any file of conversations, into sessions. */
import { inBatches } from '../../base/batched.ts'
import { BadRow, UserError } from '../../base/errors.ts'
import { hashOf } from '../../base/hash.ts'
import type { DataRecord, Message, Row } from '../../contracts/index.ts'
import { loadRows } from '../../data/catalog.ts'
import { describeProblems } from '../../data/problems.ts'
import type { Problem } from '../../data/read/fields.ts'
import { nested } from '../../data/read/literal.ts'
import { readRecords } from '../../data/records.ts'
import { messagesIn } from '../../episodes/api/call.ts'
import { chatCompletion } from '../../episodes/api/chat-completions.ts'
import { inputOf, messagesOf } from '../../episodes/api/responses.ts'
import { withTools } from '../../episodes/threads.ts'
import { type Growth, IMPORTED } from '../../store/sessions.ts'
import type { Workspace } from '../../store/workspace.ts'
import { Recorder, type Said } from './recorder.ts'

export interface Imported {
  sessions: number
  replies: number
  /** Replies that an earlier import had added. */
  known: number
  notes: string[]
}

type Logged = { messages: Message[]; said: Omit<Said, 'id'>; createdAt?: string }

const AT_ONCE = 1000
const MOST_KEPT = 2e8
const COLUMNS = ['request', 'response']

/** Nothing is stored unless every file can be read. A reply is added once, however often its log is imported. */
export async function importSessions(workspace: Workspace, files: string[]): Promise<Imported> {
  const notes: string[] = []
  const recorder = new Recorder(MOST_KEPT)
  const copies = new Map<string, number>()
  const grown = new Map<string, Growth>()
  const counts = { sessions: 0, replies: 0, known: 0 }
  const stored = new Map(workspace.sessions.list().map(({ id, journal }) => [id, journal.length]))

  for (const file of files) {
    const before = counts.replies + counts.known
    for await (const { messages, said, createdAt } of callsIn(workspace, file, notes)) {
      const content = hashOf([messages, said.message])
      copies.set(content, (copies.get(content) ?? 0) + 1)
      const id = hashOf([content, copies.get(content)]).slice(0, 24)
      const { record, from } = recorder.add(
        messages,
        { id, ...said },
        { id: id.slice(0, 12), ...(createdAt && { createdAt }) },
      )
      const isKnown = from < (stored.get(record.id) ?? 0)
      counts[isKnown ? 'known' : 'replies']++
      if (isKnown || grown.has(record.id)) continue
      grown.set(record.id, { record, from })
      if (from === 0) counts.sessions++
    }
    if (counts.replies + counts.known === before)
      throw new UserError(
        `${file} has no replies. ${notes.at(-1) ?? 'Give a log of requests and responses, or of messages.'}`,
      )
  }
  for (const batch of inBatches([...grown.values()], AT_ONCE)) workspace.sessions.grow(batch)
  return { ...counts, notes }
}

async function* callsIn(workspace: Workspace, file: string, notes: string[]): AsyncGenerator<Logged> {
  const problems: Problem[] = []
  let isLog: boolean | undefined
  for await (const record of readRecords(file, (name) => COLUMNS.includes(name))) {
    if ('problem' in record) {
      problems.push(record)
      continue
    }
    isLog ??= record.has('request') || (record.has('messages') && record.has('response'))
    if (!isLog) break
    try {
      yield callIn(record)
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
function callIn(record: DataRecord): Logged {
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
  const { call } = request.messages ? chatCompletion(request, '') : inputOf(request, new Map())
  const [message] = repliesIn(response)
  if (message?.role !== 'assistant') throw new BadRow('it has no reply')
  const isCut = response.choices?.[0]?.finish_reason === 'length' || response.status === 'incomplete'
  const when = new Date(1000 * Number(response.created ?? response.created_at))
  return {
    messages: withTools(call.messages, call.tools),
    said: { message, finish: isCut ? 'length' : 'stop', model: IMPORTED, revision: call.model },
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
