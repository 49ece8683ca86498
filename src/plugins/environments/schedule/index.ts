/** Who meets whom in each slot, and who rests: at a real event, or in the simulator. */
import { statSync } from 'node:fs'
import { basename } from 'node:path'
import {
  type Environment,
  type Episode,
  type Json,
  type Plugin,
  type Stage,
  seedFrom,
  type Task,
  UserError,
} from 'reins'
import { readRoster } from '../../shared/conference/roster/roster.ts'
import { Conference, type Pair, SLOTS } from '../../shared/conference/simulator.ts'
import { usualEvent } from '../../shared/conference/slots.ts'
import { BASELINES } from './baselines.ts'
import { gridOf, offerOf, summaryOf } from './display.ts'
import { calendarOf, calendarsOf } from './event/calendar.ts'
import { pageOf } from './event/page.ts'
import type { Plan } from './event/plan.ts'
import { planEvent } from './event/session.ts'
import { sheetOf } from './event/sheet.ts'
import { Floor } from './floor.ts'
import { guestsOf, meetingsOf } from './guests.ts'
import { Offer, SCHEDULER } from './offer.ts'
import { type Options, options } from './options.ts'
import { gainOf } from './shaping.ts'
import { valuesTrainer } from './values/trainer.ts'

/** A user's roster is played so many times, with different luck, so that an evaluation has intervals. */
const PLAYS_OF_A_ROSTER = 20

export const schedule: Environment<Options> = {
  name: 'schedule',
  description: 'Plan who meets whom at a conference, and who rests',
  options,
  dataOption: 'roster',
  roles: { scheduler: SCHEDULER },
  baselines: BASELINES,
  metrics: ['score', 'satisfaction', 'success_rate', 'burnout', 'coverage'],
  objective: 'score',
  suits: {
    'match-values': {},
    ppo: { steps: 120_000, lanes: 32, horizon: 32, epochs: 4, batchSize: 256, gamma: 0.8, lambda: 0.3 },
  },
  exports: {
    '.csv': (episode, options) => sheetOf(planOf(episode, options), isReal(episode.task)),
    '.ics': (episode, options) => calendarOf(planOf(episode, options)),
    '.zip': (episode, options) => calendarsOf(planOf(episode, options)),
    '.html': (episode, options) => pageOf(planOf(episode, options)),
  },

  async *tasks(split, { options, policy }) {
    const { roster, attendees, event, keep, ignore } = options
    if (roster && policy === Object.keys(BASELINES)[0]) {
      // With other files it is another task, which an interrupted command's plan does not stand for.
      const changed = [roster, event, keep].map(
        (file) => (file && statSync(file, { throwIfNoEntry: false })?.mtimeMs) || 0,
      )
      yield { id: `event-${seedFrom(...changed)}`, prompt: `A plan for ${basename(roster)}`, data: { roster } }
      return
    }
    if ((event || keep) && !roster) throw new UserError('Name the attendees of your event with --data.')
    const read =
      roster && !event && !keep ? await readRoster(roster, { event: usualEvent(options), ignore }) : undefined
    if (event || keep || (read && read.must.length + read.mustNot.length > 0))
      throw new UserError(
        'Other policies, training and eval are for the simulator, which knows no event, earlier plan or pairs that must or must not meet. For a real plan: reins play schedule --data FILE',
      )
    const guests = read?.guests
    const data = { ...(guests && { guests }), size: guests?.length ?? attendees, isPractice: split === 'train' }
    for (let number = 1; !guests || number <= PLAYS_OF_A_ROSTER; number++) {
      const id = `${guests ? 'roster-' : ''}${split}-${number}`
      yield { id, prompt: `${data.size} attendees (${id})`, data }
    }
  },

  run: (task, stage) => (isReal(task) ? planEvent(Object(task.data).roster, stage) : simulate(task, stage)),
}

const isReal = ({ data }: Task) => 'roster' in Object(data)

/** Without an event file, the dates and times are options that can be given as late as the export. */
function planOf(episode: Episode, options: Options): Plan {
  const event = usualEvent(options)
  const { plan }: { plan?: Plan } = Object(episode.ending).result
  if (plan?.event.isOwn || (plan?.event.slots[0].date && !options.start)) return plan
  if (plan) return { ...plan, event }
  const roster = { guests: guestsOf(episode.task), must: [], mustNot: [], wishes: [], notes: [] }
  return { event, roster, bookings: meetingsOf(episode), banned: [], weights: {} }
}

/** In training each meeting is rewarded as it is booked. Otherwise the reward is the final score. */
async function simulate(task: Task, stage: Stage<Options>): Promise<Json> {
  const { isPractice } = task.data as { isPractice: boolean }
  const guests = guestsOf(task)
  const conference = new Conference(guests)
  while (conference.slot < SLOTS) {
    const floor = new Floor(conference, guests)
    await book(floor, stage, (pair) => {
      if (isPractice) stage.reward('scheduler', gainOf(floor, pair) / guests.length)
    })
    conference.hold(floor.booked, stage.random)
  }
  const scores = conference.scores()
  if (!isPractice) stage.reward('scheduler', scores.score)
  // As a note, the grid stays in the session once it has ended.
  stage.show(() => [])
  stage.note([...gridOf(conference, guests), summaryOf(conference)])
  return { ...scores, meetings: conference.meetings }
}

/** Only those who are free are ever offered, and an action that offers nobody is a rest. */
async function book(floor: Floor, stage: Stage<Options>, onBooked: (pair: Pair) => void): Promise<void> {
  let grid: ReturnType<typeof gridOf> | undefined
  for (const who of floor.free) {
    let partners = floor.partnersOf(who)
    for (let isOpen = partners.length > 0; isOpen; isOpen = partners.length > 1) {
      const offer = new Offer(floor, who, partners)
      stage.show(() => {
        grid ??= gridOf(floor.conference, floor.guests)
        return [...grid, ...offerOf(offer)]
      })
      const [action] = await stage.act('scheduler', offer.observe(), offer.allowed)
      partners = offer.choices[action] ?? []
    }
    if (partners.length > 0) onBooked([who, partners[0]])
    floor.settle(who, partners[0])
  }
}

export default { name: 'schedule', environments: [schedule], trainers: [valuesTrainer] } satisfies Plugin
