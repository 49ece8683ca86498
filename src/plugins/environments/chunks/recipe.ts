import { type Recipe, UserError } from 'reins'
import { z } from 'zod'

const TRAINERS = ['selector', 'ppo', 'recurrent-ppo', 'ddpg', 'sac']

const options = z.object({
  file: z.string().optional().describe("CRAG's file, packed or not"),
  perDomain: z.int().positive().default(50).describe('Questions to sample from each domain'),
  answerer: z.string().optional().describe('The model that answers; if unset, the default model'),
  judge: z.string().optional().describe('A model that also judges whether the answers are correct and faithful'),
  steps: z.int().positive().optional().describe("Steps for each of the four RL trainers; if unset, each one's own"),
  tasks: z.int().positive().default(100).describe('Held-out questions to answer'),
})

export const recipe: Recipe<z.infer<typeof options>> = {
  description: 'Clean and sample CRAG, train a selector with each algorithm, then answer and score held-out questions',
  options,

  stages({ file = '', perDomain, answerer, judge, steps, tasks }, { name, defaultModel }) {
    if (!file) throw new UserError("Name CRAG's file: --set file=crag_task_1_and_2_dev_v4.jsonl.bz2")
    const on = { environment: 'chunks', data: `${name}-questions` }
    return [
      { name: 'sample', import: { paths: [file], name: on.data, perDomain } },
      ...TRAINERS.map((trainer) => ({
        name: `train.${trainer}`,
        train: { ...on, trainer, name: `${name}-${trainer}`, ...(steps && trainer !== 'selector' && { steps }) },
      })),
      {
        name: 'report',
        evaluate: {
          ...on,
          policies: ['bm25', 'hybrid', ...TRAINERS.map((trainer) => `${name}-${trainer}`)],
          tasks,
          settings: { 'cast.answerer': answerer ?? defaultModel, temperature: 0, maxTokens: 75 },
          ...(judge && { judge, metrics: ['answer-correctness', 'faithfulness'] }),
        },
      },
    ]
  },
}
