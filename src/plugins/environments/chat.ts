/** One assistant answers. In a session the person keeps the conversation going; in training it is one exchange. */
import { createHash } from 'node:crypto'
import { type Environment, inSplit, type Plugin, questionData, type Row, type Task } from 'reins'
import { z } from 'zod'
import { starterLines } from '../shared/starter.ts'

const options = z.object({
  system: z.string().default('').describe("A system prompt to put in place of the model's own"),
})

const chat: Environment<z.infer<typeof options>> = {
  name: 'chat',
  description: 'Talk with a model, or have it answer the starter prompts or those of a dataset',
  options,
  roles: { assistant: { kind: 'chat' } },
  interactive: true,
  rewards: ['brevity'],
  openEnded: true,

  tasks(split, { rows = inSplit(starterRows(), split) }) {
    return new Map(rows.flatMap(taskOf).map((task) => [task.id, task])).values()
  },

  async run({ prompt, history = [] }, stage) {
    const system = history[0]?.role === 'system' ? undefined : stage.options.system
    // A row may bring the tools that it was written for.
    const tools = history[0]?.tools ? [] : await stage.tools()
    const answer = stage.chat('assistant', { system, history, tools })
    for (let text = prompt || (await stage.ask()); text !== null; text = await stage.ask()) await answer(text)
    return null
  },
}

function starterRows(): Row[] {
  const lines = starterLines<{ prompt: string }>('prompts.jsonl')
  return lines.map(({ prompt }) => ({ kind: 'prompt', prompt: [{ role: 'user', content: prompt }] }))
}

function taskOf(row: Row): Task[] {
  const last = row.prompt.at(-1)
  if (last?.role !== 'user' || !last.content) return []
  const id = createHash('sha256').update(JSON.stringify(row.prompt)).digest('hex').slice(0, 12)
  const reference =
    row.kind === 'prompt' ? row.reference : row.kind === 'completion' ? row.completion[0]?.content : undefined
  // Rewards read such things as hidden tests. Documents are too large to store with every episode.
  const data = row.kind === 'prompt' && !questionData(row) ? row.data : undefined
  return [{ id, prompt: last.content, history: row.prompt.slice(0, -1), reference, ...(data && { data }) }]
}

export default { name: 'chat', environments: [chat] } satisfies Plugin
