/** One proposed meeting, at some moment of a conference that has been going on at random. */
import { mean, type Random, sigmoid, sum } from 'reins'
import { type Attendee, drawAttendees } from '../../shared/conference/attendees.ts'
import { Conference, type Pair, SLOTS } from '../../shared/conference/simulator.ts'

/** What can be seen of someone. Each number is a level, from 0 up, for which the description has words. */
export type Impression = Pick<Attendee, 'name' | 'role' | 'seniority' | 'interests'> &
  Record<keyof typeof LEVELS, number>

/** All that the description says. */
export type Facts = { people: Impression[]; slot: number; earlierMeetings: number; mutualContacts: number }

/**
 * What only a tool can find out, each as -1, 0 or 1: how this time of day suits each of the two, and whether their firms
 * compete, are strangers or could trade.
 */
export type Untold = { rhythms: number[]; business: number }

export const LEVELS = { introversion: 3, energy: 5, mood: 5, fatigue: 4 }

const CROWD = 12
const SHARE_MEETING = 0.8
const SIGNS = [-1, 0, 1]
/** In logits. Together they weigh about as much as all that the description says. */
const EFFECT = { rhythm: 1.4, business: 2 }

export function drawUntold(random: Random): Untold {
  const sign = () => SIGNS[random.integer(SIGNS.length)]
  return { rhythms: [sign(), sign()], business: sign() }
}

/** `apparent` is the simulator's chance, which knows nothing of what is untold. */
export function chanceGiven(apparent: number, { rhythms, business }: Untold): number {
  return sigmoid(Math.log(apparent / (1 - apparent)) + EFFECT.rhythm * sum(rhythms) + EFFECT.business * business)
}

/** The best that a reader of the description can say. */
export function chanceOnAverage(apparent: number): number {
  const cases = SIGNS.flatMap((a) => SIGNS.flatMap((b) => SIGNS.map((business) => ({ rhythms: [a, b], business }))))
  return mean(cases.map((untold) => chanceGiven(apparent, untold)))
}

export function drawScenario(random: Random): { facts: Facts; apparent: number } {
  const conference = new Conference(drawAttendees(CROWD, random))
  const everyone = [...conference.attendees.keys()]
  const pairUp = () => {
    const order = random.shuffled(everyone)
    return Array.from({ length: CROWD / 2 }, (_, at): Pair => [order[2 * at], order[2 * at + 1]])
  }
  for (let left = random.integer(SLOTS); left > 0; left--)
    conference.hold(
      pairUp().filter(() => random.next() < SHARE_MEETING),
      random.next,
    )
  const [pair] = pairUp()
  const facts = {
    people: pair.map((index) => impressionOf(conference, index)),
    slot: conference.slot,
    earlierMeetings: conference.earlierMeetings(pair),
    mutualContacts: conference.mutualContacts(pair),
  }
  return { facts, apparent: conference.chance(pair) }
}

function impressionOf({ attendees, conditions }: Conference, index: number): Impression {
  const { name, role, seniority, interests, introversion } = attendees[index]
  const exact = { introversion, ...conditions[index] }
  const level = (trait: keyof typeof LEVELS) => Math.min(LEVELS[trait] - 1, Math.floor(exact[trait] * LEVELS[trait]))
  return {
    name,
    role,
    seniority,
    interests,
    introversion: level('introversion'),
    energy: level('energy'),
    mood: level('mood'),
    fatigue: level('fatigue'),
  }
}
