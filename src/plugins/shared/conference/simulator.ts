/** Three days of meetings, and what they do to the people in them. */
import { mean, sigmoid } from 'reins'
import { type Attendee, roleFit, sharedInterests } from './attendees.ts'

export const DAYS = 3
export const TIMES = ['morning', 'afternoon', 'evening']
export const SLOTS = DAYS * TIMES.length

/** Two attendees, by their places in the list. */
export type Pair = [number, number]

export type Meeting = { slot: number; pair: Pair; chance: number; succeeded: boolean }

/** How an attendee is doing. Energy, mood and fatigue run from 0 to 1. */
export interface Condition {
  energy: number
  mood: number
  /** Builds with each meeting, and a night takes away only some of it. */
  fatigue: number
  /** Those with whom a meeting went well. */
  contacts: Set<number>
  /** How often they have met each other attendee. */
  met: Map<number, number>
  failures: number
  /** Their energy has been below `BURNOUT` at some point. */
  burntOut: boolean
}

type Body = Pick<Condition, 'energy' | 'mood' | 'fatigue' | 'burntOut'>

/** A condition in numbers alone. `standing` is their contacts, less half of their failures. */
export type Outlook = Body & { standing: number; hasMet: boolean }

export type Scores = Record<'score' | 'satisfaction' | 'success_rate' | 'burnout' | 'coverage', number>

/** How much each part counts in the score. */
export const WEIGHTS = { satisfaction: 0.4, success: 0.3, burnout: 0.2, coverage: 0.1 }
export const BURNOUT = 0.15
/** Set so that about half of all chance encounters are more likely than not to go well. */
const OFFSET = 0.55
export const TIME_EFFECT = [0.4, 0, -0.5]

const unit = (value: number) => Math.max(0, Math.min(1, value))

/** The energy that one meeting takes. */
export function drainOf({ introversion }: Pick<Attendee, 'introversion'>): number {
  return 0.1 + 0.2 * introversion
}

export function timeOf(slot: number): number {
  return slot % TIMES.length
}

export function dayOf(slot: number): number {
  return 1 + Math.floor(slot / TIMES.length)
}

export class Conference {
  /** The slot that is about to be held. */
  slot = 0
  readonly conditions: Condition[]
  readonly meetings: Meeting[] = []

  constructor(readonly attendees: Attendee[]) {
    this.conditions = attendees.map(({ energy, mood }) => ({
      energy,
      mood,
      fatigue: 0,
      contacts: new Set(),
      met: new Map(),
      failures: 0,
      burntOut: false,
    }))
  }

  earlierMeetings([a, b]: Pair): number {
    return this.conditions[a].met.get(b) ?? 0
  }

  mutualContacts([a, b]: Pair): number {
    let count = 0
    for (const contact of this.conditions[a].contacts) if (this.conditions[b].contacts.has(contact)) count++
    return count
  }

  /** The chance that a meeting goes well, if it is held now. */
  chance(pair: Pair): number {
    const [a, b] = [this.attendees[pair[0]], this.attendees[pair[1]]]
    const [one, other] = [this.conditions[pair[0]], this.conditions[pair[1]]]
    const logit =
      1.3 * roleFit(a.role, b.role) +
      0.6 * sharedInterests(a, b).length +
      2.4 * (one.energy + other.energy - 1.2) +
      2.2 * (one.mood + other.mood - 1) -
      0.8 * (one.fatigue + other.fatigue) +
      TIME_EFFECT[timeOf(this.slot)] -
      0.25 * Math.abs(a.seniority - b.seniority) -
      0.9 * this.earlierMeetings(pair) +
      0.5 * Math.min(2, this.mutualContacts(pair)) +
      OFFSET
    return sigmoid(logit)
  }

  /** Holds the slot's meetings, all at once, while everyone else rests. */
  hold(pairs: Pair[], random: () => number): Meeting[] {
    const busy = new Set(pairs.flat())
    if (busy.size < 2 * pairs.length) throw new Error(`Someone is booked twice in slot ${this.slot + 1}.`)
    const held = pairs.map((pair) => {
      const chance = this.chance(pair)
      return { slot: this.slot, pair, chance, succeeded: random() < chance }
    })
    for (const { pair, succeeded } of held) {
      this.attend(pair[0], pair[1], succeeded)
      this.attend(pair[1], pair[0], succeeded)
    }
    this.meetings.push(...held)
    for (const [index, condition] of this.conditions.entries()) endSlot(condition, this.slot, !busy.has(index))
    this.slot++
    return held
  }

  outlook(who: number): Outlook {
    const { energy, mood, fatigue, burntOut, contacts, failures, met } = this.conditions[who]
    return { energy, mood, fatigue, burntOut, standing: contacts.size - failures / 2, hasMet: met.size > 0 }
  }

  /** How they would be after this slot. `again` is a success with someone who is a contact already. */
  outlooks(who: number): Record<'rest' | 'failure' | 'success' | 'again', Outlook> {
    const after = (gain?: number) => {
      const outlook = this.outlook(who)
      if (gain !== undefined) tire(outlook, this.attendees[who], gain >= 0)
      endSlot(outlook, this.slot, gain === undefined)
      return gain === undefined ? outlook : { ...outlook, standing: outlook.standing + gain, hasMet: true }
    }
    return { rest: after(), failure: after(-0.5), success: after(1), again: after(0) }
  }

  scores(): Scores {
    const { conditions, meetings } = this
    const satisfaction = mean(conditions.map(satisfactionOf))
    const success_rate = meetings.length > 0 ? mean(meetings.map(({ succeeded }) => Number(succeeded))) : 0
    const burnout = mean(conditions.map(({ burntOut }) => Number(burntOut)))
    const coverage = mean(conditions.map(({ met }) => Number(met.size > 0)))
    const score =
      WEIGHTS.satisfaction * satisfaction +
      WEIGHTS.success * success_rate +
      WEIGHTS.burnout * (1 - burnout) +
      WEIGHTS.coverage * coverage
    return { score, satisfaction, success_rate, burnout, coverage }
  }

  private attend(who: number, partner: number, succeeded: boolean): void {
    const condition = this.conditions[who]
    tire(condition, this.attendees[who], succeeded)
    condition.met.set(partner, (condition.met.get(partner) ?? 0) + 1)
    if (!succeeded) condition.failures++
    if (succeeded) condition.contacts.add(partner)
  }
}

/** Each new contact pleases less than the last, and a meeting that went badly undoes half of one. */
export function satisfactionOf({ contacts, failures }: Condition): number {
  return 1 - Math.exp(-Math.max(0, contacts.size - failures / 2) / 3)
}

function tire(body: Body, attendee: Attendee, succeeded: boolean): void {
  body.energy = unit(body.energy - drainOf(attendee))
  body.fatigue = unit(body.fatigue + 0.12)
  body.mood = unit(body.mood + (succeeded ? 0.06 : -0.06))
  body.burntOut ||= body.energy < BURNOUT
}

function endSlot(body: Body, slot: number, hasRested: boolean): void {
  if (hasRested) recover(body, 0.15, 0.9)
  if (timeOf(slot + 1) === 0) recover(body, 0.4, 0.7)
}

function recover(condition: Body, energy: number, fatigueKept: number): void {
  condition.energy = unit(condition.energy + energy)
  condition.fatigue *= fatigueKept
}
