// Each SDK holds one streamed conversation with a tool, as its own manual writes it. This is run beside the SDKs.
import { openai } from '@ai-sdk/openai'
import { Agent, tool as agentTool, run } from '@openai/agents'
import { stepCountIs, streamText, tool } from 'ai'
import OpenAI from 'openai'
import { z } from 'zod'

const parameters = z.object({ city: z.string() })
const execute = ({ city }) => `sunny in ${city}`
const prompt = 'What is the weather in Oslo?'

async function vercel(model) {
  const tools = { weather: tool({ description: 'The weather', inputSchema: parameters, execute }) }
  let text = ''
  for await (const piece of streamText({ model, prompt, tools, stopWhen: stepCountIs(3) }).textStream) text += piece
  return text
}

async function agents() {
  const tools = [agentTool({ name: 'weather', description: 'The weather', parameters, execute })]
  const result = await run(new Agent({ name: 'Helper', instructions: 'Help.', tools }), prompt, { stream: true })
  let text = ''
  for await (const piece of result.toTextStream()) text += piece
  await result.completed
  return text === result.finalOutput && text
}

function official() {
  const weather = { name: 'weather', parameters: z.toJSONSchema(parameters), function: execute, parse: JSON.parse }
  const tools = [{ type: 'function', function: weather }]
  const messages = [{ role: 'user', content: prompt }]
  return new OpenAI().chat.completions.runTools({ model: 'gpt-4o', messages, tools, stream: true }).finalContent()
}

const said = [await official(), await vercel(openai('gpt-4o')), await vercel(openai.chat('gpt-4o')), await agents()]
console.log(JSON.stringify(said))
