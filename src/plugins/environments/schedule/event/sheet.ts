/** A plan as a spreadsheet, and that spreadsheet as the plan to keep. */
import { columnKey, readRecords, UserError } from 'reins'
import { z } from 'zod'
import { nameKey } from '../../../shared/conference/attendees.ts'
import { type Event, slotAt } from '../../../shared/conference/slots.ts'
import { agendasOf, clockOf, type Earlier, type Entry, type Plan, partnerIn, peopleKey, revisionOf } from './plan.ts'
import { Scorer } from './scorer.ts'

/** `tables` and `reasons` have a part for each of the person's meetings, in order. `record` is for the next plan to read. */
const DETAILS = ['company', 'email', 'tables', 'reasons', 'pinned', 'banned', 'record'] as const

/** What the calendars said. Each meeting is in the rows of both its people, so that either row can be deleted. */
const Stored = z.object({
  origin: z.string(),
  revision: z.int().min(0),
  clock: z.string(),
  /** Its slot, table, sequence, whether it is cancelled, and each person's name and email. */
  issued: z.array(
    z.tuple([
      z.string(),
      z.string(),
      z.int().min(0),
      z.boolean(),
      z.array(z.tuple([z.string(), z.string()])).length(2),
    ]),
  ),
})
type Stored = z.infer<typeof Stored>

function issuedBy({ roster }: Plan, entries: Entry[]): Stored['issued'][] {
  const places = new Map(roster.guests.map(({ name }, who) => [nameKey(name), who]))
  const rows = roster.guests.map((): Stored['issued'] => [])
  for (const [at, { slot, table = '', sequence, isCancelled = false, people }] of entries.entries()) {
    const two = people.map(({ name, email = '' }): [string, string] => [name, email]).sort()
    const own = people.flatMap(({ name }) => places.get(nameKey(name)) ?? [])
    for (const who of own.length > 0 ? own : [at % rows.length])
      rows[who].push([slot.label, table, sequence, isCancelled, two])
  }
  return rows.map((row) => row.sort())
}

/** A row for each attendee, and last a column for each slot. A simulated plan has no details between. */
export function sheetOf(plan: Plan, hasDetails: boolean): string[][] {
  const { event, roster } = plan
  const { origin, revision, entries, cancelled, gone } = revisionOf(plan)
  const issued = issuedBy(plan, [...entries, ...cancelled, ...gone])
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
      record: [JSON.stringify({ origin, revision, clock: clockOf(event), issued: issued[who] } satisfies Stored)],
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
      Object.entries(record.fields).map(([heading, cell]) => [
        heading,
        (typeof cell === 'object' && cell ? JSON.stringify(cell) : `${cell ?? ''}`).trim(),
      ]),
    )
    rows.set(nameKey(cells.name ?? ''), cells)
  }
  const [first = {}] = rows.values()
  const slots = Object.keys(first).flatMap((heading) => {
    const slot = slotOf(heading)
    return slot ? { heading, slot } : []
  })
  if (!first.name || slots.length === 0) throw refusal('it is no plan of this event. Name a .csv file that --out wrote')

  const records = [...rows.values()].flatMap(({ name, record }) => {
    try {
      return record ? Stored.parse(JSON.parse(record)) : []
    } catch {
      throw refusal(`the record of ${name} has been changed. Empty that cell`)
    }
  })
  const issued = new Map<string, Entry>()
  for (const [label, table, sequence, isCancelled, two] of records.flatMap((record) => record.issued)) {
    const [slot, people] = [slotOf(label), two.map(([name, email]) => personOf(name, email))]
    if (slot) issued.set(peopleKey(people), { people, slot, table: table || undefined, sequence, isCancelled })
  }

  const entries = new Map<string, Entry>()
  for (const row of rows.values())
    for (const { heading, slot } of slots.filter(({ heading }) => !/^(rest|away|)$/i.test(row[heading] ?? ''))) {
      const other = rows.get(nameKey(row[heading]))
      if (other && nameKey(other[heading] ?? '') !== nameKey(row.name))
        throw refusal(
          `at ${heading}, ${row.name} has ${other.name}, who has ${other[heading] || 'nobody'}. Make the two agree`,
        )
      const people = [personOf(row.name, row.email), personOf(other?.name ?? row[heading], other?.email)]
      const was = issued.get(peopleKey(people))
      const table = was?.slot.label === slot.label && !was.isCancelled ? was.table : undefined
      entries.set(peopleKey(people), {
        people,
        slot,
        table,
        sequence: 0,
        isPinned: `; ${row.pinned};`.includes(`; ${row[heading]};`),
      })
    }
  const [{ origin = '', revision = 0, clock = clockOf(event) } = {}] = records
  return {
    entries: [...entries.values()],
    issued: [...(records.length > 0 ? issued : entries).values()],
    names: [...rows.values()].map(({ name }) => name),
    banned: [...rows.values()].flatMap(({ name, banned = '' }) =>
      banned.split(/ *; */).flatMap((other) => (other ? [[name, other]] : [])),
    ),
    origin,
    revision,
    clock,
  }
}

const personOf = (name: string, email?: string) => ({ name, ...(email && { email }) })
