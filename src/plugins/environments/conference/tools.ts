/** The agent's tools. They know facts that the description lacks, but never the chance of success. */

import { type Models, sigmoid, sum, type Tool } from 'reins'
import { z } from 'zod'
import { roleFit, sharedInterests } from '../../shared/conference/attendees.ts'
import { DAYS, dayOf, TIMES, timeOf } from '../../shared/conference/simulator.ts'
import type { Facts, Untold } from './scenario.ts'

export type ToolName = 'predict_success' | 'common_interests' | 'slot_fit' | 'follow_up'

/** The run that the conference recipe trains. */
export const USUAL_PREDICTOR = 'conference-predictor'
export const NO_PREDICTOR = 'none'

/** From worst to best. A small model reads a word more surely than a number. */
export const OUTLOOKS = ['very unlikely', 'unlikely', 'likely', 'very likely']
export const GRADES = ['poor', 'fair', 'good']

/** A task's data. */
export type Case = Facts & { untold?: Untold }

export function toolsFor(description: string, facts: Case, models: Models, predictor: string): Tool[] {
  const [a, b] = facts.people
  const tool = (name: ToolName, description: string, run: Tool['run']): Tool => ({
    name,
    description,
    parameters: z.object({}),
    run,
  })

  return [
    tool('predict_success', 'The chance that the meeting goes well', async () => {
      if (predictor === NO_PREDICTOR)
        return { ...forecast(sigmoid(roleFit(a.role, b.role))), basis: 'their roles alone' }
      const [logit] = await (await models.classifier(predictor)).logits(description)
      return forecast(sigmoid(logit))
    }),
    tool('common_interests', 'What both care about', () => ({ shared: sharedInterests(a, b) })),
    tool('slot_fit', 'How the time suits their energy', () => ({
      time: TIMES[timeOf(facts.slot)],
      fit: grade(sum(facts.untold?.rhythms ?? [])),
    })),
    tool('follow_up', 'What could come of it later', () => ({
      daysLeft: DAYS - dayOf(facts.slot),
      potential: grade(facts.untold?.business ?? 0),
    })),
  ]
}

function forecast(chance: number): { percent: number; outlook: string } {
  const percent = Math.min(99, Math.floor(100 * chance))
  return { percent, outlook: OUTLOOKS[Math.floor(percent / 25)] }
}

function grade(value: number): string {
  return GRADES[1 + Math.sign(value)]
}
