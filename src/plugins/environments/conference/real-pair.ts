/** Two people of the user's own roster. Nothing is simulated, so there is no right answer unless a rule settles it. */
import { seedFrom, sigmoid, type Task, UserError } from 'reins'
import { type Guest, nameKey, roleFit, sharedInterests } from '../../shared/conference/attendees.ts'
import { kindOf } from '../../shared/conference/roster/cells.ts'
import { type Roster, readRoster, some } from '../../shared/conference/roster/roster.ts'
import type { Pair } from '../../shared/conference/simulator.ts'
import { readEvent, USUAL_CLOCK } from '../../shared/conference/slots.ts'
import { outlookAt, type Results } from './tools.ts'

/** A task's data: what each tool will say, and the verdict that the roster's rules leave no choice about. */
export type RealPair = { results: Results; settled?: 'YES' | 'NO' }

export type Asked = { roster: string; event: string; pair: string[]; ignore: string[] }

/** The pair that is named, or else each that someone asked for. */
export async function realPairs({ roster: file, event, pair, ignore }: Asked): Promise<Task[]> {
  const roster = await readRoster(file, { event: await readEvent({ ...USUAL_CLOCK, event }), ignore })
  const pairs = pair.length > 0 ? [placesOf(pair, roster, file)] : roster.wishes
  if (pairs.length === 0 || pairs[0].length !== 2 || pairs[0][0] === pairs[0][1])
    throw new UserError(`Name two people of ${file}, as in: --set "conference.pair=Ada Okafor,Ben Lee"`)
  const once = new Map(pairs.map((two) => [String(two.toSorted()), two]))
  return [...once.values()].map((two) => taskOf(two, roster))
}

function placesOf(names: string[], { guests, notes }: Roster, file: string): Pair {
  return names.map((name) => {
    const key = nameKey(name)
    const whole = guests.filter((guest) => [guest.name, guest.email ?? guest.name].map(nameKey).includes(key))
    const found = whole.length > 0 ? whole : guests.filter((guest) => ` ${nameKey(guest.name)} `.includes(` ${key} `))
    if (found.length === 1) return guests.indexOf(found[0])
    if (found.length > 1)
      throw new UserError(`"${name}" could be ${some(found.map((guest) => guest.name))}. Say which.`)
    throw new UserError([`"${name}" is not among those who come in ${file}.`, ...notes].join(' '))
  }) as Pair
}

function taskOf(pair: Pair, { guests, must, mustNot, wishes }: Roster): Task {
  const [a, b] = pair.map((who) => guests[who])
  const among = (pairs: Pair[]) => pairs.find((other) => other.every((who) => pair.includes(who)))
  const shared = sharedInterests(a, b)
  const slots = a.available.filter((slot) => b.available.includes(slot)).length
  const wish = among(wishes)
  const [one, other] = [a, b].map(({ title = '' }) => kindOf(title))
  const [potential, because] =
    (among(mustNot) && ['poor', 'they must not meet']) ||
    (among(must) && ['good', 'they must meet']) ||
    (wish && ['good', `${guests[wish[0]].name} asked for it`]) ||
    (a.company && nameKey(a.company) === nameKey(b.company ?? '') ? ['poor', 'they are colleagues'] : ['fair'])
  const outlook = outlookAt(sigmoid((one && other ? roleFit(one, other) : 0) + 0.8 * shared.length))
  const results: Results = {
    predict_success: { basis: 'roles and interests', outlook },
    common_interests: { shared },
    slot_fit: { freeSlots: slots, fit: slots === 0 ? 'poor' : 'fair' },
    follow_up: { ...(because && { because }), potential },
  }
  const [settled, rule] =
    (among(mustNot) && (['NO', 'The organiser has barred this pair.'] as const)) ||
    (slots === 0 && (['NO', 'They are never free at the same time.'] as const)) ||
    (among(must) ? (['YES', 'The organiser requires this meeting.'] as const) : [])
  const prompt = [portrait(a), portrait(b), rule ?? []].flat().join('\n')
  const data: RealPair = { results, ...(settled && { settled }) }
  return { id: `pair-${seedFrom(prompt, JSON.stringify(data))}`, prompt, data }
}

function portrait({ name, title, company, interests }: Guest): string {
  const job = [title, company].filter(Boolean).join(' at ')
  const topics = interests.length > 0 ? `follows ${interests.join(' and ')}` : 'lists no interests'
  return `${name}${job && `, ${job},`} ${topics}.`
}
