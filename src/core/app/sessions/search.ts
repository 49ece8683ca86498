/** Finds sessions by what was said in them, and by `env:`, `model:`, `rated:` and `status:`. */

import { UserError } from '../../base/errors.ts'
import type { Entry } from '../../contracts/index.ts'
import type { SessionRecord } from '../../store/sessions.ts'
import type { Workspace } from '../../store/workspace.ts'

export const STATUSES = ['open', 'done', 'truncated', 'cancelled', 'failed'] as const

export interface Query {
  /** Each has to occur somewhere in the session, in any case. */
  words: string[]
  /** The start of its environment's name. */
  env?: string
  /** Part of the name of any model that spoke in it. */
  model?: string
  rated?: boolean
  /** The start of one of `STATUSES`. */
  status?: string
}

/** Half of a query is a query too, since it is run as it is typed. */
export function parseQuery(text: string): Query {
  const query: Query = { words: [] }
  for (const [, facet, phrase, word] of text.matchAll(/(?:(env|model|rated|status):)?(?:"([^"]*)"?|(\S*))/gi)) {
    const value = (phrase ?? word).toLowerCase()
    const name = facet?.toLowerCase() as Exclude<keyof Query, 'words'> | undefined
    if (value === '') continue
    if (name === 'rated') query.rated = !/^[nf0]/.test(value)
    else if (name) query[name] = value
    else query.words.push(value)
  }
  return query
}

export function titleOf({ title, task, journal }: SessionRecord): string {
  return title || task.prompt || (journal.find((entry) => entry.kind === 'input')?.text ?? '')
}

export function statusOf({ ending }: SessionRecord): (typeof STATUSES)[number] {
  return ending?.status ?? 'open'
}

/** The sessions in which anyone has rated a reply, and both sides of each fork that has been voted on. */
export function ratedSessions({ feedback, sessions }: Workspace): Set<string> {
  const rated = new Set<string>()
  for (const { session } of feedback.ratings()) rated.add(session)
  for (const { origin } of feedback.votes()) {
    if (!origin?.session) continue
    rated.add(origin.session).add(sessions.find(origin.session)?.forkOf?.session ?? origin.session)
  }
  return rated
}

/** `rated` is called only if the query asks about ratings. */
export function matcherFor(query: Query, rated: () => Set<string>): (record: SessionRecord) => boolean {
  const { env = '', model, status = '' } = query
  // A pattern reads each text where it lies, where lower-casing would copy it.
  const patternOf = (text: string) => new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'i')
  const words = query.words.map(patternOf)
  const speaker = model === undefined ? undefined : patternOf(model)
  const ratedIds = query.rated === undefined ? undefined : rated()

  return (record) => {
    const { id, title = '', environment, policy, task, journal } = record
    if (!environment.toLowerCase().startsWith(env.toLowerCase()) || !statusOf(record).startsWith(status)) return false
    if (ratedIds && ratedIds.has(id) !== query.rated) return false
    const spoke = (name: RegExp) =>
      name.test(policy) || journal.some((entry) => entry.kind === 'turn' && name.test(entry.model))
    if (speaker && !spoke(speaker)) return false
    const headings = [title, task.prompt, policy, environment]
    return words.every((word) => headings.some((text) => word.test(text)) || journal.some((entry) => says(entry, word)))
  }
}

/** Newest first. */
export function searchSessions(workspace: Workspace, query: Query): SessionRecord[] {
  return workspace.sessions.list().filter(matcherFor(query, () => ratedSessions(workspace)))
}

/** The session whose id starts with `start`. */
export function findSession({ sessions, root }: Workspace, start: string): SessionRecord {
  const found = sessions.list().filter(({ id }) => id.startsWith(start))
  if (found.length === 1) return found[0]
  if (found.length === 0) throw new UserError(`There is no session "${start}" in ${root}. See: reins sessions list`)
  throw new UserError(`${found.length} sessions start with "${start}". Give more of the id.`)
}

function says(entry: Entry, word: RegExp): boolean {
  if (entry.kind === 'input') return word.test(entry.text)
  if (entry.kind === 'tool')
    return word.test(entry.call.name) || word.test(entry.call.arguments) || word.test(JSON.stringify(entry.result))
  if (entry.kind !== 'turn') return false
  const { message, sent } = entry
  return word.test(message.content) || sent.some(({ role, content }) => role === 'user' && word.test(content))
}
