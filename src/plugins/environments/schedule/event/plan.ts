/** A real event's plan, as a session records it. */

import { nameKey } from '../../../shared/conference/attendees.ts'
import type { Roster } from '../../../shared/conference/roster/roster.ts'
import type { Pair } from '../../../shared/conference/simulator.ts'
import type { Event, Slot } from '../../../shared/conference/slots.ts'

export type Booking = { slot: number; pair: Pair; table?: string; isPinned?: boolean }

export type Person = { name: string; email?: string }

/** A meeting that is known without its roster or its event, either of which may have changed. */
export type Entry = {
  people: Person[]
  slot: Slot
  table?: string
  isPinned?: boolean
  /** The revision of the plan in which it last changed. */
  sequence: number
  isCancelled?: boolean
}

/** What a later plan needs to know of an earlier one. */
export type Earlier = {
  /** The meetings to keep. */
  entries: Entry[]
  /** What its calendars said, which differs if the plan has been edited by hand since. */
  issued: Entry[]
  names: string[]
  banned: string[][]
  /** The date of the event when it was first planned, which its calendars' ids are made from. */
  origin: string
  revision: number
  /** The length of a meeting, the time zone and the location. With others, every meeting has changed. */
  clock: string
}

export type Plan = {
  event: Event
  roster: Roster
  bookings: Booking[]
  /** By name, the pairs that the organiser has banned. */
  banned: string[][]
  /** What each feature of a pair is worth. */
  weights: Record<string, number>
  /** The plan that was kept, against which changes and cancellations are told. */
  kept?: Earlier
}

export const pairKey = ([a, b]: Pair): number => Math.min(a, b) * 2 ** 16 + Math.max(a, b)

export const peopleKey = (people: Person[]): string => JSON.stringify(people.map(({ name }) => nameKey(name)).sort())

const addresses = ({ people }: Entry) => String(people.map(({ email }) => email).sort())

export const clockOf = ({ minutes, timeZone, location = '' }: Event): string =>
  JSON.stringify([minutes, timeZone, location])

export type Revision = Pick<Earlier, 'origin' | 'revision'> & {
  /** One for each booking. */
  entries: Entry[]
  added: Entry[]
  moved: { from: Entry; to: Entry }[]
  /** By this revision, and by earlier ones. */
  cancelled: Entry[]
  gone: Entry[]
}

/** Sets a plan against the one that it kept. With no change, it is the same revision. */
export function revisionOf({ event, roster, bookings, kept }: Plan): Revision {
  const before = new Map(kept?.issued.map((entry) => [peopleKey(entry.people), entry]))
  const sequence = kept ? kept.revision + 1 : 0
  const [added, moved]: [Entry[], Revision['moved']] = [[], []]
  const entries = bookings.map(({ slot, pair, table, isPinned }): Entry => {
    const people = pair.map((who) => roster.guests[who])
    const to = { people, slot: event.slots[slot], table, isPinned, sequence }
    const found = before.get(peopleKey(people))
    const from = found?.isCancelled ? undefined : found
    before.delete(peopleKey(people))
    const isSame = from?.slot.label === to.slot.label && from.table === table && addresses(from) === addresses(to)
    if (isSame && kept?.clock === clockOf(event)) return { ...to, sequence: from.sequence }
    if (from) moved.push({ from, to })
    else added.push(to)
    return to
  })
  const gone = [...before.values()].filter(({ isCancelled }) => isCancelled)
  const cancelled = [...before.values()].flatMap((entry) =>
    entry.isCancelled ? [] : { ...entry, sequence, isCancelled: true },
  )
  const hasChanged = added.length + moved.length + cancelled.length > 0
  const origin = kept?.origin || (event.slots[0].date ?? '')
  return { origin, revision: hasChanged ? sequence : (kept?.revision ?? 0), entries, added, moved, cancelled, gone }
}

/** For each person and slot, their booking. */
export function agendasOf({
  roster,
  event,
  bookings,
}: Pick<Plan, 'roster' | 'event' | 'bookings'>): (Booking | undefined)[][] {
  const agendas = roster.guests.map(() => event.slots.map((): Booking | undefined => undefined))
  for (const booking of bookings) for (const who of booking.pair) agendas[who][booking.slot] = booking
  return agendas
}

export const partnerIn = ({ pair: [a, b] }: Booking, who: number): number => (a === who ? b : a)
