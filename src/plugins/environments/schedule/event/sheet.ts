/** A plan as a spreadsheet, and that spreadsheet as the plan to keep. */
import { columnKey, readRecords, UserError } from 'reins'
import { nameKey } from '../guests.ts'
import { type Event, slotAt } from '../slots.ts'
import { agendasOf, clockOf, type Earlier, type Entry, type Plan, partnerIn, peopleKey, revisionOf } from './plan.ts'
import { Scorer } from './scorer.ts'

/** `tables`, `reasons` and `sequences` have a part for each of the person's meetings, in order. */
const DETAILS = ['company', 'email', 'tables', 'reasons', 'pinned', 'banned', 'sequences', 'version'] as const
const VERSION = /^(\S*) ?r(\d+) (.+)$/

/** A row for each attendee, and last a column for each slot. A simulated plan has no details between. */
export function sheetOf(plan: Plan, hasDetails: boolean): string[][] {
  const { event, roster } = plan
  const { origin, revision, entries } = revisionOf(plan)
  const sequences = new Map(plan.bookings.map((booking, at) => [booking, entries[at].sequence]))
  const scorer = new Scorer(roster, plan.weights)
  const rows = agendasOf(plan).map((agenda, who) => {
    const { name, role, title = role, company = '', email = '', available } = roster.guests[who]
    const own = agenda.filter((booking) => booking !== undefined)
    const partnerOf = (booking: (typeof own)[number]) => roster.guests[partnerIn(booking, who)].name
    const details: Record<(typeof DETAILS)[number], string[]> = {
      company: [company],
      email: [email],
      tables: own.flatMap(({ table }) => table ?? []),
      reasons: own.map(({ pair }) => scorer.reason(pair).replaceAll(';', ',')),
      pinned: own.filter(({ isPinned }) => isPinned).map(partnerOf),
      banned: plan.banned.flatMap(([one, other]) => (one === name ? other : [])),
      sequences: own.map((booking) => `r${sequences.get(booking)}`),
      version: [`${origin} r${revision} ${clockOf(event)}`.trim()],
    }
    const cells = agenda.map((booking, slot) =>
      booking ? partnerOf(booking) : available.includes(slot) ? 'rest' : 'away',
    )
    return [name, title, ...(hasDetails ? DETAILS.map((column) => details[column].join('; ')) : []), ...cells]
  })
  return [['name', 'role', ...(hasDetails ? DETAILS : []), ...event.slots.map(({ label }) => label)], ...rows]
}

export async function readEarlier(file: string, event: Event): Promise<Earlier> {
  const refusal = (fault: string) => new UserError(`${file} cannot be kept: ${fault}.`)
  const slotOf = (heading: string) => {
    const start = /\d{4}-\d\d-\d\d \d\d:\d\d$/.exec(heading)?.[0]
    return (
      event.slots.find(({ label }) => columnKey(label) === columnKey(heading)) ?? (start ? slotAt(start) : undefined)
    )
  }
  const rows = new Map<string, Record<string, string>>()
  for await (const record of readRecords(file, (heading) => heading === 'name' || slotOf(heading) !== undefined)) {
    if ('problem' in record) throw refusal(`in row ${record.line}, ${record.problem}`)
    const cells = Object.fromEntries(
      Object.entries(record.fields).map(([heading, cell]) => [heading, `${cell ?? ''}`.trim()]),
    )
    rows.set(nameKey(cells.name ?? ''), cells)
  }
  const [first = {}] = rows.values()
  const slots = Object.keys(first).flatMap((heading) => {
    const slot = slotOf(heading)
    return slot ? { heading, slot } : []
  })
  if (!first.name || slots.length === 0) throw refusal('it is no plan of this event. Name a .csv file that --out wrote')

  const entries = new Map<string, Entry>()
  const listIn = (cell = '') => cell.split(/ *; */).filter(Boolean)
  for (const row of rows.values()) {
    const booked = slots.filter(({ heading }) => !/^(rest|away|)$/i.test(row[heading] ?? ''))
    // After an edit by hand, the lists no longer tell which part is whose.
    const [tables, sequences] = [row.tables, row.sequences]
      .map(listIn)
      .map((parts) => (parts.length === booked.length ? parts : []))
    for (const [at, { heading, slot }] of booked.entries()) {
      const other = rows.get(nameKey(row[heading]))
      if (other && nameKey(other[heading] ?? '') !== nameKey(row.name))
        throw refusal(
          `at ${heading}, ${row.name} has ${other.name}, who has ${other[heading] || 'nobody'}. Make the two agree`,
        )
      const people = [row, other ?? { name: row[heading], email: '' }].map(({ name, email }) => ({
        name,
        ...(email && { email }),
      }))
      const isPinned = `; ${row.pinned};`.includes(`; ${row[heading]};`)
      const sequence = Number(sequences[at]?.slice(1) ?? VERSION.exec(first.version ?? '')?.[2]) || 0
      if (!entries.has(peopleKey(people)))
        entries.set(peopleKey(people), { people, slot, table: tables[at], isPinned, sequence })
    }
  }
  const [, origin = '', revision = 0, clock = clockOf(event)] = VERSION.exec(first.version ?? '') ?? []
  return {
    entries: [...entries.values()],
    names: [...rows.values()].map(({ name }) => name),
    banned: [...rows.values()].flatMap(({ name, banned }) => listIn(banned).map((other) => [name, other])),
    origin,
    revision: Number(revision),
    clock,
  }
}
