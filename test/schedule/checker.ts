/** Makes events, and checks a plan's CSV against them. It shares no code with the planner. */
import { parse } from 'csv-parse/sync'
import { stringify } from 'csv-stringify/sync'

const TITLES = ['CEO', 'CTO', 'Partner (VC)', 'Senior Engineer', 'Head of Sales', 'PhD student', 'Designer', 'Lawyer']
const TOPICS = ['robots', 'health', 'finance', 'climate', 'security', 'games']
const HOURS = {
  '': [0, 8],
  '13:00-15:00': [0, 4],
  'after 2pm': [2, 8],
  '2:30 - 4:30 PM': [3, 7],
  'until 16:00': [0, 6],
}
const SLOTS = 8

export function madeEvent(size: number, tables: number, seed = 1) {
  let state = seed
  const draw = (count: number) => {
    state = (state * 48271) % 2147483647
    return state % count
  }
  const people = Array.from({ length: size }, (_, at) => {
    const availability = draw(2) ? '' : Object.keys(HOURS)[draw(5)]
    const interests = [TOPICS[draw(6)], TOPICS[draw(6)]].join(', ')
    const own = { role: TITLES[draw(8)], company: `Firm ${draw(size / 2)}`, interests, availability }
    return { name: `Person ${at}`, email: `p${at}@example.org`, ...own, must_meet: '', must_not_meet: '', rsvp: 'yes' }
  })
  // Everyone's hours hold 14:30, so a pair that shares nobody with another can always be met.
  for (let at = 0; at + 3 < size; at += 5) {
    people[at].must_meet = people[at + 1].name
    people[at + 2].must_not_meet = [...new Set([at, at + 3, draw(size)])]
      .flatMap((who) => (who === at + 2 ? [] : people[who].name))
      .join('; ')
  }
  const slots = Array.from({ length: SLOTS }, (_, at) => `2030-05-14T${13 + (at >> 1)}:${at % 2 ? 30 : '00'}`)
  const event = { slots, minutes: 25, timeZone: 'Europe/Paris', tables, organizer: 'The Host <host@example.org>' }
  return { people, event }
}

export const csvOf = (people: object[]): string => stringify(people, { header: true })

/** Each as "slot name name", with the names in order. */
export function meetingsIn(csv: string): string[] {
  const rows: string[][] = parse(csv, { bom: true, from: 2 })
  return rows.flatMap((row) =>
    row
      .slice(-SLOTS)
      .flatMap((other, slot) => (/^(rest|away)$/.test(other) || other < row[0] ? [] : `${slot}|${row[0]}|${other}`)),
  )
}

export function violationsIn(csv: string, { people, event }: ReturnType<typeof madeEvent>): string[] {
  const rows = new Map<string, string[]>(parse(csv, { bom: true, from: 2 }).map((row) => [row[0], row.slice(-SLOTS)]))
  const coming = people.filter(({ rsvp }) => rsvp === 'yes')
  const faults = rows.size === coming.length ? [] : ['the wrong people']
  const counts: Record<string, number[]> = {}
  for (const { name, availability, must_meet, must_not_meet } of coming) {
    const cells = rows.get(name) ?? []
    const met = cells.filter((cell) => !/^(rest|away)$/.test(cell))
    const [from, to] = HOURS[availability]
    counts[availability] = [...(counts[availability] ?? []), met.length]
    for (const [slot, other] of cells.entries()) {
      if ((slot < from || slot >= to) !== (other === 'away')) faults.push(`${name} has the wrong hours`)
      if (met.includes(other) && rows.get(other)?.[slot] !== name) faults.push(`${name} meets ${other} alone`)
    }
    if (new Set(met).size < met.length) faults.push(`${name} meets someone twice`)
    if (rows.has(must_meet) && !met.includes(must_meet)) faults.push(`${name} misses ${must_meet}`)
    if (must_not_meet.split('; ').some((other) => met.includes(other))) faults.push(`${name} meets a banned one`)
  }
  for (const [hours, all] of Object.entries(counts))
    if (Math.max(...all) - Math.min(...all) > 2 || Math.min(...all) === 0) faults.push(`unfair shares at "${hours}"`)
  const meetings = meetingsIn(csv)
  for (let slot = 0; slot < SLOTS; slot++)
    if (meetings.filter((each) => each.startsWith(`${slot}|`)).length > event.tables)
      faults.push(`too many at slot ${slot}`)
  return faults
}
