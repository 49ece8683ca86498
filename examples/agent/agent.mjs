// A support agent that knows nothing of Reins. It asks a model which department a message is for, has it try again if
// the answer is no department, and prints how it did. It needs only OPENAI_BASE_URL and OPENAI_API_KEY.
import { text } from 'node:stream/consumers'

const DEPARTMENTS = ['billing', 'shipping', 'account']
const task = JSON.parse(await text(process.stdin))

async function ask(messages) {
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: 'POST',
    headers: { authorization: `Bearer ${process.env.OPENAI_API_KEY}`, 'content-type': 'application/json' },
    body: JSON.stringify({ model: 'gpt-4o-mini', messages, max_tokens: 12 }),
  })
  if (!response.ok) throw new Error(await response.text())
  const { id, choices } = await response.json()
  return { id, ...choices[0].message }
}

const messages = [
  { role: 'user', content: `Message: "${task.prompt}"\nWhich department is it for: ${DEPARTMENTS.join(', ')}?` },
]
const replies = []
let department
while (!department && replies.length < 2) {
  const { id, role, content } = await ask(messages)
  const named = DEPARTMENTS.filter((name) => content.toLowerCase().includes(name))
  if (named.length === 1) department = named[0]
  replies.push({ id, department })
  messages.push({ role, content }, { role: 'user', content: `Answer with one word: ${DEPARTMENTS.join(', ')}.` })
}

// A right answer counts half if it took a second try.
const reward = department === task.reference ? 1 / replies.length : 0
console.log(JSON.stringify({ department, replies, reward }))
