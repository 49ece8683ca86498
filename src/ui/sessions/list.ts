import { familyOf } from '../../core/app/sessions/fork.ts'
import { matcherFor, parseQuery, ratedSessions, titleOf } from '../../core/app/sessions/search.ts'
import type { SessionRecord } from '../../core/store/sessions.ts'
import { Selection } from '../kit/selection.ts'
import type { Shell } from '../shell/shell.ts'

const SLICE_MILLISECONDS = 4

interface Search {
  text: string
  hadStores: boolean
  matches(record: SessionRecord): boolean
  /** One that was found stays while the query does, so that rating it under `rated:no` does not take it from view. */
  found: Set<string>
  /** How long the journal of each of the others was when it was read. */
  missed: Map<string, number>
  pass?: { items: SessionRecord[]; next: number; visible: SessionRecord[] }
}

/** Dates in ISO 8601 sort as text, which is many times faster than parsing them. */
function newestFirst(a: SessionRecord, b: SessionRecord): number {
  return Number(a.createdAt < b.createdAt) - Number(a.createdAt > b.createdAt)
}

/** Puts a record into a list that is newest first, in place of its older self if that is there. */
function place(record: SessionRecord, records: SessionRecord[]): void {
  let start = 0
  while (records[start]?.createdAt > record.createdAt) start++
  for (let index = start; records[index]?.createdAt === record.createdAt; index++)
    if (records[index].id === record.id) return void records.splice(index, 1, record)
  records.splice(start, 0, record)
}

/** The sessions, with a filter that reads all that was said in them a slice at a time between keys. */
export class SessionList extends Selection<SessionRecord> {
  private search?: Search
  /** Read once each time that the filter is opened for typing, and not again at each key. */
  private rated?: { mode: Shell['mode']; ids: Set<string> }
  private nextSlice?: NodeJS.Immediate
  /** Merely looking at each of many sessions takes longer than a frame may, so these are kept from key to key. */
  private stored: SessionRecord[] = []
  private sorted: SessionRecord[] = []

  constructor(private readonly shell: Shell) {
    super(({ id }) => id, titleOf)
  }

  override get visible(): SessionRecord[] {
    const { items, filter } = this
    if (filter.text === '') {
      this.search = undefined
      return items
    }
    const { hasStores } = this.shell.backlog
    if (this.search?.text !== filter.text || this.search.hadStores !== hasStores) this.search = this.begin(filter.text)
    const { search } = this
    if (search.pass?.items === items) return search.pass.visible
    search.pass = { items, next: 0, visible: [] }
    this.readSlice()
    return search.pass.visible
  }

  get hasBranches(): boolean {
    const { selected, items } = this
    return Boolean(selected && (selected.forkOf || items.some(({ forkOf }) => forkOf?.session === selected.id)))
  }

  get isSearching(): boolean {
    const pass = this.filter.text ? this.search?.pass : undefined
    return pass !== undefined && pass.next < pass.items.length
  }

  /** Lists what is stored, with the `live` records in place of their stored ones. */
  refresh(live: SessionRecord[]): void {
    const { backlog, workbench } = this.shell
    const stored = backlog.hasStores ? workbench.workspace.sessions.list() : workbench.workspace.sessions.newest()
    const added = stored.length - this.stored.length
    if (this.stored.length === 0 || stored[added] !== this.stored[0] || stored.at(-1) !== this.stored.at(-1))
      this.sorted = stored.toSorted(newestFirst)
    else for (const record of stored.slice(0, added).reverse()) place(record, this.sorted)
    this.stored = stored
    this.items = [...this.sorted]
    for (const record of live) place(record, this.items)
  }

  /** After one has been deleted, the next refresh lists them anew. */
  forget(): void {
    this.stored = []
  }

  /** Goes round the sessions that share the selected one's start, oldest first. */
  stepBranch(by: number): void {
    const id = this.selected?.id ?? ''
    const family = familyOf(this.items, id).reverse()
    const next = (family.findIndex((each) => each.id === id) + by + family.length) % family.length
    this.select(family[next].id)
    this.shell.say(`Branch ${next + 1} of ${family.length}${family[next].forkOf ? '' : ': the original'}.`)
  }

  close(): void {
    clearImmediate(this.nextSlice)
  }

  private begin(text: string): Search {
    const { backlog } = this.shell
    const query = parseQuery(text)
    const canTell = query.rated === undefined || backlog.hasStores
    const matches = canTell ? matcherFor(query, () => this.ratedIds()) : () => false
    return { text, hadStores: backlog.hasStores, matches, found: new Set(), missed: new Map() }
  }

  private ratedIds(): Set<string> {
    const { mode, workbench } = this.shell
    if (!this.rated || !mode || this.rated.mode !== mode) this.rated = { mode, ids: ratedSessions(workbench.workspace) }
    return this.rated.ids
  }

  private readSlice(): void {
    clearImmediate(this.nextSlice)
    if (!this.search?.pass) return
    const { matches, found, missed, pass } = this.search
    const end = performance.now() + SLICE_MILLISECONDS
    do {
      const record = pass.items[pass.next++]
      if (!record) break
      const { id, journal } = record
      if (found.has(id) || missed.get(id) === journal.length) continue
      if (matches(record)) found.add(id)
      else missed.set(id, journal.length)
    } while (performance.now() < end)
    pass.visible = pass.items.filter(({ id }) => found.has(id))
    if (!this.isSearching) return
    this.nextSlice = setImmediate(() => {
      this.readSlice()
      this.shell.host.changed()
    })
  }
}
