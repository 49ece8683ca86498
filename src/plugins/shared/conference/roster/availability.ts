/** Reads when someone can meet, as people type it: "day 1; day 2 morning", "afternoons", "Tue 1-3pm", "not day 3". */
import { BadRow } from 'reins'
import { TIMES } from '../simulator.ts'
import type { Event } from '../slots.ts'
import { DATE_OR_HOURS, slotsInHours, slotsOnDays, slotsWhere } from './hours.ts'

const EXCEPT = /\b(?:except|but not|(?<=\b(?:all|any ?time|all day) )but|not available|not|unavailable|busy)\b/
/** After a "not", these start on when they are free, and it is unclear where that begins. */
const TURNS_BACK = /\b(only|free|available|flexible)\b/
const NEVER = /^(none|never|no|unavailable|not available)$/
const WORD = new RegExp(String.raw`${DATE_OR_HOURS}|\d+(?:\.0+\b)?(?:-\d+)?|\p{L}+(?:-\p{L}+)?|[^\s,&+/:.()]`, 'gu')
const EVERYTHING = /^(all|any|anytime|always|yes|available|every|whole|full|both|flexible|free|all-day)$/
const FILLER = /^(times?|only|and|or|on|in|the|of|for|at)$/
const SHORT_TIMES: Record<string, string> = { am: 'morning', pm: 'afternoon', eve: 'evening' }
const EXAMPLE = 'write it as "13:00-15:00", "day 1; day 2 morning" or "slots 1-3, 7"'
const UNCLEAR = `is unclear; ${EXAMPLE}`

/** The slots of some days and those of some times of day, which narrow each other. */
type Period = Partial<Record<'days' | 'times', number[]>>

/** The slots, from 0. With `isBusy` the text says when they are away, and so do the slots. */
export function readAvailability(typed: string, event: Event, isBusy = false): number[] {
  const text = typed
    .toLowerCase()
    .replace(/\b([ap])\.m\.?|(?<=\d)([ap])\.m\.?/g, '$1$2m')
    .replace(/(?<=\d{4}-\d\d-\d\d)t/g, ' ')
    .replace(/\s*(?:\p{Pd}|\bto\b|\bthrough\b)\s*/gu, '-')
    .replace(/(?<=\d)-(?:day|slot) ?(?=\d+ *($|[,;]))/g, '-')
    .replace(/(?<=\d|day)-(?=morning|afternoon|evening|[ap]m)/g, ' ')
    .replace(/(?<=day|day \d)-(?=\d\d?:\d)/g, ' ')
  try {
    if (/^(n\/a|-+)$/.test(text)) throw new BadRow('could mean always or never; write "all" or "none"')
    const slots = NEVER.test(text) ? [] : slotsIn(text, event, isBusy)
    // With hours of their own, someone may really miss every slot.
    if (slots.length === 0 && !event.isOwn && !isBusy) throw new BadRow('leaves no slot')
    return slots
  } catch (error) {
    throw error instanceof BadRow ? new BadRow(`the availability "${typed}" ${error.message}`) : error
  }
}

/** Each clause adds slots, less its own exceptions. One that is only an exception takes from all the others. */
function slotsIn(text: string, event: Event, isBusy: boolean): number[] {
  const every = [...event.slots.keys()]
  const added: number[][] = []
  const removed: number[] = []
  let hasRemoved = false
  for (const clause of text.split(/[;|]/).filter((each) => each.trim())) {
    const [only, ...exceptions] = clause.split(EXCEPT)
    if (exceptions.some((phrase) => TURNS_BACK.test(phrase)) || (isBusy && TURNS_BACK.test(only.replace('only', ''))))
      throw new BadRow(UNCLEAR)
    const excepted = exceptions.flatMap((phrase) => slotsNamed(phrase, event, !isBusy) ?? every)
    const named = only.trim() ? slotsNamed(only, event, isBusy) : undefined
    // In "not day 1; day 2", day 2 could be meant either way.
    if (hasRemoved && exceptions.length === 0) throw new BadRow(UNCLEAR)
    hasRemoved ||= !named && exceptions.length > 0
    if (!named) removed.push(...excepted)
    if (only.trim()) added.push((named ?? every).filter((slot) => !excepted.includes(slot)))
  }
  return every.filter((slot) => (added.length === 0 || added.flat().includes(slot)) && !removed.includes(slot))
}

