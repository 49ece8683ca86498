/** Keeps the calls of an outside program as sessions, one for each conversation. */
import { LRUCache } from 'lru-cache'
import { asStored } from '../../base/secrets.ts'
import type { Entry, Message, Turn } from '../../contracts/index.ts'
import { lastAsked } from '../../contracts/journal.ts'
import { entriesOf, Threads } from '../../episodes/threads.ts'
import { type Growth, newSession, type SessionRecord } from '../../store/sessions.ts'

/** The environment that such sessions are listed under, and its role. */
export const RECORDED = { environment: 'agent', role: 'assistant' }

/** In characters. A conversation that has dropped out goes on in a new session, which has all that came before. */
const MOST_KEPT = 8e6

export type Said = Pick<Turn, 'id' | 'message' | 'finish' | 'usage' | 'model' | 'revision'>

export class Recorder {
  private readonly sizes = new WeakMap<SessionRecord, number>()
  private readonly threads: Threads<SessionRecord>
  /** By the id of a reply. */
  readonly recent: LRUCache<string, SessionRecord>

  constructor(maxSize = MOST_KEPT) {
    const sizeOf = (record: SessionRecord) => this.sizes.get(record) ?? 1
    const sizeCalculation = (records: SessionRecord[]) => records.reduce((total, each) => total + sizeOf(each), 0)
    this.threads = new Threads(new LRUCache<string, SessionRecord[]>({ maxSize, sizeCalculation }))
    this.recent = new LRUCache({ maxSize, sizeCalculation: sizeOf })
  }

  /** `start` is for a new conversation. The caller stores what this returns. */
  add(given: Message[], said: Said, start: { createdAt?: string } = {}): Growth {
    const messages = asStored(given)
    const { environment, role } = RECORDED
    // Each record also costs its ids and objects.
    const size = 1000 + JSON.stringify([messages, said.message]).length
    const { owner: record, known } = this.threads.extend(messages, asStored(said.message), () => {
      const task = { id: 'recorded', prompt: lastAsked(messages) }
      const fresh = { ...newSession({ environment, policy: said.model, task, seed: 0 }), ...start }
      this.sizes.set(fresh, size)
      return fresh
    })
    this.sizes.set(record, size)
    const from = record.journal.length
    record.journal.push(
      ...inputIn(messages.slice(known), said.id),
      ...entriesOf(messages, known, { ...said, role, thread: role }),
    )
    this.recent.set(said.id, record)
    return { record, from }
  }
}

/** A message that stands alone is shown as the user's own, and Review asks it again. */
function inputIn(sent: Message[], turn: string): Entry[] {
  const [first, ...others] = sent.filter(({ role }) => role !== 'system')
  return first?.role === 'user' && others.length === 0
    ? [{ kind: 'input', id: `${turn}.input`, text: first.content }]
    : []
}
