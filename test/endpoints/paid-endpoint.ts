import { tinyProject } from '../support/workbench.ts'
import { type Answer, delta, mockEndpoint, stream } from './mock-endpoint.ts'

/** At this price, each of these replies costs a cent. */
export const price = { input: 100, output: 900 }
export const billed = (content = 'Hello', usage: object = { prompt_tokens: 10, completion_tokens: 10 }) =>
  stream(delta({ content }, 'stop'), { choices: [], usage })

export async function projectWith(answer: Answer, config: object = {}) {
  const { baseURL, received } = await mockEndpoint([answer])
  return { received, place: tinyProject({ models: { paid: { model: 'tiny', baseURL, price } }, ...config }) }
}
