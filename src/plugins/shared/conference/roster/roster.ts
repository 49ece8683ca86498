/** Reads the user's own attendees. A plan that silently lacked someone would be worse than none, so any fault refuses it. */
import { stripVTControlCharacters } from 'node:util'
import { BadRow, type DataRecord, type FileLine, readRecords, UserError } from 'reins'
import { type Guest, MOST_ATTENDEES, nameKey } from '../attendees.ts'
import type { Pair } from '../simulator.ts'
import { type Event, USUAL_CLOCK, usualEvent } from '../slots.ts'
import { readAvailability } from './availability.ts'
import { kindOf, readEmail, readSeniority, readShare, readStatus, saysNo } from './cells.ts'
import { type Columns, columnsOf, type Field, fieldOf } from './columns.ts'

/** Pairs are places among the guests. In a wish, the first asked for the second. */
export type Roster = { guests: Guest[]; must: Pair[]; mustNot: Pair[]; wishes: Pair[]; notes: string[] }

export interface Reading {
  event?: Event
  /** Headings to pass over. */
  ignore?: string[]
  /** Those of an earlier plan. Others may still name one whose row has gone. */
  formerNames?: string[]
}

type Cells = Partial<Record<Field, string>>
type Parser<Value> = (text: string, number: number, field: Field) => Value
type Report = (fault: string) => void
type Row = { line: number; cells: Cells; guest: Guest; report: Report }

const LONGEST_CELL = 2000
const LISTS: Field[] = ['availability', 'away', 'interests', 'must', 'mustNot', 'wishes']
const NOBODY = /^(none|nobody|no one|n\/?a|no|-+)$/i
const MOST_NAMED = 6
/** Of an export, most rows may be of people who do not come. */
const MOST_ROWS = 10 * MOST_ATTENDEES

export async function readRoster(file: string, reading: Reading = {}): Promise<Roster> {
  const { event = usualEvent(USUAL_CLOCK), ignore = [], formerNames = [] } = reading
  const records: FileLine[] = []
  for await (const record of readRecords(file, (heading) => ![undefined, 'company'].includes(fieldOf(heading)?.field)))
    if (records.push(record) > MOST_ROWS) throw wrongCount(file, 'more')
  const headings = new Set(records.flatMap((record) => ('fields' in record ? Object.keys(record.fields) : [])))
  const columns = columnsOf(file, [...headings], ignore)
  if (!columns.status && records.length > MOST_ATTENDEES) throw wrongCount(file, 'more')

  const faults: [number, string][] = []
  const answers = new Map<string, Pick<Row, 'line' | 'cells'>>()
  const rows = new Map<string, Row>()
  for (const [at, record] of records.entries()) {
    const { line } = record
    const report: Report = (fault) => faults.push([line, fault])
    if ('problem' in record) {
      report(record.problem)
      continue
    }
    const cells = cellsOf(record, columns, report)
    const read = readerOf(record.of(cells), report)
    const isComing = read('status', readStatus, true)
    // A form that was filled in again counts once, with its last answers.
    const key = cells.timestamp ? nameKey(cells.email || cells.name || `${at}`) : `${at}`
    const earlier = answers.get(key)
    if (earlier && nameKey(earlier.cells.name ?? '') !== nameKey(cells.name ?? ''))
      report(`it has the email of row ${earlier.line} under another name; delete one, or give each their own`)
    else if (earlier && !cells.email && isComing && rows.has(key))
      report(`the name "${cells.name}" is a duplicate of row ${earlier.line}`)
    answers.set(key, { line, cells })
    rows.delete(key)
    if (isComing) rows.set(key, { line, cells, report, guest: guestOf(cells, read, event, report) })
  }
  const coming = [...rows.values()]
  // Someone who cancelled one ticket may hold another.
  const booked = new Set(coming.map(({ cells }) => nameKey(`${cells.name} ${cells.email}`)))
  const absent = [...answers].flatMap(([key, { cells }]) =>
    rows.has(key) || booked.has(nameKey(`${cells.name} ${cells.email}`)) ? [] : cells,
  )
  const gone = [...absent.flatMap(({ name = '', email }) => [name, email ?? name]), ...formerNames]
  const notes =
    absent.length > 0
      ? [`Not booked, by their status: ${some(absent.map(({ name, email }) => name || email || 'one with no name'))}.`]
      : []
  const pairs = pairsIn(coming, new Set(gone.map(nameKey)), notes)
  if (faults.length > 0) {
    const lines = faults.sort(([one], [other]) => one - other).map(([line, fault]) => `  row ${line}: ${fault}`)
    throw new UserError([`Mend these rows of ${file}, and try again:`, ...lines].join('\n'))
  }
  if (coming.length < 2 || coming.length > MOST_ATTENDEES) throw wrongCount(file, coming.length)
  return { guests: coming.map(({ guest }) => guest), ...pairs, notes }
}

export function some(names: string[]): string {
  return (
    names.slice(0, MOST_NAMED).join(', ') + (names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : '')
  )
}

function wrongCount(file: string, count: number | string): UserError {
  return new UserError(`A schedule is for 2 to ${MOST_ATTENDEES} attendees, and ${file} lists ${count}.`)
}

