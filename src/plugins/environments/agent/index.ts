/** The user's own agent, in any language and unchanged. It is run once for each task, and its model calls come here. */
import PQueue from 'p-queue'
import { type Environment, type Json, type Plugin, UserError } from 'reins'
import { z } from 'zod'
import { runAgent } from './process.ts'
import { readTasks } from './tasks.ts'

const options = z.object({
  command: z
    .string()
    .default('')
    .meta({ description: 'What starts your agent. It gets a task as a line of JSON on stdin', names: 'command' }),
  tasks: z
    .string()
    .default('')
    .meta({ description: 'A file with a prompt in each row. --data sets it', names: 'file' }),
  seconds: z.number().positive().default(120).describe('How long an episode may take, not counting its model calls'),
  maxCalls: z.int().positive().default(50).describe('The most model calls in an episode'),
  copies: z.int().positive().default(16).describe('The most copies of the agent that run at once'),
})

const running = new PQueue()

const agent: Environment<z.infer<typeof options>> = {
  name: 'agent',
  description: 'Run your own agent on each task, with its OpenAI calls coming to Reins',
  options,
  roles: { assistant: { kind: 'chat' } },
  external: true,
  dataOption: 'tasks',
  // An agent calls tools and writes JSON, which a chat's short limit would cut off.
  suits: Object.fromEntries(['grpo', 'ppo', 'dpo'].map((trainer) => [trainer, { maxTokens: 256 }])),

  async tasks(split, { options: { command, tasks } }) {
    if (!command.trim())
      throw new UserError("Say what starts your agent, as in: --set agent.command='node my-agent.js'")
    if (!tasks) throw new UserError('Give the agent its tasks with --data FILE, which has a prompt in each row.')
    return (await readTasks(tasks)).filter((task) => split === 'all' || task.split === split)
  },

  async run({ id, prompt, reference, data }, stage) {
    const { command, seconds, maxCalls, copies } = stage.options
    running.concurrency = copies
    const printed = await running.add(async () => {
      stage.signal.throwIfAborted()
      const served = await stage.serve('assistant', maxCalls)
      const input = JSON.stringify({ ...Object(data), id: Object(data).id ?? id, prompt, reference })
      return runAgent(command, input, served, { seconds, signal: stage.signal }).finally(served.close)
    })
    const result = resultIn(printed)
    const { reward } = Object(result)
    if (typeof reward === 'number' || typeof reward === 'boolean') stage.reward('assistant', Number(reward))
    else if (reward !== undefined && reward !== null)
      throw new UserError(`The agent printed the reward ${JSON.stringify(reward)}. Have it print a number.`)
    return result
  },
}

/** The last line, as JSON if it is that. */
function resultIn(printed: string): Json {
  const last = printed.trimEnd().split('\n').at(-1) ?? ''
  try {
    return JSON.parse(last)
  } catch {
    if (/['"]reward['"]\s*:/.test(printed.slice(-2000)))
      throw new UserError(`The agent's reward has to be in its last line, as JSON. That line is: ${last.slice(0, 200)}`)
    return last
  }
}

export default { name: 'agent', environments: [agent] } satisfies Plugin
