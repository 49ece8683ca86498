import { vi } from 'vitest'
import { selectBackends } from '../../../src/core/models/backend.ts'
import { inProcessModels } from '../../../src/core/models/local-models.ts'
import { backend } from '../../../src/plugins/trainers/trl/backend.ts'
import { PEERS } from '../../peers/python.ts'
import { temporaryFolder } from '../../support/cli.ts'

/** Local models in the test's own process, with the peers as the backend. */
export async function hostedIn(named?: string) {
  vi.stubEnv('REINS_HOME', temporaryFolder())
  vi.stubEnv('CUDA_VISIBLE_DEVICES', '')
  await backend.install({ from: PEERS, say() {} })
  selectBackends([backend], named)
  const said: string[] = []
  return { said, models: inProcessModels(({ text }) => said.push(text)) }
}

/** Prompts and replies of many lengths, of which the last few come while the first is being answered. */
export async function talkTo(policy, decoding = {}, more = {}) {
  const ask = (at: number, extra = {}) =>
    policy.reply({
      messages: [{ role: 'user', content: `Say ${at}${' and more'.repeat((at * 3) % 7)}.` }],
      decoding: { temperature: 0, topP: 1, maxTokens: at === 0 ? 24 : 3 + ((at * 5) % 11), ...decoding },
      seed: at,
      ...more,
      ...extra,
    })
  let streamed = 0
  const late = []
  const onText = () => ++streamed % 4 === 2 && late.length < 3 && late.push(ask(4 + late.length))
  const early = await Promise.all([ask(0, { onText }), ask(1), ask(2), ask(3)])
  return [...early, ...(await Promise.all(late))]
}
