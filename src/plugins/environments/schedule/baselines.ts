/** The fixed policies. Each plans a whole slot at its first decision, and then steers every attendee to their partner. */

import { type Baseline, Random } from 'reins'
import type { Pair } from '../../shared/conference/simulator.ts'
import { maximumWeightMatching, UNMATCHED } from './blossom.ts'
import { type Floor, forEachPair } from './floor.ts'
import { offerBehind } from './offer.ts'
import { gainOf } from './shaping.ts'

/** Each attendee's partner. */
type Planner = (floor: Floor, random: () => number) => Int32Array

/** What a meeting is worth. One that is worth 0 or less is not held. */
export type Weight = (floor: Floor, pair: Pair) => number

const byChance: Weight = ({ chances }, [a, b]) => chances[a][b]

/** The chance above `least`, of a meeting that burns nobody out and could make a new contact. */
export function byCarefulChance(least: number): Weight {
  return (floor, pair) => (floor.isWasteful(pair) ? 0 : byChance(floor, pair) - least)
}

/** The expected gain in score above `least`. */
export function byGain(least: number): Weight {
  return (floor, pair) => gainOf(floor, pair) - least
}

/** The best pair that is left, again and again. */
export function greedy(weight: Weight): Baseline {
  return following((floor) => {
    const weighed: { pair: Pair; worth: number }[] = []
    forEachPair([...floor.free], (a, b) => {
      const worth = weight(floor, [a, b])
      if (worth > 0) weighed.push({ pair: [a, b], worth })
    })
    const pairs = weighed.sort((a, b) => b.worth - a.worth).map(({ pair }) => pair)
    return firstCome(floor, pairs)
  })
}

/** The pairs that are worth the most together. */
export function matching(weight: Weight): Baseline {
  return following((floor) => bestPartners(floor, weight))
}

export function bestPartners(floor: Floor, weight: Weight): Int32Array {
  const weights = floor.guests.map(() => new Float64Array(floor.guests.length))
  forEachPair([...floor.free], (a, b) => {
    weights[a][b] = weights[b][a] = weight(floor, [a, b])
  })
  return maximumWeightMatching(weights)
}

/** Pairs off everyone by lot, and holds this share of the meetings. */
export function byLot(share: number): Baseline {
  return following((floor, random) => {
    const order = new Random(Math.floor(random() * 2 ** 32)).shuffled([...floor.free])
    const pairs = order.flatMap((who, at): Pair[] => (at % 2 === 1 && random() < share ? [[order[at - 1], who]] : []))
    return firstCome(floor, pairs)
  })
}

function firstCome({ guests }: Floor, pairs: Pair[]): Int32Array {
  const partners = new Int32Array(guests.length).fill(UNMATCHED)
  for (const [a, b] of pairs)
    if (partners[a] === UNMATCHED && partners[b] === UNMATCHED) [partners[a], partners[b]] = [b, a]
  return partners
}

function following(plan: Planner): Baseline {
  const plans = new WeakMap<Floor, Int32Array>()
  return () => ({
    act({ observation, random }) {
      const offer = offerBehind(observation)
      const partners = plans.get(offer.floor) ?? plan(offer.floor, random)
      plans.set(offer.floor, partners)
      return [offer.toward(partners[offer.who])]
    },
  })
}

/** The best of their kinds on training conferences, as `npm run bench:schedule -- tune` shows. */
export const TUNED = { leastChance: 0.75, share: 0.4 }

export const BASELINES: Record<string, Baseline> = {
  matching: matching(byGain(0)),
  greedy: greedy(byCarefulChance(TUNED.leastChance)),
  random: byLot(TUNED.share),
  'greedy-gain': greedy(byGain(0)),
  'matching-plain': matching(byChance),
  'greedy-plain': greedy(byChance),
}
