import type { Random } from 'reins'

export const ROLES = ['founder', 'engineer', 'investor', 'sales', 'product', 'research', 'executive'] as const
export type Job = (typeof ROLES)[number]

const TOPICS = ['robotics', 'health', 'finance', 'climate', 'security', 'games', 'education', 'retail']

export const MOST_SENIOR = 5
/** A plan's memory grows with the square of the crowd. */
export const MOST_ATTENDEES = 5000

export type Attendee = {
  name: string
  role: Job
  /** From 1 to `MOST_SENIOR`. */
  seniority: number
  interests: string[]
  /** These three run from 0 to 1. Energy and mood are those that they arrive with. */
  introversion: number
  energy: number
  mood: number
}

/** An attendee, with the slots in which they can meet. `title` is their role as they wrote it. */
export type Guest = Attendee & { available: number[]; email?: string; title?: string; company?: string }

/** The same for a name however it is typed. */
export const nameKey = (name: string): string => name.normalize('NFKC').toLowerCase().replace(/\s+/g, ' ').trim()

/** How much two roles have to offer each other, from -1 to 1. Each row goes as far as the diagonal. */
const FIT: Record<Job, number[]> = {
  founder: [0.2],
  engineer: [0.4, 0],
  investor: [1, -0.8, -0.2],
  sales: [0, -1, -0.6, -0.8],
  product: [0.4, 0.8, -0.4, 0.4, -0.2],
  research: [0.2, 0.8, -0.4, -1, 0.2, 0.4],
  executive: [0.4, -0.6, 0.6, 0.8, 0.2, -0.6, 0.2],
}

const NAMES = (
  'Ada Ali Amir Ana Ben Chen Dana Eli Emma Eva Finn Hana Ian Ines Ivan Jon Kai Kim Lena Leo Lin Luis Maya Mia ' +
  'Nina Noah Omar Pia Raj Rosa Sam Sara Tom Uma Vera Wei Yuki Zoe'
).split(' ')

export function roleFit(a: Job, b: Job): number {
  return FIT[a][ROLES.indexOf(b)] ?? FIT[b][ROLES.indexOf(a)]
}

export function sharedInterests(a: Pick<Attendee, 'interests'>, b: Pick<Attendee, 'interests'>): string[] {
  return a.interests.filter((topic) => b.interests.includes(topic))
}

/** A made-up crowd. Past the list of names, they are numbered. */
export function drawAttendees(count: number, random: Random): Attendee[] {
  const names = random.shuffled(NAMES)
  return Array.from({ length: count }, (_, index) => ({
    name:
      index < names.length ? names[index] : `${names[index % names.length]} ${Math.floor(index / names.length) + 1}`,
    role: ROLES[random.integer(ROLES.length)],
    seniority: 1 + random.integer(MOST_SENIOR),
    interests: random.shuffled(TOPICS).slice(0, 2),
    introversion: random.next(),
    energy: 0.5 + 0.5 * random.next(),
    mood: 0.1 + 0.8 * random.next(),
  }))
}
