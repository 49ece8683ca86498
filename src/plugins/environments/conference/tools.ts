/** The agent's tools. They know facts that the description lacks, but never the chance of success. */

import { type Json, type Models, sigmoid, sum, type Tool } from 'reins'
import { z } from 'zod'
import { roleFit, sharedInterests } from '../../shared/conference/attendees.ts'
import { DAYS, dayOf, TIMES, timeOf } from '../../shared/conference/simulator.ts'
import type { Facts, Untold } from './scenario.ts'

const DESCRIPTIONS = {
  predict_success: 'The chance that the meeting goes well',
  common_interests: 'What both care about',
  slot_fit: 'How the time suits their energy',
  follow_up: 'What could come of it later',
}
export type ToolName = keyof typeof DESCRIPTIONS
export type Results = Record<ToolName, Json>

/** The run that the conference recipe trains. */
export const USUAL_PREDICTOR = 'conference-predictor'
export const NO_PREDICTOR = 'none'

/** From worst to best. A small model reads a word more surely than a number. */
export const OUTLOOKS = ['very unlikely', 'unlikely', 'likely', 'very likely']
export const GRADES = ['poor', 'fair', 'good']

/** A simulated task's data. */
export type Case = Facts & { untold?: Untold }

export function toolsFor(answer: (tool: ToolName) => Json | Promise<Json>): Tool[] {
  return Object.entries(DESCRIPTIONS).map(([name, description]) => ({
    name,
    description,
    parameters: z.object({}),
    run: () => answer(name as ToolName),
  }))
}

export function simulatedTools(description: string, facts: Case, models: Models, predictor: string): Tool[] {
  const [a, b] = facts.people
  const known = {
    common_interests: { shared: sharedInterests(a, b) },
    slot_fit: { time: TIMES[timeOf(facts.slot)], fit: grade(sum(facts.untold?.rhythms ?? [])) },
    follow_up: { daysLeft: DAYS - dayOf(facts.slot), potential: grade(facts.untold?.business ?? 0) },
  }
  return toolsFor(async (tool) => {
    if (tool !== 'predict_success') return known[tool]
    if (predictor === NO_PREDICTOR) return { ...forecast(sigmoid(roleFit(a.role, b.role))), basis: 'their roles alone' }
    const [logit] = await (await models.classifier(predictor)).logits(description)
    return forecast(sigmoid(logit))
  })
}

export function outlookAt(chance: number): string {
  return OUTLOOKS[Math.min(OUTLOOKS.length - 1, Math.floor(chance * OUTLOOKS.length))]
}

function forecast(chance: number): { percent: number; outlook: string } {
  return { percent: Math.min(99, Math.floor(100 * chance)), outlook: outlookAt(chance) }
}

function grade(value: number): string {
  return GRADES[1 + Math.sign(value)]
}
