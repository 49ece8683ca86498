/**
 * What an attendee's state is worth: their share of the final score, as a linear function for each slot. A meeting's
 * weight in the matching is how much it raises the two people's values over resting, so each slot plans for the later ones.
 */
import { dot } from 'reins'
import type { Guest } from '../../../shared/conference/attendees.ts'
import { ROLES } from '../../../shared/conference/attendees.ts'
import {
  BURNOUT,
  dayOf,
  drainOf,
  type Outlook,
  type Pair,
  SLOTS,
  WEIGHTS,
} from '../../../shared/conference/simulator.ts'
import type { Floor } from '../floor.ts'

/** `rate` and `meetings` are the success rate and the meetings for each person under the policy, which price one success. */
export type Values = { bySlot: number[][]; rate: number; meetings: number }

/** As the slot begins. */
export function featuresOf(
  guest: Guest,
  { energy, mood, fatigue, standing, hasMet, burntOut }: Outlook,
  slot: number,
): number[] {
  const left = guest.available.filter((each) => each >= slot)
  const [drain, share, isHere] = [drainOf(guest), left.length / SLOTS, Number(left[0] === slot)]
  const today = left.filter((each) => dayOf(each) === dayOf(slot)).length / 3
  const spare = energy - drain - BURNOUT
  const fitness = [
    1,
    energy,
    energy ** 2,
    mood,
    mood ** 2,
    energy * mood,
    fatigue,
    drain,
    Math.min(0, spare),
    Math.min(0, spare - drain),
  ]
  const prospects = [
    ...fitness.map((each) => each * Number(left.length > 0)),
    ...[share, today, isHere].flatMap((time) => [time, time * energy, time * mood, time * drain]),
    share ** 2,
    ...ROLES.map((role) => share * Number(role === guest.role)),
  ]
  const wanting = Math.exp(-Math.max(0, standing) / 3)
  const unmet = Number(!hasMet)
  return [
    ...prospects,
    ...prospects.map((each) => each * wanting),
    Math.min(0, standing) * share,
    Number(burntOut) * share,
    ...[Math.sign(share), share, mood * Math.sign(share)].map((each) => each * unmet),
  ]
}

/** Their share if the conference ended now, but for the success rate. */
export function earned({ standing, hasMet, burntOut }: Outlook): number {
  const satisfaction = 1 - Math.exp(-Math.max(0, standing) / 3)
  return WEIGHTS.satisfaction * satisfaction + WEIGHTS.burnout * Number(!burntOut) + WEIGHTS.coverage * Number(hasMet)
}

/** For one person in one slot: the value of resting, and of a meeting with each outcome. */
export type Choices = Record<'rest' | 'failure' | 'success' | 'again', number>

export function choicesOf(
  values: Values,
  guest: Guest,
  outlooks: Record<keyof Choices, Outlook>,
  slot: number,
): Choices {
  const weights = values.bySlot[slot + 1]
  const worth = (outlook: Outlook) =>
    earned(outlook) + (weights?.length ? dot(featuresOf(guest, outlook, slot + 1), weights) : 0)
  const [win, loss] = [1 - values.rate, -values.rate].map((lead) => (WEIGHTS.success * lead) / values.meetings)
  const { rest, failure, success, again } = outlooks
  return { rest: worth(rest), failure: worth(failure) + loss, success: worth(success) + win, again: worth(again) + win }
}

export function expected({ failure, success, again }: Choices, chance: number, areContacts: boolean): number {
  return chance * (areContacts ? again : success) + (1 - chance) * failure
}

export function byValues(values: Values): (floor: Floor, pair: Pair) => number {
  const known = new WeakMap<Floor, Choices[]>()
  return (floor, [a, b]) => {
    const { conference, guests } = floor
    const choices =
      known.get(floor) ??
      guests.map((guest, who) => choicesOf(values, guest, conference.outlooks(who), conference.slot))
    known.set(floor, choices)
    const [chance, areContacts] = [floor.chances[a][b], floor.areContacts([a, b])]
    return (
      expected(choices[a], chance, areContacts) -
      choices[a].rest +
      expected(choices[b], chance, areContacts) -
      choices[b].rest
    )
  }
}
