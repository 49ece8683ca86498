import { mean, sum } from 'reins'
import type { Guest } from '../../shared/conference/attendees.ts'
import { BURNOUT, type Conference, drainOf, type Pair, satisfactionOf } from '../../shared/conference/simulator.ts'

/** One slot while it is being booked. */
export class Floor {
  /** Those who are here, and are neither booked nor resting yet. The hardest to find a partner for come first. */
  readonly free: Set<number>
  readonly booked: Pair[] = []
  /** The chance of success of every two who are here. */
  readonly chances: Float64Array[]
  /** The means of everyone's energy, mood and satisfaction as the slot begins. */
  readonly crowd: number[]
  /** For each attendee, the later slots in which they can meet. */
  readonly slotsLeft: number[][]

  constructor(
    readonly conference: Conference,
    readonly guests: Guest[],
  ) {
    const { slot, conditions } = conference
    const here = [...guests.keys()].filter((who) => guests[who].available.includes(slot))
    const chances = guests.map(() => new Float64Array(guests.length))
    forEachPair(here, (a, b) => {
      chances[a][b] = chances[b][a] = conference.chance([a, b])
    })
    const prospects = chances.map(sum)
    this.free = new Set(here.sort((a, b) => prospects[a] - prospects[b]))
    this.chances = chances
    this.slotsLeft = guests.map(({ available }) => available.filter((each) => each > slot))
    this.crowd = [
      mean(conditions.map(({ energy }) => energy)),
      mean(conditions.map(({ mood }) => mood)),
      mean(conditions.map(satisfactionOf)),
    ]
  }

  /** Everyone whom they could meet, from the likeliest to go well, with the wasteful meetings last. */
  partnersOf(who: number): number[] {
    const others = [...this.free].filter((other) => other !== who)
    const merits = this.chances[who].slice()
    for (const other of others) if (this.isWasteful([who, other])) merits[other] -= 1
    return others.sort((a, b) => merits[b] - merits[a])
  }

  /** With no partner, they rest. */
  settle(who: number, partner?: number): void {
    this.free.delete(who)
    if (partner === undefined) return
    this.free.delete(partner)
    this.booked.push([who, partner])
  }

  /** The energy that a meeting would leave them. */
  energyAfter(who: number): number {
    return this.conference.conditions[who].energy - drainOf(this.guests[who])
  }

  wouldBurnOut(who: number): boolean {
    return this.energyAfter(who) < BURNOUT && !this.conference.conditions[who].burntOut
  }

  areContacts([a, b]: Pair): boolean {
    return this.conference.conditions[a].contacts.has(b)
  }

  /** It would burn someone out, or could make no new contact. */
  isWasteful(pair: Pair): boolean {
    return this.wouldBurnOut(pair[0]) || this.wouldBurnOut(pair[1]) || this.areContacts(pair)
  }
}

export function forEachPair(people: number[], visit: (a: number, b: number) => void): void {
  for (let one = 0; one < people.length; one++) {
    for (let other = 0; other < one; other++) visit(people[one], people[other])
  }
}
