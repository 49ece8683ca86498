import { setTimeout as sleep } from 'node:timers/promises'
import type { ChatRequest, Policy, Reply } from '../../contracts/index.ts'
import { type Endpoint, type EndpointConfig, resolveEndpoint } from './config.ts'
import { explain, Refusal } from './errors.ts'
import { KeySource } from './key.ts'
import { Slots } from './queue.ts'
import { Draft } from './reply.ts'
import { refuseLongPrompt, rejectedParameter, requestBody } from './request.ts'

const LONGEST_PAUSE_SECONDS = 60

/** Policies made from one entry of the config share its concurrency limit, its key and what its server refuses. */
const connections = new WeakMap<EndpointConfig, Connection>()

/** A model behind an OpenAI-compatible endpoint. Nothing is contacted before the first reply. */
export function endpointPolicy(name: string, config: EndpointConfig): Policy {
  const connection = connections.get(config) ?? new Connection(resolveEndpoint(name, config))
  connections.set(config, connection)
  return { name, revision: config.model, reply: (request) => connection.reply(request) }
}

class Connection {
  private readonly keys: KeySource
  private readonly slots: Slots
  private readonly rejected = new Set<string>()

  constructor(private readonly endpoint: Endpoint) {
    this.keys = new KeySource(endpoint)
    this.slots = new Slots(endpoint.concurrency)
  }

  async reply(request: ChatRequest): Promise<Reply> {
    refuseLongPrompt(this.endpoint, request)
    const draft = new Draft(request)
    try {
      await this.slots.run(() => this.persist(request, draft), request)
      return draft.reply()
    } catch (error) {
      if (request.signal?.aborted) return draft.cancelled()
      throw error instanceof Refusal ? explain(error, this.endpoint, this.keys.scrub) : error
    }
  }

  /** Fills `draft`, starting again for as long as another try could go better. */
  private async persist(request: ChatRequest, draft: Draft): Promise<void> {
    const { callEndpoint } = await import('./call.ts')
    const { signal } = request
    let renewed = false
    for (let retries = 0; ; ) {
      const key = await this.keys.get(signal)
      const body = requestBody(this.endpoint, request, this.rejected)
      try {
        draft.clear()
        return await callEndpoint({ endpoint: this.endpoint, key, body, draft, signal })
      } catch (error) {
        if (signal?.aborted || !(error instanceof Refusal)) throw error
        const parameter = rejectedParameter(error, body)
        if (parameter) this.rejected.add(parameter)
        else if (error.isAboutKey && this.endpoint.apiKeyCommand && !renewed) {
          this.keys.expire(key)
          renewed = true
        } else if (error.isPassing && retries < this.endpoint.retries) {
          const seconds = error.retryAfter ?? 2 ** retries * (0.25 + Math.random() / 4)
          await sleep(1000 * Math.min(seconds, LONGEST_PAUSE_SECONDS), undefined, { signal })
          retries++
        } else throw error
      }
    }
  }
}
