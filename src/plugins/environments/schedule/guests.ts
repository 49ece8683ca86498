import { type Episode, Random, seedFrom, type Task } from 'reins'
import { drawAttendees, type Guest } from '../../shared/conference/attendees.ts'
import { DAYS, dayOf, type Meeting, SLOTS } from '../../shared/conference/simulator.ts'

export const EVERY_SLOT = Array.from({ length: SLOTS }, (_, slot) => slot)

/** In a made-up crowd, how many miss a whole day, and how many of their other slots are taken. */
const MISS_A_DAY = 0.2
const MISS_A_SLOT = 0.05

/** A task holds the user's own list, or else the size of a crowd that is drawn from its id. */
export function guestsOf({ id, data }: Task): Guest[] {
  const { guests, size } = data as { guests?: Guest[]; size: number }
  if (guests) return guests
  const random = new Random(seedFrom('schedule', id))
  return drawAttendees(size, random).map((attendee) => {
    const missed = random.next() < MISS_A_DAY ? 1 + random.integer(DAYS) : 0
    const available = EVERY_SLOT.filter((slot) => dayOf(slot) !== missed && random.next() >= MISS_A_SLOT)
    return { ...attendee, available }
  })
}

export function meetingsOf({ ending }: Episode): Meeting[] {
  return ending.status === 'done' ? (ending.result as { meetings: Meeting[] }).meetings : []
}

export function introduced({ name, role, title = role, company }: Guest): string {
  return title || company ? `${name} (${[title, company].filter(Boolean).join(', ')})` : name
}
