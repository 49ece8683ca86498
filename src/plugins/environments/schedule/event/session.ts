/** Plans a real event, and then follows the organiser's commands from its grid. */
import { setImmediate as nextTurn } from 'node:timers/promises'
import { type Json, type Stage, UserError } from 'reins'
import { nameKey } from '../../../shared/conference/attendees.ts'
import { readRoster } from '../../../shared/conference/roster/roster.ts'
import type { Pair } from '../../../shared/conference/simulator.ts'
import { readEvent } from '../../../shared/conference/slots.ts'
import type { Options } from '../options.ts'
import { Diary } from './diary.ts'
import { changesOf, gridOf, summaryOf } from './grid.ts'
import { agendasOf, type Booking, clockOf, type Earlier, type Plan, pairKey, partnerIn, revisionOf } from './plan.ts'
import { bansOf, book } from './planner.ts'
import { weightsFrom } from './scorer.ts'
import { readEarlier } from './sheet.ts'

type Outcome = { plan?: Plan; news: string }

/** The roster is in the task, since `--data` sets no option of the stage's. */
export async function planEvent(roster: string, stage: Stage<Options>): Promise<Json> {
  const planner = new Planner(roster, stage)
  const plans = [await stage.effect('plan', () => planner.first())]
  let news = [...summaryOf(plans[0]), ...changesOf(plans[0]).slice(0, 1)].join(' ')
  /** Once people have calendars, changes are told against those. */
  let sent: { made: Plan; plan: Plan } | undefined
  for (;;) {
    const made = plans[plans.length - 1]
    const plan = !sent ? made : sent.made === made ? sent.plan : { ...made, kept: asEarlier(sent.plan) }
    stage.show(() => [
      gridOf(plan, news, plans.length - 1),
      { kind: 'text', text: [...summaryOf(plan), ...changesOf(plan)].join('\n') },
    ])
    const command = await stage.ask()
    if (command === null) return { plan }
    if (command === 'publish') {
      sent = { made, plan }
      continue
    }
    if (command === 'undo') {
      news = plans.length > 1 ? 'Undone.' : 'There is nothing to undo.'
      if (plans.length > 1) plans.pop()
      continue
    }
    const outcome = await stage.effect('change', () =>
      planner.change(plan, command).catch((error): Outcome => {
        if (!(error instanceof UserError)) throw error
        return { news: error.message }
      }),
    )
    if (outcome.plan) plans.push(outcome.plan)
    news = outcome.news
  }
}

class Planner {
  constructor(
    private readonly file: string,
    private readonly stage: Stage<Options>,
  ) {}

  async first(): Promise<Plan> {
    const { options } = this.stage
    const kept = options.keep ? await readEarlier(options.keep, await readEvent(options)) : undefined
    return this.fromFiles(kept, kept)
  }

  /** A command names a column by its number and a row by its label, as in "swap 2\tAda\tBen". */
  async change(plan: Plan, command: string): Promise<Outcome> {
    const [head, ...names] = command.split('\t')
    const [verb, column] = head.split(' ')
    if (verb === 'replan' || verb === 'reload') {
      const pinned = plan.bookings.filter(({ isPinned }) => isPinned)
      const next =
        verb === 'replan'
          ? await this.booked({ ...plan, weights: this.weights() }, pinned)
          : await this.fromFiles(asEarlier(plan), plan.kept)
      return { plan: next, news: [changesOf({ ...next, kept: asEarlier(plan) })[0], ...next.roster.notes].join(' ') }
    }
    const slot = Number(column) - 1
    const people = names.map((name) => plan.roster.guests.findIndex((guest) => guest.name === name))
    if (!plan.event.slots[slot] || people.length === 0 || people.includes(-1))
      throw new UserError('Change the plan in its grid.')
    if (verb === 'swap')
      return {
        plan: await this.swapped(plan, slot, people),
        news: `Swapped ${names.join(' and ')}, and pinned their meetings.`,
      }

    const booking = agendasOf(plan)[people[0]][slot]
    if (!booking) throw new UserError(`${names[0]} has no meeting then.`)
    const two = booking.pair.map((who) => plan.roster.guests[who].name)
    if (verb === 'pin') {
      const bookings = plan.bookings.map((each) => (each === booking ? { ...each, isPinned: !each.isPinned } : each))
      return { plan: { ...plan, bookings }, news: `${booking.isPinned ? 'Unpinned' : 'Pinned'} ${two.join(' and ')}.` }
    }
    if (verb !== 'ban') throw new UserError('Change the plan in its grid.')
    return {
      plan: await this.booked({ ...plan, banned: [...plan.banned, two] }, plan.bookings),
      news: `${two.join(' and ')} will not meet.`,
    }
  }