/** Nothing for "all" and its like. */
function slotsNamed(phrase: string, event: Event, isBusy: boolean): number[] | undefined {
  const found = [...phrase.matchAll(WORD)]
  const words = found.map(([word]) => word)
  const isLong = event.slots[event.slots.length - 1].day > 1
  if (isLong && /arriv|leav/.test(phrase))
    throw new BadRow('does not say what holds on each day; write it as "Tue after 1pm; Wed"')
  const slots: number[] = []
  const periods: Period[] = []
  let last: keyof Period | undefined
  let counts: string | undefined
  /** What the last time was: a part of the day, one end of a stretch, or hours. */
  let form: 'part' | 'end' | 'hours' | undefined
  let isListed = false

  function add(kind: keyof Period, values: number[], own?: typeof form): void {
    const period = periods.at(-1)
    // "after 1pm and before 3pm" and "morning until 10" are one stretch. "after 4pm or before 2pm" is two.
    const narrows =
      kind === last && ((own === 'end' && form === 'end') || (!isListed && (own === 'part') !== (form === 'part')))
    const both = period?.[kind]?.filter((slot) => values.includes(slot)) ?? []
    if (!period || (kind !== last && period[kind])) periods.push({ [kind]: values })
    else period[kind] = narrows && both.length > 0 ? both : [...(period[kind] ?? []), ...values]
    form = own
    last = kind
    isListed = false
  }

  for (const [at, word] of words.entries()) {
    const gap = phrase.slice(at > 0 ? found[at - 1].index + words[at - 1].length : 0, found[at].index)
    isListed ||= /[,&+/]/.test(gap) || /^(and|or)$/.test(word)
    const [days, hours] = [slotsOnDays(word, event), slotsInHours(word, event, isBusy)]
    if (days) add('days', days)
    else if (hours)
      add('times', hours, /^(after|from|before|until|till|by|arriv|leav)\D+[^-]+$/.test(word) ? 'end' : 'hours')
    else if (/^(days?|d|slots?)$/.test(word)) {
      counts = word[0]
      // "day 1, day 2 morning" is two periods, where "days 1, 2 morning" is one.
      last = undefined
    } else if (/^\d/.test(word) && counts === 'd') {
      const numbers = numbersIn(word, 'day', event.slots[event.slots.length - 1].day)
      add(
        'days',
        slotsWhere(event, ({ day }) => numbers.includes(day)),
      )
    } else if (/^\d/.test(word)) {
      if (event.isOwn && !counts) throw new BadRow(`has "${word}", which could be hours or slots; ${EXAMPLE}`)
      slots.push(...numbersIn(word, 'slot', event.slots.length).map((number) => number - 1))
    } else if (!FILLER.test(word) && !EVERYTHING.test(word)) {
      const times = timesIn(word)
      add(
        'times',
        slotsWhere(event, ({ time }) => times.includes(time)),
        'part',
      )
    }
  }
  // Beside a day or a time of day, a number could be a day, an hour, or a slot of that day.
  if (slots.length > 0 && periods.length > 0) throw new BadRow(UNCLEAR)
  if (slots.length > 0) return slots
  const holds = (slot: number) => periods.some((period) => Object.values(period).every((own) => own.includes(slot)))
  if (periods.length > 0) return [...event.slots.keys()].filter(holds)
  if (words.some((word) => EVERYTHING.test(word))) return undefined
  throw new BadRow(UNCLEAR)
}

function numbersIn(word: string, unit: string, most: number): number[] {
  const ends = word.split('-').map(Number)
  const stray = ends.find((end) => end < 1 || end > most)
  if (stray !== undefined) throw new BadRow(`names ${unit} ${stray}, and the ${unit}s are 1 to ${most}`)
  return range(ends)
}

function timesIn(word: string): number[] {
  const ends = word.split('-').map((end) => TIMES.indexOf(SHORT_TIMES[end] ?? end.replace(/s$/, '')))
  if (ends.includes(-1)) throw new BadRow(`has "${word}", which is no day, time of day or slot; ${EXAMPLE}`)
  return range(ends)
}

function range([first, last = first]: number[]): number[] {
  if (last < first) throw new BadRow('ends before it begins')
  return Array.from({ length: last - first + 1 }, (_, at) => first + at)
}
