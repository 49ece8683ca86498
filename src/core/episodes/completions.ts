/** A role's replies to whole conversations, which the environment keeps itself or leaves to a program of the user's. */
import { UserError } from '../base/errors.ts'
import { asStored } from '../base/secrets.ts'
import type { ChatRequest, Reply, Served, Turn } from '../contracts/index.ts'
import type { Journal } from '../contracts/journal.ts'
import type { Answer } from './api/call.ts'
import type { Api } from './api/server.ts'
import { entriesOf, Threads, withOwnCallIds, withTools } from './threads.ts'

/** The episode's decoding holds, since a trainer's ratios rest on it. A call can only ask for a shorter reply. */
export type Asking = Omit<ChatRequest, 'decoding' | 'seed'> & { maxTokens?: number }

/** Gets a reply for the turn with this id, and says whose it is. */
export type Speak = (turn: string, request: Asking) => Promise<Reply & Pick<Turn, 'model' | 'revision'>>

export function completions(role: string, journal: Journal, speak: Speak): (request: Asking) => Promise<Answer> {
  const threads = new Threads<string>()
  return async (request) => {
    const id = journal.nextId('call', role)
    const messages = asStored(withTools(request.messages, request.tools))
    const earlier = journal.recall('turn', id)
    const reply = earlier ?? withOwnCallIds(await speak(id, { ...request, messages }), id)
    // Its caller never heard it, so it is no part of the episode.
    if (reply.finish === 'cancelled') return reply
    const { owner: thread, known } = threads.extend(messages, reply.message, () => journal.nextId('thread', role))
    if (!earlier) for (const entry of entriesOf(messages, known, { id, role, thread, ...reply })) journal.add(entry)
    return reply
  }
}

let shared: Promise<Api> | undefined
let users = 0

/** All episodes share one server on loopback, and each has a key of its own. */
export async function serveRole(
  role: string,
  complete: ReturnType<typeof completions>,
  mostCalls: number,
): Promise<Served> {
  const { newKey, openApi } = await import('./api/server.ts')
  shared ??= openApi('127.0.0.1', 0)
  users++
  const [api, key, closing] = [await shared, newKey(), new AbortController()]
  const open = new Set<Promise<unknown>>()
  let calls = 0
  let fail = (_: unknown) => {}
  const failure = new Promise<unknown>((resolve) => (fail = resolve))

  const revoke = api.admit(key, {
    models: [role],
    async answer({ model, decoding, seed, ...call }, { signal = closing.signal, onText }) {
      if (++calls > mostCalls) {
        const error = new UserError(
          `The agent made more than ${mostCalls} calls. Raise agent.maxCalls if it needs them.`,
        )
        fail(error)
        throw error
      }
      const asking = complete({
        ...call,
        maxTokens: decoding.maxTokens,
        signal: AbortSignal.any([signal, closing.signal]),
        onText,
      })
      open.add(asking)
      // An agent may catch the error and go on, but its reward would then say nothing of the model.
      asking.catch(fail).finally(() => open.delete(asking))
      return asking
    },
  })
  return {
    url: api.url,
    key,
    failure,
    get isAnswering() {
      return open.size > 0
    },
    async close() {
      if (closing.signal.aborted) return
      revoke()
      closing.abort()
      await Promise.allSettled(open)
      if (--users > 0) return
      shared = undefined
      await api.close()
    },
  }
}
