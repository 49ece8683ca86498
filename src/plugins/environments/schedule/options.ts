import { z } from 'zod'
import { MOST_ATTENDEES } from '../../shared/conference/attendees.ts'
import { TIMES } from '../../shared/conference/simulator.ts'
import { isTimeZone, minutesOf, USUAL_CLOCK } from '../../shared/conference/slots.ts'

const CLOCK = /^([01]?\d|2[0-3]):[0-5]\d$/

export const options = z
  .object({
    attendees: z.int().min(2).max(MOST_ATTENDEES).default(24).describe('How many people a made-up conference has'),
    roster: z.string().default('').describe('A CSV of your own attendees, which --data also names'),
    event: z
      .string()
      .default('')
      .describe('A JSON or YAML file with the slots, tables and organizer of your event')
      .meta({ names: 'file', placeholder: 'three days of three slots' }),
    keep: z
      .string()
      .default('')
      .describe('An earlier plan, as the .csv that --out wrote, to change as little as possible')
      .meta({ names: 'output', title: 'plan to keep' }),
    meetings: z.int().positive().optional().describe('The most meetings for one person in a real plan'),
    ignore: z.array(z.string()).default([]).describe('Columns of the roster to pass over'),
    taste: z.boolean().default(true).describe('Follow your ratings of earlier pairs'),
    start: z
      .string()
      .refine((text) => text === '' || z.iso.date().safeParse(text).success, 'write a date as 2030-05-14')
      .default('')
      .describe('The date of the first day, as 2030-05-14. A calendar needs it'),
    times: z
      .array(z.string().regex(CLOCK, 'write each time as 14:00'))
      .length(TIMES.length, 'give three times, as 10:00,14:00,18:00')
      .default(USUAL_CLOCK.times)
      .describe('When the morning, afternoon and evening meetings begin'),
    minutes: z.int().positive().default(USUAL_CLOCK.minutes).describe('How long a meeting is in a calendar'),
    timeZone: z
      .string()
      .refine(isTimeZone, 'name a zone such as Europe/Paris')
      .default('')
      .describe('Where the times hold, as Europe/Paris. Without it, a calendar shows them in its own zone'),
  })
  .refine(
    ({ times, minutes }) => times.slice(1).every((time, at) => minutesOf(times[at]) + minutes <= minutesOf(time)),
    { path: ['times'], message: 'each meeting has to end before the next begins' },
  )

export type Options = z.infer<typeof options>
