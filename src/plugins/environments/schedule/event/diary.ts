import type { Pair } from '../../../shared/conference/simulator.ts'
import { type Booking, type Plan, pairKey } from './plan.ts'

/** A plan while it is being made. Nothing enters it that breaks a hard constraint. */
export class Diary {
  /** By slot. */
  readonly bookings: Set<Booking>[]
  /** How many meetings each person has. */
  readonly counts: number[]
  readonly tables: number
  /** By slot, who is there and has no meeting yet. */
  readonly free: Set<number>[]
  private readonly met = new Set<number>()

  constructor(
    { event, roster: { guests } }: Pick<Plan, 'event' | 'roster'>,
    private readonly banned: Set<number>,
  ) {
    this.bookings = event.slots.map(() => new Set())
    this.counts = guests.map(() => 0)
    this.tables = event.tables?.length ?? Infinity
    this.free = event.slots.map(() => new Set())
    for (const [who, { available }] of guests.entries()) for (const slot of available) this.free[slot].add(who)
  }

  mayMeet(pair: Pair): boolean {
    return !this.met.has(pairKey(pair)) && !this.banned.has(pairKey(pair))
  }

  /** Says whether it could be. */
  add(booking: Booking): boolean {
    const { slot, pair } = booking
    if (
      !this.mayMeet(pair) ||
      this.bookings[slot].size >= this.tables ||
      !pair.every((who) => this.free[slot].has(who))
    )
      return false
    this.bookings[slot].add(booking)
    this.met.add(pairKey(pair))
    for (const who of pair) {
      this.free[slot].delete(who)
      this.counts[who]++
    }
    return true
  }

  remove(booking: Booking): void {
    this.bookings[booking.slot].delete(booking)
    this.met.delete(pairKey(booking.pair))
    for (const who of booking.pair) {
      this.free[booking.slot].add(who)
      this.counts[who]--
    }
  }
}
