/** When and where people meet: the user's own event, or else three days of three slots. */
import { readFile } from 'node:fs/promises'
import { columnKey, UserError } from 'reins'
import { z } from 'zod'
import { dayOf, SLOTS, TIMES, timeOf } from './simulator.ts'

export type Slot = {
  /** Its column in a plan. */
  label: string
  /** From 1. */
  day: number
  /** Morning, afternoon or evening, from 0. */
  time: number
  /** On the event's own clock, since midnight. */
  minutes: number
  date?: string
}

export type Event = {
  slots: Slot[]
  minutes: number
  timeZone: string
  /** Without any, there is room for everyone. */
  tables?: string[]
  name?: string
  location?: string
  organizer?: { name?: string; email: string }
  /** It is from the user's file, so its slots go by the clock. */
  isOwn?: boolean
}

/** What holds where there is no event file, or where it is silent. */
type Clock = { start: string; times: string[]; minutes: number; timeZone: string }

export const USUAL_CLOCK: Clock = { start: '', times: ['10:00', '14:00', '18:00'], minutes: 30, timeZone: '' }
export const DAY_MS = 86_400_000
export const WEEKDAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday']
const MOST = { slots: 100, tables: 5000 }
const [NOON, EVENING] = [12 * 60, 17 * 60]
const SLOT = /^(\d{4}-\d\d-\d\d)[T ](\d\d?:\d\d)(?::00(?:\.0+)?)?(Z|[+-]\d\d:?\d\d)?$/
const EMAIL = /^[^\s@<>,;:"]+@[^\s@<>,;:"]+$/
const OTHER_KEYS: Record<string, string> = {
  organiser: 'organizer',
  rooms: 'tables',
  title: 'name',
  timezone: 'timeZone',
}

const line = z
  .union([z.string(), z.number()])
  .transform((text) => `${text}`.replace(/[\s\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu, ' ').trim())
const organizer = z.preprocess(
  (given) => {
    if (typeof given !== 'string') return given
    const [name, email] = given.includes('<') ? given.split(/[<>]/) : [undefined, given.replace(/^mailto:/i, '')]
    return { name, email: email.trim() }
  },
  z.object({ name: line.optional(), email: z.string().regex(EMAIL, 'write it as "Name <name@example.org>"') }),
)
const File = z.strictObject({
  slots: z.array(z.string().trim().regex(SLOT, 'write each as 2030-05-14T13:00')).min(1).max(MOST.slots),
  minutes: z.int().positive().optional(),
  timeZone: z.string().refine(isTimeZone, 'name a zone such as Europe/Paris').optional(),
  tables: z
    .union(
      [z.int().positive().max(MOST.tables), z.array(line).min(1).max(MOST.tables)],
      'give a count or a list of names',
    )
    .optional(),
  name: line.optional(),
  location: line.optional(),
  organizer: organizer.optional(),
})

export function usualEvent({ start, times, minutes, timeZone }: Clock): Event {
  const slots = Array.from({ length: SLOTS }, (_, slot): Slot => {
    const [day, time] = [dayOf(slot), timeOf(slot)]
    const date = start && new Date(Date.parse(start) + (day - 1) * DAY_MS).toISOString().slice(0, 10)
    return { label: `day ${day} ${TIMES[time]}`, day, time, minutes: minutesOf(times[time]), ...(date && { date }) }
  })
  return { slots, minutes, timeZone }
}

export async function readEvent(options: Clock & { event: string }): Promise<Event> {
  const { event: file } = options
  if (!file) return usualEvent(options)
  const refusal = (fault: string) => new UserError(`Mend ${file}, and try again: ${fault}.`)
  const bytes = await readFile(file).catch(({ code }) => {
    throw new UserError(`Cannot read the event ${file} (${code}). Check its name.`)
  })
  const { parseDocument } = await import('yaml')
  const parsed = parseDocument(new TextDecoder().decode(bytes))
  if (parsed.errors.length > 0) throw refusal(parsed.errors[0].message.split(/:?\n/)[0])
  const fields = Object.entries(Object(parsed.toJS())).map(([key, value]) => [
    OTHER_KEYS[columnKey(key)] ?? columnKey(key),
    value,
  ])
  const { data, error } = File.safeParse(Object.fromEntries(fields))
  if (error) throw refusal(`${error.issues[0].path.join('.') || 'the event'}: ${error.issues[0].message}`)

  const { minutes = options.minutes, timeZone = options.timeZone, tables: given, slots: typed, ...rest } = data
  const starts = typed.map((text) => {
    const [, date, time, offset] = SLOT.exec(text) ?? []
    const clock = `${date} ${time.padStart(5, '0')}`
    if (!z.iso.datetime().safeParse(`${clock.replace(' ', 'T')}:00Z`).success) throw refusal(`"${text}" is no time`)
    if (offset && !timeZone) throw refusal(`"${text}" has an offset, so give the event's timeZone too`)
    return offset ? clockAt(Date.parse(`${clock.replace(' ', 'T')}${offset}`), timeZone) : clock
  })
  starts.sort()
  const onClock = (start: string) => Date.parse(`${start.replace(' ', 'T')}Z`)
  const early = starts.findIndex((start, at) => at > 0 && onClock(start) < onClock(starts[at - 1]) + minutes * 60_000)
  if (early > 0)
    throw refusal(`the slot at ${starts[early]} begins before the ${minutes} minutes of the one before it end`)
  const tables = typeof given === 'number' ? Array.from({ length: given }, (_, at) => `Table ${at + 1}`) : given
  if (tables && (new Set(tables).size < tables.length || tables.some((name) => !name || name.includes(';'))))
    throw refusal('each table needs a name of its own, with no semicolon')
  const dates = [...new Set(starts.map((start) => start.slice(0, 10)))]
  const slots = starts.map((start) => ({ ...slotAt(start), day: dates.indexOf(start.slice(0, 10)) + 1 }))
  return { ...rest, slots, minutes, timeZone, tables, isOwn: true }
}

/** From "2030-05-14 13:00". The weekday in its label keeps a spreadsheet from rewriting it as a date. */
export function slotAt(start: string): Slot {
  const [date, clock] = start.split(' ')
  const minutes = minutesOf(clock)
  const label = `${WEEKDAYS[new Date(date).getUTCDay()].slice(0, 3)} ${start}`
  return { label, day: 1, time: Number(minutes >= NOON) + Number(minutes >= EVENING), minutes, date }
}

/** What a zone's clocks show at an instant. Swedish dates are written in ISO order. */
export function clockAt(instant: number, timeZone: string): string {
  return new Date(instant).toLocaleString('sv', { timeZone }).slice(0, 16)
}

/** As short as tells it from the event's other slots. */
export function shortLabel({ slots, isOwn }: Event, { label, day }: Slot): string {
  if (!isOwn) return label
  return slots.at(-1)?.day === 1
    ? label.slice(-5)
    : `${(slots.at(-1)?.day ?? day) > 7 ? label.slice(9, 14) : label.slice(0, 3)} ${label.slice(-5)}`
}

/** Since midnight. */
export function minutesOf(time: string): number {
  const [hours, minutes] = time.split(':').map(Number)
  return 60 * hours + minutes
}

export function isTimeZone(timeZone: string): boolean {
  try {
    return timeZone === '' || Boolean(new Intl.DateTimeFormat('en', { timeZone }))
  } catch {
    return false
  }
}
