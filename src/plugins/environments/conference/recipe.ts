import type { Json, Recipe, RecipeStage } from 'reins'
import { z } from 'zod'
import { toolUse } from './ladder.ts'

const count = (value: number, meaning: string) => z.int().positive().default(value).describe(meaning)

const options = z.object({
  model: z.string().optional().describe('The agent to train; if unset, the default model'),
  reader: z.string().optional().describe("The model that the predictor starts from; if unset, the trainer's own"),
  table: z.string().optional().describe('A meeting table, as a dataset or a file, in place of generated meetings'),
  meetings: count(4000, 'Labelled meetings to generate'),
  demonstrations: count(160, 'Scenarios that the playbook plays for the warm-up'),
  scenarios: count(256, 'Scenarios that every persona plays'),
  maxTokens: count(32, 'The longest turn; raise it for a model that gives longer reasons'),
  tasks: count(200, 'Unseen scenarios to evaluate on'),
})

const PROBED = 16

/** Unconstrained, it makes a good call in most episodes. */
function callsTools(probe?: Json): boolean {
  const { results = [] } = (probe ?? {}) as { results?: { metrics: { reward: { mean: number } } }[] }
  return results[0]?.metrics.reward.mean >= 0.75
}

export const recipe: Recipe<z.infer<typeof options>> = {
  description: "Fine-tune the predictor, collect every persona's traces, and train the agent on pairs of them with DPO",
  options,

  stages({ reader, table, meetings, demonstrations, scenarios, maxTokens, tasks, ...given }, { name, defaultModel }) {
    const environment = 'conference'
    const model = given.model ?? defaultModel
    const [rows, predictor, shown, warm, traces, pairs, tuned] =
      'meetings predictor demonstrations warm traces pairs dpo'.split(' ').map((part) => `${name}-${part}`)
    const playing = (settings: object) => ({
      environment,
      settings: { 'conference.predictor': predictor, maxTokens, ...settings },
    })
    const when: RecipeStage['when'] = (results) => !callsTools(results['traces.probe'])
    const unaided = { temperature: 0, 'conference.constrain': false }

    return [
      ...(table ? [] : [{ name: 'predictor.meetings', generate: { environment, name: rows, rows: meetings } }]),
      { name: 'predictor.train', train: { trainer: 'predictor', name: predictor, model: reader, data: table ?? rows } },
      {
        name: 'traces.probe',
        evaluate: {
          ...playing(unaided),
          policies: [model],
          rewards: [toolUse.name],
          split: 'validation',
          tasks: PROBED,
        },
      },
      {
        name: 'traces.demonstrate',
        when,
        // Wrong answers are kept too. Keeping only the right ones would teach by the labels, which is DPO's part.
        distill: { ...playing({}), teacher: 'playbook', name: shown, tasks: demonstrations, minReward: 0 },
      },
      {
        name: 'traces.warm-up',
        when,
        train: {
          trainer: 'sft',
          name: warm,
          model,
          data: shown,
          settings: { epochs: 1, batchSize: 2, learningRate: 1e-3, validations: 0 },
        },
      },
      {
        name: 'traces.collect',
        collect: { ...playing({ temperature: 1 }), policy: warm, name: traces, each: 'persona', tasks: scenarios },
      },
      { name: 'dpo.pair', pair: { traces, name: pairs, maxPairs: 2 } },
      {
        name: 'dpo.train',
        // With the usual beta and no SFT loss, it learned one finding and stopped calling the other tools.
        train: {
          trainer: 'dpo',
          name: tuned,
          model: warm,
          data: pairs,
          split: 'all',
          settings: { beta: 0.4, sftWeight: 1, epochs: 2, batchSize: 4, learningRate: 5e-4, validations: 0 },
        },
      },
      {
        name: 'report',
        evaluate: {
          ...playing({ temperature: 0 }),
          policies: [warm, tuned, model, 'predictor-only', 'all-tools', 'playbook', 'always-yes', 'oracle'],
          tasks,
        },
      },
    ]
  },
}
