/**
 * Answers a question from a folder, with a selector that was trained in Reins and any OpenAI-compatible model:
 *   node rag.mjs ./picker handbook/ "How many days of leave do I get?"
 * OPENAI_BASE_URL, OPENAI_API_KEY and MODEL say who answers.
 */
import OpenAI from 'openai'
import { select } from 'reins/select'

const [selector, folder, question] = process.argv.slice(2)
const chunks = await select(question, folder, { selector })

const passages = chunks.map(({ title, text }, at) => `[${at + 1}] ${title}\n${text}`).join('\n\n')
const { choices } = await new OpenAI().chat.completions.create({
  model: process.env.MODEL ?? 'gpt-4o-mini',
  messages: [
    { role: 'system', content: 'Answer from the passages alone, and cite them by number.' },
    { role: 'user', content: `${passages}\n\nQuestion: ${question}` },
  ],
})

console.log(choices[0].message.content)
for (const [at, { file, line, page }] of chunks.entries())
  console.log(`[${at + 1}] ${file}${line ? `:${line}` : page ? `, page ${page}` : ''}`)
