/** The child's end of `hostedModels`. */
import { selectEngine } from '../compute/engines.ts'
import type { ModelSource, Policy } from '../contracts/index.ts'
import { messageOf, UserError } from '../errors.ts'
import type { FromHost, ToHost } from './host.ts'
import { inProcessModels } from './local-models.ts'

export function serveModels(engine: string): void {
  selectEngine(engine)
  const send = (message: FromHost) => process.send?.(message)
  const models = inProcessModels((activity) => send({ type: 'activity', activity }))
  const replying = new Map<number, AbortController>()
  const warm = new WeakSet<Policy>()

  /** Also samples one token, so that the graph is compiled while the user is still typing. */
  async function load(source: ModelSource): Promise<Pick<Policy, 'revision'>> {
    const report = (done: number) =>
      send({ type: 'activity', activity: { text: `Loading ${source.name}`, done, total: 2 } })
    try {
      report(0)
      const policy = await models.load(source)
      if (!warm.has(policy)) {
        report(1)
        await policy.reply?.({
          messages: [{ role: 'user', content: 'Hi' }],
          decoding: { temperature: 0, topP: 1, maxTokens: 1 },
          seed: 0,
        })
        warm.add(policy)
      }
      return { revision: policy.revision }
    } finally {
      report(2)
    }
  }

  async function answer(message: ToHost): Promise<void> {
    const { id } = message
    if (message.type === 'cancel') return replying.get(id)?.abort()
    const cancellation = new AbortController()
    replying.set(id, cancellation)
    try {
      if (message.type === 'load') return void send({ type: 'done', id, value: await load(message.source) })
      const { reply } = (await models.load(message.source)) as Required<Policy>
      const value = await reply({
        ...message.request,
        signal: cancellation.signal,
        onText: message.stream ? (partial) => send({ type: 'text', id, partial }) : undefined,
      })
      send({ type: 'done', id, value })
    } catch (error) {
      send({ type: 'failed', id, message: messageOf(error), exitCode: error instanceof UserError ? error.exitCode : 1 })
    } finally {
      replying.delete(id)
    }
  }

  process.on('message', answer)
  process.on('disconnect', () => process.exit())
}
