import { randomBytes } from 'node:crypto'
import { z } from 'zod'
import { eraseLines } from '../base/json-lines.ts'
import type { Settings } from '../base/options.ts'
import type { Ending, Entry, Task } from '../contracts/index.ts'
import { Database } from './database.ts'
import { migrated } from './migrations.ts'
import { addSpends, type Spend, spendSchema } from './spend.ts'

export interface SessionRecord {
  id: string
  /** In ISO 8601. */
  createdAt: string
  /** What the user has named it. */
  title?: string
  environment: string
  policy: string
  /** The environment's options and the cast, where they are not the config's. */
  settings?: Settings
  task: Task
  seed: number
  /** The session that this one branches from, and the turn that it replaces. Their journals are the same up to there. */
  forkOf?: { session: string; turn: string }
  /** What its calls to endpoints cost. A branch starts from zero. */
  spent?: Spend
  journal: Entry[]
  /** Absent while the session can go on. */
  ending?: Ending
}

/** A session whose entries are new from this one on. From 0, the session itself is. */
export type Growth = { record: SessionRecord; from: number }

/** Stands for the model of a reply that was read from a log. */
export const IMPORTED = 'imported'

type Line =
  | ({ kind: 'session' } & Omit<SessionRecord, 'journal' | 'ending'>)
  | { kind: 'entry'; session: string; entry: Entry }
  | { kind: 'ending'; session: string; ending: Ending }
  | { kind: 'spent'; session: string; spend: Spend }
  | { kind: 'title'; session: string; title: string }
  | { kind: 'deleted'; session: string }

const schema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('session'),
    id: z.string(),
    createdAt: z.string(),
    environment: z.string(),
    policy: z.string(),
    task: z.object({ prompt: z.string() }),
  }),
  z.object({ kind: z.literal('entry'), session: z.string(), entry: z.object({ kind: z.string(), id: z.string() }) }),
  z.object({ kind: z.literal('ending'), session: z.string(), ending: z.object({ status: z.string() }) }),
  z.object({ kind: z.literal('spent'), session: z.string(), spend: spendSchema }),
  z.object({ kind: z.literal('title'), session: z.string(), title: z.string() }),
  z.object({ kind: z.literal('deleted'), session: z.string() }),
])

class Records {
  readonly byId = new Map<string, SessionRecord>()

  constructor(private readonly file: string) {}

  apply({ format, ...line }: Line & { format?: number }): void {
    if (line.kind === 'session') {
      const { kind, ...start } = line
      this.byId.set(start.id, { ...start, journal: [] })
      return
    }
    const record = this.byId.get(line.session)
    if (!record) return
    if (line.kind === 'entry')
      record.journal.push(migrated('entry', this.file, { format, environment: record.environment, ...line }).entry)
    if (line.kind === 'spent') record.spent = addSpends(record.spent, line.spend)
    else if (line.kind === 'title') record.title = line.title
    else if (line.kind === 'deleted') this.byId.delete(record.id)
    else record.ending = line.kind === 'ending' ? line.ending : undefined
  }
}

/** A record with a fresh id, not yet stored. */
export function newSession(
  start: Pick<SessionRecord, 'environment' | 'policy' | 'settings' | 'task' | 'seed'>,
): SessionRecord {
  return { id: randomBytes(6).toString('hex'), createdAt: new Date().toISOString(), ...start, journal: [] }
}

/** Sessions and their journals. Each write is on disk when its call returns. */
export class SessionStore extends Database<Line, Records> {
  constructor(
    private readonly file: string,
    beforeWrite: () => void,
  ) {
    super({ file, schema, beforeWrite, keepsFormat: true, emptyView: () => new Records(file) })
  }

  /** Newest first. */
  list(): SessionRecord[] {
    return [...this.view().byId.values()].reverse()
  }

  /** As `list`, but only those that start near the end of the file, which is all that it reads. */
  newest(): SessionRecord[] {
    return [...this.viewOfEnd().byId.values()].reverse()
  }

  find(id: string): SessionRecord | undefined {
    return this.view().byId.get(id)
  }

  /** It reads the whole file, and keeps none of it. */
  listOnce(): SessionRecord[] {
    return new SessionStore(this.file, () => {}).list()
  }

  create(record: SessionRecord): void {
    this.grow([{ record, from: 0 }])
  }

  /** In one write. */
  grow(growths: Growth[]): void {
    const lines = growths.flatMap(({ record: { journal, ending, ...start }, from }): Line[] => [
      ...(from === 0 ? [{ kind: 'session' as const, ...start }] : []),
      ...journal.slice(from).map((entry) => entryLine(start.id, entry)),
      ...(ending ? [{ kind: 'ending' as const, session: start.id, ending }] : []),
    ])
    this.add(lines)
  }

  append(session: string, entry: Entry): void {
    this.add([entryLine(session, entry)])
  }

  end(session: string, ending: Ending): void {
    this.add([{ kind: 'ending', session, ending }])
  }

  addSpend(session: string, spend: Spend): void {
    this.add([{ kind: 'spent', session, spend }])
  }

  /** With an empty title, it is named after its first message again. */
  rename(session: string, title: string): void {
    this.add([{ kind: 'title', session, title: title.trim() }])
  }

  /** Its ratings and votes stay, since each has its own copy of what it is about. */
  delete(session: string): void {
    this.add([{ kind: 'deleted', session }])
    eraseLines<Line>(
      this.file,
      (line) => line.kind !== 'deleted' && (line.kind === 'session' ? line.id : line.session) === session,
    )
  }
}

/** Token ids serve only the trainer that sampled them, and would make each turn as long as its whole context. */
function entryLine(session: string, entry: Entry): Line {
  return { kind: 'entry', session, entry: entry.kind === 'turn' ? { ...entry, sampled: undefined } : entry }
}
