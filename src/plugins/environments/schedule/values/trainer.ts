/** Approximate policy iteration: play conferences by matching on the values, then fit the values again, from the last slot back. */
import { type Job, matrix, mean, Random, seedFrom, type Task, type Trainer, UserError } from 'reins'
import { z } from 'zod'
import type { Guest } from '../../../shared/conference/attendees.ts'
import { Conference, type Outlook, type Pair, SLOTS } from '../../../shared/conference/simulator.ts'
import { bestPartners, matching } from '../baselines.ts'
import { Floor } from '../floor.ts'
import { guestsOf } from '../guests.ts'
import { SCHEDULER } from '../offer.ts'
import { byValues, type Choices, choicesOf, earned, expected, featuresOf, type Values } from './model.ts'

const options = z.object({
  conferences: z.int().positive().default(150).describe('How many conferences are played for each fit'),
  noise: z
    .number()
    .min(0)
    .default(0.01)
    .describe("Exploration: the standard deviation of the noise on each person's wish to meet"),
  learningRate: z.number().positive().max(1).default(0.4).describe('How far the values move towards each new fit'),
})
type Options = z.infer<typeof options>

/** One person in one slot. With no `meeting`, they rested. */
type Visit = {
  guest: Guest
  now: Outlook
  next: Record<keyof Choices, Outlook>
  meeting?: { chance: number; areContacts: boolean }
}

const STEPS = 15
const VALIDATION_TASKS = 40
const RIDGE = 1e-3

export const valuesTrainer: Trainer<Options> = {
  name: 'match-values',
  description: "Learn what each attendee's state is worth, and schedule by matching on those values",
  options,
  uses: ['environment', 'data'],
  takesRole: (role) => role.kind === 'numeric' && role.observation === SCHEDULER.observation,
  policy: (checkpoint) => policyOf(valuesIn(checkpoint)),

  check({ role }) {
    if (!valuesTrainer.takesRole?.(role)) throw new UserError('match-values trains the scheduler. Add --env schedule.')
  },

  async *train(job) {
    const { options, resumed, steps: total = STEPS } = job
    let values: Values = resumed ? valuesIn(resumed) : { bySlot: [], rate: 0.5, meetings: SLOTS / 2 }
    const tasks = await job.tasks('train', total * options.conferences)
    for (let step = (resumed?.step ?? 0) + 1; step <= total; step++) {
      const random = new Random(seedFrom(job.seed, step))
      const visits = Array.from({ length: SLOTS }, (): Visit[] => [])
      const scores = Array.from({ length: options.conferences }, (_, at) =>
        explore(tasks[((step - 1) * options.conferences + at) % tasks.length], values, options.noise, random, visits),
      )
      const fitted = fit(visits, values, step === 1 ? 1 : options.learningRate)
      values = fitted
      const score = await validate(job, fitted)
      yield {
        step,
        total,
        metrics: { reward: score, 'reward/exploring': mean(scores) },
        checkpoint: () => ({
          weights: { values: matrix(fitted.bySlot) },
          info: { kind: 'state-values', rate: fitted.rate, meetings: fitted.meetings },
        }),
      }
    }
  },
}

function valuesIn({ weights, info }: Pick<Required<Job>['resumed'], 'weights' | 'info'>): Values {
  const { shape, data } = weights.values
  const bySlot = Array.from({ length: shape[0] }, (_, slot) =>
    Array.from(data.subarray(slot * shape[1], (slot + 1) * shape[1])),
  )
  return { ...(info as Omit<Values, 'bySlot'>), bySlot }
}

function policyOf(values: Values) {
  return matching(byValues(values))({ id: '', prompt: '' }, {})
}

async function validate(job: Job<Options>, values: Values): Promise<number> {
  const policy = { name: 'greedy', ...policyOf(values) }
  const tasks = await job.tasks('validation', VALIDATION_TASKS)
  const played = await Promise.all(tasks.map((task) => job.play(task, policy, { seed: seedFrom(job.seed, task.id) })))
  return mean(played.flat().flatMap(({ reward }) => reward ?? []))
}

/** Adds to `visits`, and returns the score. */
function explore(task: Task, values: Values, noise: number, random: Random, visits: Visit[][]): number {
  const guests = guestsOf(task)
  const conference = new Conference(guests)
  const weigh = byValues(values)
  while (conference.slot < SLOTS) {
    const floor = new Floor(conference, guests)
    const whims = guests.map(() => noise * random.normal())
    const partners = bestPartners(floor, (_, [a, b]) => weigh(floor, [a, b]) + whims[a] + whims[b])
    for (const [who, other] of partners.entries()) {
      const meeting =
        other < 0 ? undefined : { chance: floor.chances[who][other], areContacts: floor.areContacts([who, other]) }
      visits[conference.slot].push({
        guest: guests[who],
        now: conference.outlook(who),
        next: conference.outlooks(who),
        meeting,
      })
    }
    conference.hold(
      Array.from(partners).flatMap((other, who): Pair[] => (other > who ? [[who, other]] : [])),
      random.next,
    )
  }
  return conference.scores().score
}

/** A meeting's target is its expected value, which takes the luck of its outcome out of the fit. */
function fit(visits: Visit[][], earlier: Values, rate: number): Values {
  const toward = (from: number, to: number) => from + rate * (to - from)
  const chances = visits.flat().flatMap(({ meeting }) => meeting?.chance ?? [])
  if (chances.length === 0)
    throw new UserError('No meeting was held, so there is nothing to learn from. Give other --data.')
  const values: Values = {
    bySlot: [],
    rate: toward(earlier.rate, mean(chances)),
    meetings: toward(earlier.meetings, chances.length / visits[0].length),
  }
  for (let slot = SLOTS - 1; slot >= 0; slot--) {
    const targets = visits[slot].map(({ guest, now, next, meeting }) => {
      const choices = choicesOf(values, guest, next, slot)
      return (meeting ? expected(choices, meeting.chance, meeting.areContacts) : choices.rest) - earned(now)
    })
    const weights = leastSquares(
      visits[slot].map(({ guest, now }) => featuresOf(guest, now, slot)),
      targets,
    )
    values.bySlot[slot] = weights.map((weight, at) => Math.fround(toward(earlier.bySlot[slot]?.[at] ?? 0, weight)))
  }
  return values
}

/** Ridge regression, by elimination on the normal equations, which are positive definite. */
function leastSquares(rows: number[][], targets: number[]): number[] {
  const { length: size } = rows[0]
  const system = Array.from({ length: size }, (_, at) => new Float64Array(size + 1).fill(RIDGE, at, at + 1))
  for (const [index, row] of rows.entries())
    for (let one = 0; one < size; one++) {
      if (row[one] === 0) continue
      for (let other = 0; other < size; other++) system[one][other] += row[one] * row[other]
      system[one][size] += row[one] * targets[index]
    }
  for (const [at, pivot] of system.entries())
    for (const row of system) {
      const factor = row === pivot ? 0 : row[at] / pivot[at]
      for (let column = at; column <= size; column++) row[column] -= factor * pivot[column]
    }
  return system.map((row, at) => row[size] / row[at])
}
