import type { ChatRequest, Policy, Reply } from '../../contracts/index.ts'
import { Meter } from '../../cost/meter.ts'
import type { EndpointConfig } from './config.ts'
import { type Connection, connectionTo } from './connection.ts'
import { Refusal } from './errors.ts'
import { Draft } from './reply.ts'
import { type RequestBody, refuseLongPrompt, rejectedParameter, requestBody } from './request.ts'
import { mostTokensFor, tokensEstimated } from './usage.ts'

/** A model behind an OpenAI-compatible endpoint. Nothing is contacted before the first reply. */
export function endpointPolicy(name: string, config: EndpointConfig, meter = new Meter()): Policy {
  const connection = connectionTo(name, config)
  return { name, revision: config.model, reply: (request) => reply(connection, meter, request) }
}

async function reply(connection: Connection, meter: Meter, request: ChatRequest): Promise<Reply> {
  const { endpoint, rejected } = connection
  const { signal, background } = request
  refuseLongPrompt(endpoint, request)
  const draft = new Draft(request)
  let body: RequestBody
  try {
    await connection.send({
      signal,
      background,
      async attempt(key) {
        const { callEndpoint } = await import('./call.ts')
        body = requestBody(endpoint, request, rejected)
        draft.clear()
        await meter.charge(endpoint, mostTokensFor(body), async (used) => {
          let wasDropped = false
          try {
            await callEndpoint({ endpoint, key, body, draft, signal })
          } catch (error) {
            wasDropped = error instanceof Refusal && error.status === 'silent'
            throw error
          } finally {
            // A server bills for a reply that was cut or given up on, but not for a request that it refused.
            const { usage, message } = draft.reply()
            if (usage || draft.hasBegun || wasDropped) used(usage ?? tokensEstimated(request.messages, message))
          }
        })
      },
      mend(refusal) {
        const parameter = rejectedParameter(refusal, body)
        if (parameter) rejected.add(parameter)
        return parameter !== undefined
      },
    })
    return draft.reply()
  } catch (error) {
    if (signal?.aborted) return draft.cancelled()
    throw error
  }
}
