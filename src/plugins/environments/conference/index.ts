/** An agent decides whether two people at a conference should meet now, with four tools to help. */

import {
  type Environment,
  type Format,
  type Plugin,
  Random,
  type Row,
  type Stage,
  seedFrom,
  type Task,
  type Tool,
  UserError,
} from 'reins'
import { z } from 'zod'
import { describe } from './describe.ts'
import { ANSWERS, ladder, toolUse, verdictIn } from './ladder.ts'
import { byAllFindings, byOutlook, following, PERSONA_NAMES, PERSONAS, type Persona, regardless } from './personas.ts'
import { type RealPair, realPairs } from './real-pair.ts'
import { recipe } from './recipe.ts'
import { chanceGiven, chanceOnAverage, drawScenario, drawUntold } from './scenario.ts'
import { type Case, NO_PREDICTOR, simulatedTools, toolsFor, USUAL_PREDICTOR } from './tools.ts'

const options = z.object({
  persona: z.enum(PERSONA_NAMES).optional().describe("The agent's manner; if unset, each scenario draws one"),
  predictor: z
    .string()
    .optional()
    .describe(
      `The run behind the first tool; if unset, ${USUAL_PREDICTOR} if it exists. With "none", a guess from the roles`,
    )
    .meta({ names: 'model' }),
  constrain: z
    .boolean()
    .default(true)
    .describe('Constrained decoding: hold a local model to well-formed tool calls, and then to YES or NO'),
  roster: z.string().default('').describe('A CSV of your own attendees, which --data also names'),
  pair: z.array(z.string()).default([]).describe('Two names in the roster; if unset, the pairs that were asked for'),
  event: z
    .string()
    .default('')
    .describe("The event file that the roster's hours refer to")
    .meta({ names: 'file', placeholder: 'three days of three slots' }),
  ignore: z.array(z.string()).default([]).describe('Columns of the roster to pass over'),
})
type Options = z.infer<typeof options>

const MOST_TURNS = 8
const UNTRAINED =
  'There is no predictor, so predict_success guesses from the roles. Train one, or name it: --set conference.predictor=RUN'
const DUTY = 'You advise on meetings at a conference. Use tools, then answer YES or NO and give a short reason.'

/** Scenarios of different streams have nothing in common. */
function scenario(stream: string, number: number) {
  const random = new Random(seedFrom('conference', stream, number))
  const { facts, apparent } = drawScenario(random)
  const description = describe(facts, random)
  return { facts, apparent, description, untold: drawUntold(random) }
}

const verdictAt = (chance: number) => (chance >= 0.5 ? 'YES' : 'NO')

function* examples(seed: number): Iterable<Row> {
  for (let number = 1; ; number++) {
    const { description, apparent } = scenario(`examples ${seed}`, number)
    const chance = chanceOnAverage(apparent)
    const completion = [{ role: 'assistant' as const, content: verdictAt(chance) }]
    const score = Number(chance.toFixed(4))
    yield { kind: 'rating', prompt: [{ role: 'user', content: description }], completion, score, plain: true }
  }
}

function personaOf({ id }: Task, { persona }: Options): Persona {
  return persona ?? PERSONA_NAMES[seedFrom('persona', id) % PERSONA_NAMES.length]
}

function toolsOf({ prompt, data }: Task, { options, models, warn }: Stage<Options>): Tool[] {
  const { results }: Partial<RealPair> = Object(data)
  if (results) return toolsFor((tool) => results[tool])
  const predictor = options.predictor ?? (models.has(USUAL_PREDICTOR) ? USUAL_PREDICTOR : undefined)
  if (!predictor) warn(UNTRAINED)
  return simulatedTools(prompt, data as Case, models, predictor ?? NO_PREDICTOR)
}

const conference: Environment<Options> = {
  name: 'conference',
  description: 'Decide, with tools, whether two attendees should meet',
  options,
  dataOption: 'roster',
  roles: { advisor: { kind: 'chat' } },
  rewards: [ladder.name],
  metrics: ['accuracy', 'answered'],
  objective: 'accuracy',
  baselines: {
    'always-yes': () => regardless('Every meeting is worth having.', () => true),
    random: () => regardless('A coin says so.', (random) => random.next() < 0.5),
    'predictor-only': () => following(() => ({ tools: ['predict_success'], decide: byOutlook('likely') })),
    'all-tools': () => following(() => ({ tools: PERSONAS.balanced.tools, decide: byAllFindings })),
    playbook: (task, options) => following(() => PERSONAS[personaOf(task, options)]),
    oracle: ({ reference }) => regardless('I know the true chance.', () => reference === 'YES'),
  },

  // Three tools, and then the answer.
  replies: () => ({ advisor: { count: 4, input: 400 } }),

  simulator: { endless: true, examples },

  async *tasks(split, { rows, options }) {
    if (options.roster) return yield* await realPairs(options)
    if (options.pair.length > 0) throw new UserError('Name the roster that this pair is in with --data.')
    if (rows) throw new UserError('conference makes its own scenarios. Give a meeting table to: reins train predictor')
    for (let number = 1; ; number++) {
      const { description, facts, apparent, untold } = scenario(split, number)
      const reference = verdictAt(chanceGiven(apparent, untold))
      yield { id: `${split}-${number}`, prompt: description, reference, data: { ...facts, untold } }
    }
  },

  async run(task, stage) {
    const { constrain } = stage.options
    const { settled }: Partial<RealPair> = Object(task.data)
    const persona = personaOf(task, stage.options)
    const ask = stage.chat('advisor', {
      system: DUTY,
      tools: toolsOf(task, stage),
      maxToolRounds: MOST_TURNS - 1,
      constrain: constrain ? { toolFirst: true, answers: settled ? [settled] : ANSWERS } : undefined,
    })
    const verdict = verdictIn(
      await ask(`Be ${persona}. ${PERSONAS[persona].manner}\n${task.prompt}\nShould they meet?`),
    )
    const truth = task.reference
    const result = { persona, verdict: settled ?? verdict ?? null, ...(truth && { truth }) }
    const row = Object.values(result).map((value) => value ?? 'none')
    stage.show(() => [{ kind: 'table', title: 'Outcome', columns: Object.keys(result), rows: [row] }])
    return { ...result, ...(truth && { accuracy: verdict === truth }), answered: verdict !== undefined }
  },
}

const CHANCES = ['target_probability', 'ground_truth_prob']

/** A description of a meeting and its chance of success: the target, or where a row has none, the true one. */
const meetingTable: Format = {
  name: 'meeting table',
  needs: ['input_text'],
  optional: [...CHANCES, 'target_reason'],
  accepts: ({ fields }) => CHANCES.some((name) => name in fields),
  read(record) {
    const isFilled = (name: string) => String(record.fields[name] ?? '').trim() !== ''
    return {
      kind: 'rating',
      prompt: record.prompt('input_text'),
      completion: [{ role: 'assistant', content: isFilled('target_reason') ? record.text('target_reason') : '' }],
      score: record.score(CHANCES.find(isFilled) ?? CHANCES[0]),
      plain: true,
    }
  },
}

export default {
  name: 'conference',
  environments: [conference],
  rewards: [ladder, toolUse],
  formats: [meetingTable],
  recipes: { conference: recipe },
} satisfies Plugin
