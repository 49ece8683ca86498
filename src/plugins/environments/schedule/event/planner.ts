/**
 * Plans a real event. The meetings that must be held get their slots first, and an earlier plan's are kept. Each slot is
 * then filled by a maximum-weight matching that favours those with the fewest meetings, and the shares are evened out.
 */
import { seedFrom } from 'reins'
import { nameKey } from '../../../shared/conference/attendees.ts'
import type { Pair } from '../../../shared/conference/simulator.ts'
import { maximumWeightMatching } from '../blossom.ts'
import { Diary } from './diary.ts'
import { type Booking, type Plan, pairKey } from './plan.ts'
import { placeRequired } from './required.ts'
import { Scorer } from './scorer.ts'

export interface Planning {
  /** Of an earlier plan, by the places that its people and slots have now. */
  kept: Booking[]
  /** Who was not in that plan. They get a fair share even if that moves others. */
  newcomers?: Set<number>
  /** The most meetings for one person, besides those that must be held. */
  most: number
  /** Is awaited between pieces of the work. */
  onProgress(done: number, total: number): Promise<void>
}

/** Matching takes time with the cube of the crowd, so a larger one is dealt into groups, differently in each slot. */
const GROUP = 200
/** Having a meeting at all counts for more than how good it is. */
const MEETING = 2

export function bansOf({ roster, banned }: Pick<Plan, 'roster' | 'banned'>): Set<number> {
  const places = new Map(roster.guests.map(({ name }, who) => [nameKey(name), who]))
  const own = banned.map((names) => names.flatMap((name) => places.get(nameKey(name)) ?? []))
  return new Set([...roster.mustNot, ...own.filter((pair): pair is Pair => pair.length === 2)].map(pairKey))
}

export async function book(plan: Omit<Plan, 'bookings'>, planning: Planning): Promise<Booking[]> {
  const { event, roster } = plan
  const banned = bansOf(plan)
  const diary = new Diary(plan, banned)
  const { score } = new Scorer(roster, plan.weights)
  // A pin lapses where the roster now forbids it.
  const kept = planning.kept.filter(
    ({ slot, pair }) => !banned.has(pairKey(pair)) && pair.every((who) => diary.free[slot].has(who)),
  )
  const required = await placeRequired(plan, kept, (pair) => banned.has(pairKey(pair)))
  for (const booking of required) diary.add(booking)
  const hasRoom = (who: number) => diary.counts[who] < planning.most
  for (const booking of kept) if (booking.pair.every(hasRoom)) diary.add(booking)

  const wished = new Map<number, number[]>()
  for (const [a, b] of roster.wishes) wished.set(a, [...(wished.get(a) ?? []), b])
  for (const slot of event.slots.keys()) {
    const lots = roster.guests.map(({ name }) => seedFrom(nameKey(name), slot))
    // Whoever has a wish is dealt beside the one they wish for.
    for (const [who, others] of wished) lots[who] = lots[others.find((other) => diary.mayMeet([who, other])) ?? who]
    const people = [...diary.free[slot]]
      .filter(hasRoom)
      .sort((a, b) => diary.counts[a] - diary.counts[b] || lots[a] - lots[b])
    const size = Math.ceil(people.length / Math.ceil(people.length / GROUP))
    const pairs: Pair[] = []
    let left: number[] = []
    for (
      let first = 0;
      first < people.length && diary.bookings[slot].size + pairs.length < diary.tables;
      first += size
    ) {
      await planning.onProgress(slot + first / people.length, event.slots.length)
      const group = [...left.slice(-GROUP), ...people.slice(first, first + size)]
      const found = match(group, diary, score)
      const paired = new Set(found.flat())
      left = group.filter((who) => !paired.has(who))
      pairs.push(...found)
    }
    const held = ([a, b]: Pair) => diary.counts[a] + diary.counts[b]
    pairs.sort((one, other) => held(one) - held(other) || score(other) - score(one))
    for (const pair of pairs) diary.add({ slot, pair })
  }
  evenOut(diary, new Set(required), planning, score)
  return withTables(diary, kept, event.tables)
}

/** Those who have had as few meetings go together, so that where tables are short, theirs can be held first. */
function match(group: number[], diary: Diary, score: (pair: Pair) => number): Pair[] {
  const most = Math.max(...group.map((who) => diary.counts[who]))
  const behind = group.map((who) => most - diary.counts[who])
  const together = 2 * diary.tables < diary.counts.length ? 1 : 0
  const weights = group.map(() => new Float64Array(group.length))
  for (const [one, a] of group.entries())
    for (let other = 0; other < one; other++) {
      const pair: Pair = [a, group[other]]
      const fairness = behind[one] + behind[other] + together * Math.min(behind[one], behind[other])
      if (diary.mayMeet(pair)) weights[one][other] = weights[other][one] = MEETING * (1 + fairness) + score(pair)
    }
  return Array.from(maximumWeightMatching(weights)).flatMap((other, one): Pair[] =>
    other > one ? [[group[one], group[other]]] : [],
  )
}

/** Gives someone the place of a person with two more meetings. In a replan it takes three, unless they are new. */
function evenOut(
  diary: Diary,
  required: Set<Booking>,
  { kept, newcomers }: Planning,
  score: (pair: Pair) => number,
): void {
  const { counts } = diary
  const earlier = new Set(kept)
  for (let hasChanged = true; hasChanged; ) {
    hasChanged = false
    const most = Math.max(...counts)
    for (const who of [...counts.keys()]
      .filter((each) => counts[each] + 2 <= most)
      .sort((a, b) => counts[a] - counts[b])) {
      const gapFor = (booking: Booking) => (earlier.has(booking) && !newcomers?.has(who) && counts[who] > 0 ? 3 : 2)
      let best: { booking: Booking; pair: Pair; worth: number } | undefined
      for (const [slot, bookings] of diary.bookings.entries())
        for (const booking of diary.free[slot].has(who) ? bookings : [])
          for (const [side, rich] of required.has(booking) ? [] : booking.pair.entries()) {
            const pair: Pair = [who, booking.pair[1 - side]]
            if (counts[rich] < counts[who] + gapFor(booking) || !diary.mayMeet(pair)) continue
            const worth = counts[rich] + score(pair) - score(booking.pair) - Number(earlier.has(booking))
            if (!best || worth > best.worth) best = { booking, pair, worth }
          }
      if (!best) continue
      diary.remove(best.booking)
      diary.add({ slot: best.booking.slot, pair: best.pair })
      hasChanged = true
    }
  }
}

/** A meeting that stays in its slot stays at its table. */
function withTables({ bookings }: Diary, kept: Booking[], tables?: string[]): Booking[] {
  const earlier = new Map(kept.map(({ slot, pair, table }) => [`${slot} ${pairKey(pair)}`, table ?? '']))
  return bookings.flatMap((held) => {
    const open = new Set(tables)
    const own = [...held].map((booking) => {
      const table = earlier.get(`${booking.slot} ${pairKey(booking.pair)}`) ?? ''
      return { ...booking, table: open.delete(table) ? table : undefined }
    })
    const spare = open.values()
    return own.map((booking) => ({ ...booking, table: booking.table ?? spare.next().value }))
  })
}
