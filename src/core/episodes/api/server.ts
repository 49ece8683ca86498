/** An OpenAI-compatible API over whatever answers its calls. */
import { createHash, randomBytes } from 'node:crypto'
import type { Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { createAdaptorServer } from '@hono/node-server'
import { type Context, Hono } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { LRUCache } from 'lru-cache'
import { codeOf, Failure, messageOf, UserError } from '../../base/errors.ts'
import { faultInJson, parseJson } from '../../base/json.ts'
import { inMegabytes, LIMITS } from '../../base/limits.ts'
import type { ChatRequest } from '../../contracts/index.ts'
import { type Answer, type Call, type Event, type Exchange, Refusal } from './call.ts'
import { chatCompletion } from './chat-completions.ts'
import { type Item, response } from './responses.ts'
import { TextStream } from './text-stream.ts'

export interface Service {
  models: string[]
  /** `id` is the reply's, without its prefix. */
  answer(call: Call, how: { id: string } & Pick<ChatRequest, 'signal' | 'onText'>): Promise<Answer>
  feedback?(body: unknown): object
}

export interface Api {
  /** It ends in /v1. */
  url: string
  /** Gives a key to a service, until the returned function is called. */
  admit(key: string, service: Service): () => void
  /** Ends the calls that are under way, and waits for them. */
  close(): Promise<void>
}

type Env = { Variables: { service: Service } }

/** In characters, for each of the two things that clients may ask for again. */
const REMEMBERED = { maxSize: 4e6, sizeCalculation: (value: object) => 500 + JSON.stringify(value).length }

export const newKey = (): string => `sk-reins-${randomBytes(24).toString('hex')}`

/** Keys are looked up by their hashes, so the time that it takes tells nothing of them. */
const digestOf = (text: string) => createHash('sha256').update(text).digest('base64')

export async function openApi(host: string, port: number): Promise<Api> {
  const services = new Map<string, Service>()
  const remembered = new LRUCache<string, Item[]>(REMEMBERED)
  const answered = new LRUCache<string, { id: string; answer: Answer }>(REMEMBERED)
  const open = new Set<Promise<unknown>>()
  let requests = 0

  async function exchange(context: Context<Env>, read: (body: unknown, id: string) => Exchange): Promise<Response> {
    const { req: request } = context
    const text = await request.text()
    const sameCall = digestOf(`${request.header('authorization')} ${request.path} ${text}`)
    // An equal body alone is no retry: a client may want another sample.
    const earlier = Number(request.header('x-stainless-retry-count')) > 0 ? answered.get(sameCall) : undefined
    const id = earlier?.id ?? randomBytes(12).toString('hex')
    const asked = read(jsonIn(text), id)

    async function ask(onText?: ChatRequest['onText']): Promise<Answer> {
      if (earlier) return earlier.answer
      // A retry of this call must not get the reply to an older one like it.
      answered.delete(sameCall)
      const answering = context.var.service.answer(asked.call, { id, signal: request.raw.signal, onText })
      open.add(answering)
      const { sampled, ...answer } = await answering.finally(() => open.delete(answering))
      if (answer.finish !== 'cancelled') answered.set(sameCall, { id, answer })
      return answer
    }
    return asked.isStreamed ? streamed(asked, ask) : context.json(asked.whole(await ask()))
  }

  const app = new Hono<Env>()
    .use(async (context, next) => {
      const service = services.get(digestOf(context.req.header('authorization')?.replace(/^Bearer +/i, '') ?? ''))
      if (!service)
        throw new Refusal(401, 'invalid_api_key', 'Send the key that Reins gave, as: Authorization: Bearer KEY')
      if (Math.max(requests, open.size) >= LIMITS.openCalls)
        throw new Refusal(429, 'rate_limit_exceeded', `${LIMITS.openCalls} calls are waiting. Try again in a moment.`)
      context.set('service', service)
      requests++
      await next().finally(() => requests--)
    })
    .use(bodyLimit({ maxSize: LIMITS.requestBytes, onError: refuseLarge }))
    .get('/v1/models', (context) => context.json({ object: 'list', data: context.var.service.models.map(listed) }))
    .get('/v1/models/:name{.+}', (context) => {
      const name = context.req.param('name')
      return context.var.service.models.includes(name) ? context.json(listed(name)) : context.notFound()
    })
    .post('/v1/chat/completions', (context) => exchange(context, chatCompletion))
    .post('/v1/responses', (context) => exchange(context, (body, id) => response(body, id, remembered)))
    .post('/v1/feedback', async (context) => {
      const { feedback } = context.var.service
      return feedback ? context.json(feedback(jsonIn(await context.req.text()))) : context.notFound()
    })
    .notFound(({ req: { method, path } }) => {
      const known = 'POST /v1/chat/completions, /v1/responses and /v1/feedback, and GET /v1/models'
      throw new Refusal(404, 'not_found', `There is nothing at ${method} ${path}. Reins has ${known}.`)
    })
    .onError((error, context) => {
      const { status, ...fields } = faultOf(error)
      if (status === 429) context.header('retry-after', '1')
      const type = status < 500 ? 'invalid_request_error' : 'server_error'
      return context.json({ error: { ...fields, type, param: null } }, status)
    })

  const server = createAdaptorServer({ fetch: app.fetch, overrideGlobalObjects: false }) as Server
  await new Promise<void>((resolve, reject) => server.once('error', reject).listen(port, host, resolve)).catch(
    (error) => {
      const remedy =
        codeOf(error) === 'EADDRINUSE' ? 'Choose another --port, or 0 for any.' : 'Check --host and --port.'
      throw new UserError(`Cannot listen on ${host}, port ${port} (${codeOf(error)}). ${remedy}`)
    },
  )
  // Clients reuse a connection for about as long as Node would keep it, and would then meet it closing.
  server.keepAliveTimeout = 120_000
  return {
    url: `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}/v1`,
    admit(key, service) {
      services.set(digestOf(key), service)
      return () => services.delete(digestOf(key))
    },
    async close() {
      server.close()
      server.closeAllConnections()
      await Promise.allSettled(open)
    },
  }
}

/** It waits for the first event, so that a call that is refused gets a status and not a stream. */
function streamed(exchange: Exchange, ask: (onText: ChatRequest['onText']) => Promise<Answer>): Promise<Response> {
  return new Promise((resolve, reject) => {
    let sink: ReadableStreamDefaultController<Uint8Array> | undefined
    let hasBegun = false
    const body = new ReadableStream<Uint8Array>({
      start: (controller) => (sink = controller),
      cancel: () => (sink = undefined),
    })
    function send(events: Event[]): void {
      if (events.length === 0) return
      sink?.enqueue(Buffer.from(events.map(asText).join('')))
      if (!hasBegun)
        resolve(new Response(body, { headers: { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' } }))
      hasBegun = true
    }
    const text = new TextStream(exchange)
    ask((said) => send(text.next(said)))
      .then((answer) => send([...text.next(answer.message, true), ...exchange.last(answer)]))
      .catch((error) => {
        const { status, ...fields } = faultOf(error)
        return hasBegun
          ? send([exchange.failed(fields)])
          : reject(error instanceof Error ? error : new Error(fields.message))
      })
      .finally(() => sink?.close())
  })
}

function asText({ event, data }: Event): string {
  return `${event ? `event: ${event}\n` : ''}data: ${typeof data === 'string' ? data : JSON.stringify(data)}\n\n`
}

function faultOf(error: unknown): { status: Refusal['status'] | 500 | 502; code: string; message: string } {
  const message = messageOf(error)
  if (error instanceof Refusal) return { status: error.status, code: error.code, message }
  if (error instanceof Failure) return { status: 502, code: 'model_error', message }
  return error instanceof UserError
    ? { status: 400, code: 'invalid_request', message }
    : { status: 500, code: 'error', message }
}

function jsonIn(text: string): unknown {
  const body = parseJson(text)
  if (body !== undefined) return body
  throw new UserError(
    `The body cannot be read: ${faultInJson(text) ?? `it is nested more than ${LIMITS.jsonDepth} deep`}.`,
  )
}

function refuseLarge(): never {
  throw new Refusal(
    413,
    'request_too_large',
    `The body is over ${inMegabytes(LIMITS.requestBytes)}. Shorten the conversation.`,
  )
}

function listed(id: string): object {
  return { id, object: 'model', created: 0, owned_by: 'reins' }
}