  /** The two take each other's places in the slot. */
  private swapped(plan: Plan, slot: number, [a, b = a]: number[]): Promise<Plan> {
    const { guests, must } = plan.roster
    const [one, other] = [a, b].map((who) => agendasOf(plan)[who][slot])
    if (one === other) throw new UserError('Swapping those two changes nothing.')
    const isMust = (booking?: Booking) => booking && must.some((pair) => pairKey(pair) === pairKey(booking.pair))
    if (isMust(one) || isMust(other)) throw new UserError('That would part two who must meet. Change the roster first.')
    const diary = new Diary(plan, bansOf(plan))
    const others = plan.bookings.filter((each) => each !== one && each !== other)
    for (const booking of others) diary.add(booking)
    const made = (
      [
        [one, a, b],
        [other, b, a],
      ] as const
    ).flatMap(([booking, leaves, comes]) => {
      if (!booking) return []
      const pair: Pair = [comes, partnerIn(booking, leaves)]
      if (diary.add({ ...booking, pair })) return { ...booking, pair, isPinned: true }
      const why = guests[comes].available.includes(slot)
        ? `meets ${guests[pair[1]].name} already, or must not`
        : 'is away then'
      throw new UserError(`${guests[comes].name} ${why}.`)
    })
    return Promise.resolve({ ...plan, bookings: [...others, ...made] })
  }

  /** Keeps what it can of `from`. Changes are told against `kept`. */
  private async fromFiles(from?: Earlier, kept?: Earlier): Promise<Plan> {
    const { options } = this.stage
    const event = await readEvent(options)
    const formerNames = [from, kept].flatMap((earlier) => [
      ...(earlier?.names ?? []),
      ...(earlier?.issued.flatMap(({ people }) => people.map(({ name }) => name)) ?? []),
    ])
    const roster = await readRoster(this.file, { event, ignore: options.ignore, formerNames })
    const places = new Map(roster.guests.map(({ name }, who) => [nameKey(name), who]))
    const bookings = (from?.entries ?? []).flatMap(({ people, slot: { label }, table, isPinned }): Booking[] => {
      const [a, b] = people.map(({ name }) => places.get(nameKey(name)))
      const slot = event.slots.findIndex((each) => each.label === label)
      return a === undefined || b === undefined || slot < 0 ? [] : [{ slot, pair: [a, b], table, isPinned }]
    })
    const known = new Set(from?.names.map(nameKey))
    const newcomers = new Set([...places].flatMap(([key, who]) => (known.has(key) ? [] : who)))
    return this.booked(
      { event, roster, banned: from?.banned ?? [], weights: this.weights(), kept },
      bookings,
      newcomers,
    )
  }

  private weights(): Plan['weights'] {
    return weightsFrom(this.stage.options.taste ? this.stage.ratings('scheduler') : [])
  }

  private async booked(plan: Omit<Plan, 'bookings'>, kept: Booking[], newcomers?: Set<number>): Promise<Plan> {
    const { stage } = this
    async function onProgress(done: number, total: number): Promise<void> {
      stage.progress('Planning the slots', Math.floor(done), total)
      await nextTurn()
      stage.signal.throwIfAborted()
    }
    const bookings = await book(plan, { kept, newcomers, most: stage.options.meetings ?? Infinity, onProgress })
    await onProgress(plan.event.slots.length, plan.event.slots.length)
    return { ...plan, bookings }
  }
}

function asEarlier(plan: Plan): Earlier {
  const { entries, cancelled, gone, origin, revision } = revisionOf(plan)
  return {
    entries,
    issued: [...entries, ...cancelled, ...gone],
    origin,
    revision,
    names: plan.roster.guests.map(({ name }) => name),
    banned: plan.banned,
    clock: clockOf(plan.event),
  }
}
