/** What the organiser sees of a plan. */

import type { Block } from 'reins'
import { some } from '../../../shared/conference/roster/roster.ts'
import { shortLabel } from '../../../shared/conference/slots.ts'
import { introduced } from '../guests.ts'
import { agendasOf, type Entry, type Plan, partnerIn, peopleKey, revisionOf } from './plan.ts'
import { Scorer } from './scorer.ts'

export function gridOf(plan: Plan, news: string, changes: number): Block {
  const { event, roster } = plan
  const scorer = new Scorer(roster, plan.weights)
  const about = (who: number) => introduced(roster.guests[who])
  const rows = agendasOf(plan).map((agenda, who) => ({
    label: roster.guests[who].name,
    cells: agenda.map((booking, slot) => {
      if (!booking) return { text: roster.guests[who].available.includes(slot) ? '·' : 'away' }
      const { pair, table, isPinned } = booking
      const partner = partnerIn(booking, who)
      return {
        text: `${isPinned ? '*' : ''}${roster.guests[partner].name}`,
        detail: `${about(who)} meets ${about(partner)}${table ? ` at ${table}` : ''}${isPinned ? ', pinned' : ''}: ${scorer.reason(pair)}.`,
        rated: {
          key: peopleKey(pair.map((each) => roster.guests[each])),
          about: JSON.stringify(scorer.describe(pair)),
        },
      }
    }),
  }))
  const columns = event.slots.map((slot) => shortLabel(event, slot))
  return { kind: 'grid', title: event.name, role: 'scheduler', columns, rows, news, changes }
}

export function summaryOf(plan: Plan): string[] {
  const { guests, notes } = plan.roster
  const counts = agendasOf(plan).map((agenda) => agenda.filter(Boolean).length)
  const [least, most] = [Math.min(...counts), Math.max(...counts)]
  const idle = guests.flatMap(({ name }, who) => (counts[who] === 0 ? name : []))
  return [
    `${plan.bookings.length} meetings for ${guests.length} people, ${least === most ? most : `${least} to ${most}`} each; · is a rest.`,
    ...(idle.length > 0 ? [`No meeting was possible for ${some(idle)}.`] : []),
    ...notes,
  ]
}

/** A line for each difference from the plan that was kept. */
export function changesOf(plan: Plan): string[] {
  if (!plan.kept) return []
  const { entries, added, moved, cancelled } = revisionOf(plan)
  const who = ({ people }: Entry) =>
    people
      .map(({ name }) => name)
      .sort()
      .join(' and ')
  const where = ({ slot, table }: Entry) => [slot.label, table].filter(Boolean).join(', ')
  return [
    `${entries.length - added.length - moved.length} kept, ${moved.length} changed, ${cancelled.length} cancelled and ${added.length} new.`,
    ...cancelled.map((entry) => `Cancelled: ${who(entry)}, ${where(entry)}`),
    ...moved.map(({ from, to }) =>
      where(from) === where(to)
        ? `Updated: ${who(to)}, ${where(to)}`
        : `Moved: ${who(to)}, from ${where(from)} to ${where(to)}`,
    ),
    ...added.map((entry) => `New: ${who(entry)}, ${where(entry)}`),
  ]
}
