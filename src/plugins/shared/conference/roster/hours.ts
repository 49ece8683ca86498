/** Clock times and dates within an availability: "1-3pm", "after 14:00", "Tuesday", "14 May". Each gives slots, from 0. */
import { BadRow } from 'reins'
import { type Event, type Slot, WEEKDAYS } from '../slots.ts'

const MONTHS = 'january february march april may june july august september october november december'.split(' ')
const MONTH = `(?:${MONTHS.map((name) => `${name.slice(0, 3)}(?:${name.slice(3)})?`).join('|')}|sept)\\b`
const DATE = String.raw`\d{4}-\d\d-\d\d|\b${MONTH}\.? \d\d?(?:st|nd|rd|th)?\b(?![:.]\d| ?[ap]m)(?:,? \d{4})?|\b\d\d?(?:st|nd|rd|th)? (?:of )?${MONTH}(?:,? \d{4})?`
const SURE = String.raw`(?:\d\d?(?:[:.h]\d\d)(?::00)?(?: ?[ap]m\b)?|(?<!days? )\d\d? ?[ap]m\b|\d\d?h\b|noon|midday)`
const ANY = String.raw`(?:${SURE}|\d\d?\b)`
const BOUND = '(?:after|from|before|until|till|by|leaving at|leaves? at|arriving at|arrives? at)'
const HOURS = String.raw`(?:from |between )?(?:${SURE}(?:-| until | till )${ANY}|(?<!days? )\d\d?(?:-| until | till )${SURE})|between ${ANY} and ${ANY}|from ${ANY}(?:-| until | till )${ANY}|${BOUND} ${ANY}|${SURE}(?: on(?:wards?)?\b)?`

/** Finds either in lower-case text whose ranges are written with a hyphen. */
export const DATE_OR_HOURS = `${DATE}|${HOURS}`
const [IS_DATE, IS_HOURS] = [DATE, HOURS].map((pattern) => new RegExp(`^(?:${pattern})$`))
/** An hour below this, with no am and no 0 before it, is in the afternoon. */
const EARLIEST_HOUR = 8

export const slotsWhere = ({ slots }: Event, fits: (slot: Slot) => boolean): number[] =>
  slots.flatMap((slot, at) => (fits(slot) ? at : []))

/** Nothing, unless the word is a date, a weekday or a range of weekdays. */
export function slotsOnDays(word: string, event: Event): number[] | undefined {
  const weekdays = word
    .split('-')
    .map((end) => WEEKDAYS.findIndex((name) => end.length > 2 && `${name.toLowerCase()}s`.startsWith(end)))
  if (weekdays.includes(-1) && !IS_DATE.test(word)) return undefined
  if (!event.slots[0].date)
    throw new BadRow(`has "${word}", but the event has no dates; set schedule.event or schedule.start`)
  const [first, last = first] = weekdays
  const month = MONTHS.findIndex((name) => word.includes(name.slice(0, 3)))
  const found = slotsWhere(event, ({ date = '' }) => {
    const day = new Date(date)
    if (!IS_DATE.test(word)) return (day.getUTCDay() - first + 7) % 7 <= (last - first + 7) % 7
    return month < 0 ? date === word : day.getUTCMonth() === month && day.getUTCDate() === Number(/\d+/.exec(word))
  })
  if (found.length === 0) throw new BadRow(`names "${word}", which is no day of the event`)
  return found
}

/** Nothing, unless the word gives hours. To be free takes the whole of a slot, and to be busy any part of it. */
export function slotsInHours(word: string, event: Event, isBusy: boolean): number[] | undefined {
  if (!IS_HOURS.test(word)) return undefined
  const ends = word.match(new RegExp(ANY, 'g')) ?? []
  let [from, to] = ends.map(minutesIn)
  if (ends.length > 1) {
    // In "9-11pm" the first takes the second's half of the day, and in "11-1pm" it cannot.
    if (/pm$/.test(word) && !/am/.test(ends[0] ?? '') && from + 720 < to) from += 720
    if (/am$/.test(word) && from > to) from -= 720
    if (to <= from && to < 720 && !/[ap]m$/.test(word)) to += 720
    if (to <= from) throw new BadRow('ends before it begins')
  } else if (/^(before|until|till|by|leav)/.test(word)) [from, to] = [0, from]
  else if (/^(after|from|arriv)|on(wards?)?$/.test(word) && !/^noon$/.test(word)) to = Infinity
  else {
    const found = slotsWhere(event, ({ minutes }) => minutes === from)
    if (found.length === 0) throw new BadRow(`names "${word}", when no slot begins; give a range, such as 13:00-15:00`)
    return found
  }
  return slotsWhere(event, ({ minutes: start }) =>
    isBusy ? start < to && start + event.minutes > from : start >= from && start + event.minutes <= to,
  )
}

function minutesIn(text: string): number {
  const [hour = 12, minute = 0] = text.match(/\d+/g)?.map(Number) ?? []
  if (hour > 24 || minute > 59 || (hour > 12 && /am$/.test(text))) throw new BadRow(`has "${text}", which is no time`)
  const isLate = /pm$/.test(text) || (hour < EARLIEST_HOUR && !/^0|am$/.test(text))
  return 60 * (/am$/.test(text) || isLate ? (hour % 12) + (isLate ? 12 : 0) : hour) + minute
}
