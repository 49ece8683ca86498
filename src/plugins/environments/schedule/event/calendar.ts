/**
 * A plan as iCalendar (RFC 5545), and its changes as invitations and cancellations (RFC 5546).
 * The ical-generator package writes a name with a double quote in it as an invalid parameter.
 */

import { createHash } from 'node:crypto'
import { UserError } from 'reins'
import { nameKey } from '../../../shared/conference/attendees.ts'
import { clockAt } from '../../../shared/conference/slots.ts'
import { introduced } from '../guests.ts'
import { type Entry, type Person, type Plan, peopleKey, revisionOf } from './plan.ts'
import { Scorer } from './scorer.ts'

const MINUTE = 60_000
const LINE_BYTES = 75

/** `isNews` is true of what this revision has changed. */
type Written = { people: Person[]; lines: string; isCancelled: boolean; isNews: boolean }

/** Every meeting, with those that the plan has cancelled, so that importing it again updates a calendar. */
export function calendarOf(plan: Plan): string {
  return fileOf(eventsOf(plan))
}

/** A calendar for each person. With an organizer, also a message for each meeting, with those of earlier revisions set apart. */
export async function calendarsOf(plan: Plan): Promise<Uint8Array> {
  const events = eventsOf(plan)
  const agendas = new Map<string, { name: string; own: Written[] }>()
  for (const event of events)
    for (const { name } of event.people)
      agendas
        .set(nameKey(name), agendas.get(nameKey(name)) ?? { name, own: [] })
        .get(nameKey(name))
        ?.own.push(event)
  const { strToU8, zipSync } = await import('fflate')
  const files: Record<string, Uint8Array> = {}
  const taken = new Set<string>()
  function add(folder: string, name: string, text: string): void {
    const stem = `${folder}/${[...name.replace(/[^\p{L}\p{M}\p{N}]+/gu, '-')].slice(0, 60).join('')}`
    let path = stem
    for (let copy = 2; taken.has(path.toLowerCase()); copy++) path = `${stem}-${copy}`
    taken.add(path.toLowerCase())
    files[`${path}.ics`] = strToU8(text)
  }
  for (const { name, own } of agendas.values()) add('people', name, fileOf(own))
  for (const event of plan.event.organizer ? events : []) {
    if (!event.people.some(({ email }) => email)) continue
    const [folder, method] = event.isCancelled ? ['cancellations', 'CANCEL'] : ['invitations', 'REQUEST']
    add(
      event.isNews ? folder : `earlier/${folder}`,
      event.people.map(({ name }) => name).join(' and '),
      fileOf([event], method),
    )
  }
  return zipSync(files, { level: 1 })
}

function fileOf(events: Written[], method?: string): string {
  const head = [
    'BEGIN:VCALENDAR',
    'VERSION:2.0',
    'PRODID:-//Reins//Schedule//EN',
    ...(method ? [`METHOD:${method}`] : []),
  ]
  return `${head.join('\r\n')}\r\n${events.map(({ lines }) => lines).join('')}END:VCALENDAR\r\n`
}

function eventsOf(plan: Plan): Written[] {
  const { slots, minutes, timeZone, organizer, location } = plan.event
  if (!slots[0].date) throw new UserError('A calendar needs the date of day 1. Add --set schedule.start=YYYY-MM-DD.')
  const { origin, revision, entries, cancelled, gone } = revisionOf(plan)
  if (entries.length + cancelled.length === 0)
    throw new UserError('The schedule has no meetings to put in a calendar. Try another policy.')
  const scorer = new Scorer(plan.roster, plan.weights)
  const copies = new Map<string, number>()
  const instants = new Map<number, number>()
  const now = stamp(Date.now())

  function write({ people: given, slot, table, sequence }: Entry, description?: string): Written {
    const people = given.toSorted((one, other) => (one.name < other.name ? -1 : 1))
    // Two people keep their id wherever their meeting moves. Only in the simulator can they meet again.
    const key = peopleKey(people)
    copies.set(key, (copies.get(key) ?? 0) + 1)
    const id = createHash('sha256')
      .update(`${origin} ${key} ${copies.get(key)}`)
      .digest('hex')
      .slice(0, 32)
    const onClock = Date.parse(slot.date ?? '') + slot.minutes * MINUTE
    const begins = instants.get(onClock) ?? (timeZone ? instantOf(onClock, timeZone) : onClock)
    instants.set(onClock, begins)
    const zone = timeZone ? 'Z' : ''
    const place = [table, location].filter(Boolean).join(', ')
    const lines = [
      'BEGIN:VEVENT',
      `UID:${id}@reins`,
      `SEQUENCE:${sequence}`,
      `DTSTAMP:${now}Z`,
      `DTSTART:${stamp(begins)}${zone}`,
      `DTEND:${stamp(begins + minutes * MINUTE)}${zone}`,
      `STATUS:${description ? 'CONFIRMED' : 'CANCELLED'}`,
      `SUMMARY:${escaped(people.map(({ name }) => name).join(' and '))}`,
      ...(place ? [`LOCATION:${escaped(place)}`] : []),
      // Google Calendar reads a description as HTML.
      ...(description ? [`DESCRIPTION:${escaped(description).replaceAll('<', '‹')}`] : []),
      // Attendees may be listed only beside an organizer.
      ...(organizer
        ? [...addressOf('ORGANIZER', organizer), ...people.flatMap((each) => addressOf('ATTENDEE', each))]
        : []),
      'END:VEVENT',
    ]
    const isNews = sequence === revision
    return { people, isNews, isCancelled: !description, lines: lines.map((line) => `${folded(line)}\r\n`).join('') }
  }

  const held = plan.bookings.map(({ pair }, at) => {
    const two = pair.map((who) => introduced(plan.roster.guests[who]))
    return write(entries[at], `${two.join(' meets ')}: ${scorer.reason(pair, false)}.`)
  })
  return [...held, ...[...cancelled, ...gone].map((entry) => write(entry))]
}

function addressOf(property: string, { name, email }: Partial<Person>): string[] {
  const called = name ? `;CN="${name.replaceAll('"', "'").replaceAll('^', '^^')}"` : ''
  return email ? [`${property}${called}:mailto:${encodeURI(email)}`] : []
}

/** The instant at which a zone's clocks show `onClock`, which is a local time written as if it were UTC. */
function instantOf(onClock: number, timeZone: string): number {
  const offsetAt = (instant: number) => Date.parse(`${clockAt(instant, timeZone).replace(' ', 'T')}Z`) - instant
  // Twice, since the clocks may change between the first guess and the answer.
  return onClock - offsetAt(onClock - offsetAt(onClock))
}

function stamp(time: number): string {
  return new Date(time).toISOString().slice(0, 19).replace(/[-:]/g, '')
}

function escaped(text: string): string {
  return text.replace(/[\\;,]/g, '\\$&').replaceAll('\n', '\\n')
}

/** The limit counts bytes, and no character may be cut in two. */
function folded(line: string): string {
  if (Buffer.byteLength(line) <= LINE_BYTES) return line
  const parts = ['']
  let bytes = 0
  for (const character of line) {
    bytes += Buffer.byteLength(character)
    if (bytes > LINE_BYTES) {
      parts.push(' ')
      bytes = 1 + Buffer.byteLength(character)
    }
    parts[parts.length - 1] += character
  }
  return parts.join('\r\n')
}
