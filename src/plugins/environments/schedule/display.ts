import type { Block } from 'reins'
import type { Guest } from '../../shared/conference/attendees.ts'
import { type Conference, DAYS, dayOf, type Meeting, TIMES, timeOf } from '../../shared/conference/simulator.ts'
import { EVERY_SLOT } from './guests.ts'
import type { Offer } from './offer.ts'

/** Four columns of this width fit beside the list of sessions in 80 columns. */
const NAME_WIDTH = 11

/** Each attendee's slots: the partner's name, `rest` or `away`. */
function agendasOf(meetings: Meeting[], guests: Guest[], names: string[]): string[][] {
  const agendas = guests.map(({ available }) =>
    EVERY_SLOT.map((slot): string => (available.includes(slot) ? 'rest' : 'away')),
  )
  for (const { slot, pair } of meetings) {
    const [a, b] = pair
    agendas[a][slot] = names[b]
    agendas[b][slot] = names[a]
  }
  return agendas
}

/** A table for each day, of the slots that have been held. */
export function gridOf({ meetings, slot: held }: Conference, guests: Guest[]): Block[] {
  const names = shortNames(guests)
  const agendas = agendasOf(meetings, guests, names)
  return Array.from({ length: DAYS }, (_, day) => EVERY_SLOT.filter((slot) => slot < held && dayOf(slot) === day + 1))
    .filter((slots) => slots.length > 0)
    .map((slots) => ({
      kind: 'table',
      columns: [`Day ${dayOf(slots[0])}`, ...slots.map((slot) => TIMES[timeOf(slot)])],
      rows: agendas.map((agenda, who) => [names[who], ...slots.map((slot) => agenda[slot].replace(/^rest$/, '·'))]),
    }))
}

/** "Ada Lovelace" is "Ada L.", unless that could be someone else too. */
function shortNames(guests: Guest[]): string[] {
  const short = guests.map(({ name }) =>
    name.length > NAME_WIDTH ? name.replace(/ (.* )?(\p{L})\S+$/u, ' $2.') : name,
  )
  return short.map((name, who) => (short.indexOf(name) === short.lastIndexOf(name) ? name : guests[who].name))
}

const percent = (share: number) => `${Math.round(100 * share)}%`

export function summaryOf(conference: Conference): Block {
  const { score, satisfaction, success_rate, burnout, coverage } = conference.scores()
  return {
    kind: 'text',
    text:
      `${conference.meetings.length} meetings; · is a rest. As simulated, the score is ${score.toFixed(3)}: ` +
      `satisfaction ${percent(satisfaction)}, success ${percent(success_rate)}, burnout ${percent(burnout)}, ` +
      `coverage ${percent(coverage)}.`,
  }
}

export function offerOf({ floor, who, listed }: Offer): Block[] {
  const { slot, conditions } = floor.conference
  const { name, role } = floor.guests[who]
  const energyOf = (person: number) => percent(conditions[person].energy)
  const warning = floor.wouldBurnOut(who) ? ' A meeting would burn them out.' : ''
  const noteOn = (partner: number) =>
    floor.wouldBurnOut(partner) ? 'burns out' : floor.areContacts([who, partner]) ? 'a contact' : ''
  return [
    {
      kind: 'text',
      title: `Day ${dayOf(slot)}, ${TIMES[timeOf(slot)]}: ${floor.free.size} left to place`,
      text: `Who meets ${name} (${role}, energy ${energyOf(who)})?${warning}`,
    },
    {
      kind: 'table',
      columns: ['', 'role', 'chance', 'energy', ''],
      rows: listed.map((partner, at) => [
        `${at + 1} ${floor.guests[partner].name}`,
        floor.guests[partner].role,
        percent(floor.chances[who][partner]),
        energyOf(partner),
        noteOn(partner),
      ]),
    },
  ]
}