function cellsOf(record: DataRecord, columns: Columns, report: Report): Cells {
  const cells: Cells = {}
  const textIn = (heading: string) => String(record.fields[heading] ?? '').trim()
  for (const [field, headings] of Object.entries(columns) as [Field, string[]][]) {
    // Any status that says no holds. Otherwise it is the first cell that is filled.
    const heading =
      headings.find((each) => field === 'status' && saysNo(textIn(each))) ??
      headings.find((each) => textIn(each) && field !== 'name') ??
      headings[0]
    const isList = LISTS.includes(field)
    const whole = record.texts(heading)?.join(isList ? ';' : ',') ?? String(record.fields[heading] ?? '')
    const text = stripVTControlCharacters(whole).replace(/[\u200b\ufeff\u202a-\u202e\u2066-\u2069]/g, '')
    if (text.length > LONGEST_CELL) report(`its "${heading}" has over ${LONGEST_CELL} characters`)
    else
      cells[field] = (isList ? text.replaceAll('\n', ';') : text)
        .normalize(['name', 'first', 'last'].includes(field) ? 'NFC' : 'NFKC')
        .replace(/[\s\p{Cc}]+/gu, ' ')
        .trim()
  }
  return { ...cells, name: cells.name || [cells.first, cells.last].filter(Boolean).join(' ') }
}

/** A fault is reported and the usual value stands in, so that all of a row's faults are found. */
function readerOf(record: DataRecord, report: Report) {
  return <Value>(field: Field, parse: Parser<Value>, usual: Value): Value => {
    const text = record.fields[field] as string | undefined
    try {
      return text ? parse(text, record.number(field), field) : usual
    } catch (error) {
      if (!(error instanceof BadRow)) throw error
      report(error.message)
      return usual
    }
  }
}

function guestOf(cells: Cells, read: ReturnType<typeof readerOf>, event: Event, report: Report): Guest {
  const { name = '', role: title = '', company } = cells
  if (!name) report('the name is missing')
  if (/^(rest|away)$/i.test(name)) report(`the name "${name}" means something else in a plan; add a surname`)
  const all = [...event.slots.keys()]
  const away = read(
    'away',
    (text) =>
      NOBODY.test(text) || /^(always )?(free|available)$/i.test(text) ? [] : readAvailability(text, event, true),
    [],
  )
  return {
    name,
    title,
    // The simulator needs one of its own kinds. A real plan goes by the title.
    role: kindOf(title) ?? 'product',
    ...(company && { company }),
    seniority: read('seniority', readSeniority, 3),
    introversion: read('introversion', readShare, 0.5),
    interests: [...new Set(cells.interests?.toLowerCase().split(/\s*[,;|/]\s*/))].filter(Boolean),
    energy: read('energy', readShare, 0.75),
    mood: read('mood', readShare, 0.5),
    ...(cells.email && { email: read('email', readEmail, '') }),
    available: read('availability', (text) => readAvailability(text, event), all).filter(
      (slot) => !away.includes(slot),
    ),
  }
}

/** Finds whom each row names. Two people of one name are told apart by their addresses, which then join their names. */
function pairsIn(rows: Row[], gone: Set<string>, notes: string[]): Pick<Roster, 'must' | 'mustNot' | 'wishes'> {
  const called = new Map<string, number[]>()
  const call = (text: string, who: number) => called.set(nameKey(text), [...(called.get(nameKey(text)) ?? []), who])
  for (const [who, { guest, report }] of rows.entries()) {
    const isSame = (other: number) =>
      !guest.email || !rows[other].guest.email || nameKey(guest.email) === nameKey(rows[other].guest.email)
    const twin = called.get(nameKey(guest.name))?.find(isSame)
    if (guest.name && twin !== undefined) report(`the name "${guest.name}" is a duplicate of row ${rows[twin].line}`)
    else call(guest.name, who)
  }
  for (const [who, { guest }] of rows.entries()) {
    if (guest.email) call(guest.email, who)
    if ((called.get(nameKey(guest.name))?.length ?? 0) < 2) continue
    guest.name = `${guest.name} (${guest.email})`
    call(guest.name, who)
  }

  const [unmet, unknown]: string[][] = [[], []]
  const named = (field: 'must' | 'mustNot' | 'wishes') =>
    rows.flatMap(({ cells, guest, report }, who) => {
      const isKnown = (text: string) => called.has(nameKey(text)) || gone.has(nameKey(text))
      const names = (cells[field] ?? '')
        .split(';')
        .flatMap((part) => (isKnown(part) ? part : part.split(/,|\||&| and /)))
      return names
        .map((name) => name.trim())
        .flatMap((name): Pair[] => {
          const found = called.get(nameKey(name))?.filter((other) => other !== who) ?? []
          if (!name || NOBODY.test(name)) return []
          if (found.length === 1 || (found.length > 0 && field !== 'must')) return found.map((other) => [who, other])
          if (found.length > 1)
            report(`"${name}" could be ${found.map((other) => rows[other].guest.name).join(' or ')}; give an email`)
          else if (called.has(nameKey(name))) report(`"${name}" is the row's own person`)
          else if (gone.has(nameKey(name))) field === 'must' && unmet.push(`${guest.name} with ${name}`)
          else if (field === 'wishes') unknown.push(`"${name}"`)
          else report(`"${name}" is not on the list; mend the name, or give their row the status "no"`)
          return []
        })
    })
  const pairs = { must: named('must'), mustNot: named('mustNot'), wishes: named('wishes') }
  if (unmet.length > 0) notes.push(`Cannot be met, as the second is not coming: ${some(unmet)}.`)
  if (unknown.length > 0) notes.push(`Wishes that name nobody on the list: ${some(unknown)}.`)
  return pairs
}
