import { onTestFinished } from 'vitest'
import { serve } from '../../src/core/app/serving/serve.ts'
import { type Answer, delta, mockEndpoint, say, stream } from '../endpoints/mock-endpoint.ts'
import { poster } from '../support/serving.ts'
import { tinyProject, tinyWorkbench } from '../support/workbench.ts'

export const WEATHER = {
  type: 'function',
  function: { name: 'weather', parameters: { type: 'object', properties: { city: { type: 'string' } } } },
}

export const calling = (name: string, input: object) =>
  stream(
    delta({ tool_calls: [{ index: 0, id: 'call_1', function: { name, arguments: JSON.stringify(input, null, 1) } }] }),
    delta({}, 'tool_calls'),
  )

/** Calls its first tool, and then says what that gave. */
export const usesTool: Answer = (response, received) => {
  const last = received.body.messages.at(-1)
  const tool = received.body.tools?.[0].function.name
  const answer =
    last.role === 'tool'
      ? say('It is ', `${last.content}.`)
      : tool
        ? calling(tool, { city: 'Oslo' })
        : say('Hello', ' there.')
  return answer(response, received)
}

/** A project with the endpoint `mock`. */
export async function mockProject(answer: Answer = usesTool, config = {}) {
  const { baseURL, received } = await mockEndpoint([answer])
  const place = tinyProject({ models: { mock: { baseURL, model: 'mock', retries: 0 } }, ...config })
  return { place, received }
}

export async function served(models = ['mock'], answer?: Answer, record = true) {
  const { place, received } = await mockProject(answer)
  const workbench = await tinyWorkbench({}, place)
  const serving = await serve(workbench, { models, host: '127.0.0.1', port: 0, record })
  onTestFinished(serving.close)
  return { ...serving, post: poster(serving), received, place, workbench }
}
