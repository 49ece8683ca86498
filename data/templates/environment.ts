// An environment sets tasks and plays them out. This one asks for a sum and pays for the right answer.
// Try it:  reins play my-environment --policy calculator --tasks 3
import type { Environment, Plugin } from 'reins'
import { z } from 'zod'

// Each option can be changed with --set my-environment.tries=1, or under `options` in the config.
const options = z.object({
  tries: z.int().min(1).default(2).describe('How many answers the solver may give'),
})

const environment: Environment<z.infer<typeof options>> = {
  name: 'my-environment',
  description: 'Add two numbers',
  options,
  roles: { solver: { kind: 'chat' } },
  // Fields of the result of `run`, which `reins eval` averages.
  metrics: ['solved'],

  // Tasks must be the same each time, and no task may be in two splits.
  *tasks(split) {
    for (let number = 0; number < 200; number++) {
      const [a, b] = [10 + (number % 23), 2 + (number % 17)]
      const home = ['test', 'validation'][number % 10] ?? 'train'
      if (split === 'all' || split === home)
        yield { id: `${a}+${b}`, prompt: `What is ${a} + ${b}?`, reference: String(a + b) }
    }
  },

  // Episodes are replayed from their record, so use stage.random for chance and stage.effect for any other I/O.
  async run(task, stage) {
    const say = stage.chat('solver', { system: 'End your answer with the number.' })
    for (let attempt = 1; attempt <= stage.options.tries; attempt++) {
      const answer = await say(attempt === 1 ? task.prompt : 'That is not right. Try again.')
      if (answer.match(/\d+/g)?.at(-1) === task.reference) {
        stage.reward('solver', 1 / attempt)
        return { solved: 1 }
      }
    }
    stage.reward('solver', 0)
    return { solved: 0 }
  },

  // Fixed policies to compare models against.
  baselines: {
    calculator: (task) => ({
      reply: async () => ({ message: { role: 'assistant', content: `It is ${task.reference}.` }, finish: 'stop' }),
    }),
  },
}

export default { name: 'my-environment', environments: [environment] } satisfies Plugin
