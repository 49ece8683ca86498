/** Finds slots for the meetings that must be held, with the integer solver HiGHS, or names the few that cannot all be. */
import type { Highs } from 'highs'
import { UserError } from 'reins'
import { some } from '../../../shared/conference/roster/roster.ts'
import type { Pair } from '../../../shared/conference/simulator.ts'
import { type Booking, type Plan, pairKey } from './plan.ts'

/** `slots` are those that it may have. */
type Need = { pair: Pair; slots: number[]; isPinned?: boolean }
type Setting = Pick<Plan, 'event' | 'roster'>

const SECONDS = 60
/** Moving a meeting that must be held is worse than displacing any others. */
const MOVE_COST = 4

let loading: Promise<Highs> | undefined

/** Those of `kept` stay where they can, and its pinned ones must. */
export async function placeRequired(
  setting: Setting,
  kept: Booking[],
  isBanned: (pair: Pair) => boolean,
): Promise<Booking[]> {
  const { event, roster } = setting
  const shared = ([a, b]: Pair) =>
    roster.guests[a].available.filter((slot) => roster.guests[b].available.includes(slot))
  const byPair = new Map(roster.must.map((pair): [number, Need] => [pairKey(pair), { pair, slots: shared(pair) }]))
  for (const { pair, slot, isPinned } of kept)
    if (isPinned) byPair.set(pairKey(pair), { pair, slots: [slot], isPinned })
  const needs = [...byPair.values()]
  if (needs.length === 0) return []

  const name = ({ pair: [a, b], isPinned }: Need) =>
    `${roster.guests[a].name} with ${roster.guests[b].name}${isPinned ? ' (pinned)' : ''}`
  const refuse = (why: string, which: Need[]) => {
    if (which.length > 0)
      throw new UserError(`These must meet, but ${why}: ${some(which.map(name))}. Change one of the two rules.`)
  }
  refuse(
    'also must not',
    needs.filter(({ pair }) => isBanned(pair)),
  )
  refuse(
    'are never available together',
    needs.filter(({ slots }) => slots.length === 0),
  )
  const room = (event.tables?.length ?? Infinity) * event.slots.length
  if (needs.length > room)
    throw new UserError(
      `${needs.length} pairs must meet, and the tables and slots have room for ${room}. Add some, or ask for fewer.`,
    )

  // Its types are those of an ES module, in a package that says it is CommonJS.
  loading ??= import('highs').then(({ default: load }) => (load as unknown as () => Promise<Highs>)())
  const highs = await loading
  const slots = solve(highs, setting, needs, costsBeside(kept, event.tables?.length))
  if (slots) return needs.map(({ pair, isPinned }, at) => ({ pair, slot: slots[at], isPinned }))
  const conflict = smallestConflict(needs, (few) => solve(highs, setting, few) !== undefined)
  const people = [...new Set(conflict.flatMap(({ pair }) => pair))]
  const common = people.find((who) => conflict.every(({ pair }) => pair.includes(who)))
  const open = new Set(conflict.flatMap(({ slots }) => slots)).size
  const why =
    common === undefined
      ? 'their hours and the tables'
      : `the ${open} slot${open === 1 ? '' : 's'} that ${roster.guests[common].name} has for them`
  throw new UserError(
    `These meetings cannot all fit in ${why}: ${some(conflict.map(name))}. Drop one, or widen an availability.`,
  )
}

function costsBeside(kept: Booking[], tables = Infinity): (pair: Pair, slot: number) => number {
  const slotOf = new Map(kept.map(({ pair, slot }) => [pairKey(pair), slot]))
  const busy = new Set(kept.flatMap(({ pair, slot }) => pair.map((who) => `${who} ${slot}`)))
  const held: number[] = []
  for (const { slot } of kept) held[slot] = (held[slot] ?? 0) + 1
  return (pair, slot) => {
    const was = slotOf.get(pairKey(pair))
    const displaced = pair.filter((who) => busy.has(`${who} ${slot}`)).length || Number(held[slot] >= tables)
    return was === slot ? 0 : displaced + (was === undefined ? 0 : MOVE_COST)
  }
}

/** A slot for each, or nothing if there is no way. */
function solve(
  highs: Highs,
  { event }: Setting,
  needs: Need[],
  costOf: (pair: Pair, slot: number) => number = () => 0,
): number[] | undefined {
  const choices = needs.map(({ pair, slots }, need) => slots.map((slot) => ({ name: `x${need}_${slot}`, pair, slot })))
  const limits = new Map<string, string[]>()
  for (const { name, pair, slot } of choices.flat())
    for (const key of [...pair.map((who) => `person${who}_${slot}`), ...(event.tables ? [`tables${slot}`] : [])])
      limits
        .set(key, limits.get(key) ?? [])
        .get(key)
        ?.push(name)
  const total = (names: string[]) => names.join('\n + ')
  const model = [
    'Minimize',
    ` cost: ${total(choices.flat().map(({ name, pair, slot }) => `${costOf(pair, slot)} ${name}`))}`,
    'Subject To',
    ...choices.map((own, need) => ` held${need}: ${total(own.map(({ name }) => name))} = 1`),
    ...Array.from(
      limits,
      ([key, names]) => ` ${key}: ${total(names)} <= ${key.startsWith('tables') ? event.tables?.length : 1}`,
    ),
    'Binary',
    ...choices.flat().map(({ name }) => ` ${name}`),
    'End',
  ]
  const result = highs.solve(model.join('\n'), { output_flag: false, time_limit: SECONDS })
  if (result.Status === 'Infeasible') return undefined
  const slots = choices.flatMap((own) => own.find(({ name }) => Object(result.Columns[name]).Primal > 0.5)?.slot ?? [])
  if (slots.length === needs.length) return slots
  throw new UserError(
    `No slots were found in ${SECONDS} s for the ${needs.length} pairs that must meet. Make some of them wishes.`,
  )
}

/** Drops ever smaller blocks for as long as the rest still cannot be held. */
function smallestConflict(needs: Need[], fits: (few: Need[]) => boolean): Need[] {
  let left = needs
  for (let size = Math.ceil(left.length / 2); ; size = Math.ceil(size / 2)) {
    for (let at = 0; at < left.length; ) {
      const rest = left.toSpliced(at, size)
      if (rest.length > 0 && !fits(rest)) left = rest
      else at += size
    }
    if (size === 1) return left
  }
}
