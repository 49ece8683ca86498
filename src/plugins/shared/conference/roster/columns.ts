/** What each column of a roster is, by the headings that people and ticketing sites give them. */
import { UserError } from 'reins'

/** For each field, patterns of its headings, the surest first. The first field that fits a heading has it. */
const HEADINGS = {
  mustNot: [/^(avoid|bans?|banned|no meeting with)$/],
  must: [/^must meet( with)?$|^required meetings?$/],
  wishes: [/\b(wants?|like|love|hope|hoping|wish(es)?) to meet\b|^(meeting )?requests?$/],
  email: [/^attendee e ?mail( address)?$/, /^(your |work )?e ?mail( address)?$|^mail$/],
  first: [/^(attendee (name )?)?(first|given) name$/],
  last: [/^(attendee (name )?)?((last|family) name|surname)$/],
  name: [
    /^(attendee|guest|participant)( full)? name$/,
    /^(what (is|s) )?(your )?(full )?name$/,
    /^(attendee|guest|participant)$/,
  ],
  role: [
    /^(what (is|s) )?(your )?(job |current )?role$/,
    /^(what (is|s) )?(your )?job( title)?$|^(position|occupation)$/,
    /^title$/,
  ],
  company: [
    /^(what (is|s) )?(your )?(company|organi[sz]ation|employer|affiliation)( name)?$|\b(where do you work|company do you work)\b/,
  ],
  interests: [/^(interests?|topics)$/, /\b(interests|interested in|topics)\b/],
  away: [/\b(unavailab\w+|busy)\b/],
  availability: [
    /^(availability|available|available slots|slots)$/,
    /\bavailab(le|ility)\b|^(which|what) (days?|slots|times)\b|^when (can|are|will) you\b/,
  ],
  status: [
    /^(rsvp|rsvp status|approval status|attendee status)$/,
    /^((order|registration|guest) )?status$|^(attending|going)$|^(will|can|are) you (be )?(attend|com|join|mak)/,
  ],
  seniority: [/^seniority$/],
  introversion: [/^introversion$/],
  energy: [/^energy$/],
  mood: [/^mood$/],
  timestamp: [/^timestamp$/],
}
export type Field = keyof typeof HEADINGS
/** For each field, its headings, the surest first. */
export type Columns = Partial<Record<Field, string[]>>

const NEGATIVE = /\b(not|t|never|unable|cannot|cant|dont|exclude\w*)\b/
const OF_PAIRS = /\b(meet|pair\w*|match\w*|exclude\w*)\b/
const OF_TIME = /\b(avail\w*|free|attend|make|times?|days?|slots?|when)\b/

/** Leaving out such a column might book people who are away, or who must not meet. */
const MATTERS =
  /\b(avail\w*|meet|avoid|conflicts?|away|blocked|rsvp|attend|attending|cancell?ed|arriv\w+|leaving|departure)\b|^(day|slot) ?\d|^\d\d? \d\d\b/

/** A note in brackets, as in "Energy (0-1)", is no part of a heading. */
function wordsIn(heading: string): string {
  const plain = heading
    .replace(/\([^()]*\)/g, '')
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .replace('#', ' number')
  return (
    plain
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.join(' ') ?? ''
  )
}

/** It has a "not", if only in brackets, and is about whom or when someone can meet. */
function isNegative(heading: string): boolean {
  const words = wordsIn(heading.replace(/[()]/g, ' '))
  return NEGATIVE.test(words) && (OF_TIME.test(words) || OF_PAIRS.test(words))
}

export function fieldOf(heading: string): { field: Field; rank: number } | undefined {
  const words = wordsIn(heading)
  // Read by its other words, a negative heading would mean its opposite.
  if (NEGATIVE.test(words) && OF_TIME.test(words) !== OF_PAIRS.test(words))
    return { field: OF_TIME.test(words) ? 'away' : 'mustNot', rank: 0 }
  if (isNegative(heading)) return undefined
  for (const [field, patterns] of Object.entries(HEADINGS)) {
    const rank = patterns.findIndex((pattern) => pattern.test(words))
    if (rank >= 0) return { field: field as Field, rank }
  }
}

export function columnsOf(file: string, all: string[], ignored: string[]): Columns {
  const headings = all.filter((heading) => !ignored.map(wordsIn).includes(wordsIn(heading)))
  const known = headings.flatMap((heading) =>
    fieldOf(heading) ? [{ heading, field: 'name' as Field, rank: 0, ...fieldOf(heading) }] : [],
  )
  const passOver = (heading: string) => `or pass over it with --set schedule.ignore='${heading.replace(/[',]/g, ' ')}'`
  const columns: Columns = {}
  for (const { heading, field, rank } of known.sort((one, other) => one.rank - other.rank)) {
    const earlier = columns[field]?.at(-1)
    // Two of these could disagree, and neither may be dropped in silence.
    if (earlier && (rank === fieldOf(earlier)?.rank || field === 'availability') && field !== 'status')
      throw new UserError(
        `${file} has two columns for one thing, "${earlier}" and "${heading}". Join them, ${passOver(heading)}`,
      )
    columns[field] = [...(columns[field] ?? []), heading]
  }
  const doubtful = headings.find(
    (heading) => !fieldOf(heading) && (MATTERS.test(wordsIn(heading)) || isNegative(heading)),
  )
  if (doubtful)
    throw new UserError(
      `${file} has the column "${doubtful}", which may matter. Name it availability, unavailable, must_meet, must_not_meet, wants_to_meet or status, ${passOver(doubtful)}`,
    )
  if (!columns.name && !columns.first && all.length > 0)
    throw new UserError(`${file} needs a column "name". It has ${all.map((each) => `"${each}"`).join(', ')}.`)
  return columns
}
