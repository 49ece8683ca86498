import OpenAI, { type APIError } from 'openai'
import { _iterSSEMessages as serverEvents } from 'openai/core/streaming'
import { reasonOf } from '../fetch-failure.ts'
import type { Endpoint } from './config.ts'
import { Refusal, refusalIn } from './errors.ts'
import type { Chunk, Draft } from './reply.ts'
import type { RequestBody } from './request.ts'

interface Call {
  endpoint: Endpoint
  key?: string
  body: RequestBody
  draft: Draft
  signal?: AbortSignal
}

class Client extends OpenAI {
  /** The package reads only OpenAI's shape of error, and would drop what Gemini and vLLM say. */
  protected override makeStatusError(status: number, body: object, text: string | undefined, headers: Headers) {
    const error = super.makeStatusError(status, {}, text, headers)
    return Object.assign(error, { cause: refusalIn(body ?? text, status, headers) }) as APIError
  }
}

/** Makes one request and streams its answer into `draft`. Whatever goes wrong is thrown as a `Refusal`. */
export async function callEndpoint({ endpoint, key, body, draft, signal }: Call): Promise<void> {
  signal?.throwIfAborted()
  const controller = new AbortController()
  const cancel = () => controller.abort()
  const silence = setTimeout(cancel, endpoint.timeoutSeconds * 1000)
  signal?.addEventListener('abort', cancel)
  try {
    const client = makeClient(endpoint, key)
    const response = await client.chat.completions.create(body, { signal: controller.signal }).asResponse()
    if (/\bjson\b/.test(response.headers.get('content-type') ?? '')) {
      // OpenRouter reports errors this way, and some servers do not stream.
      draft.add(parseChunk(await response.text()))
    } else {
      await readStream(response, controller, (chunk) => {
        silence.refresh()
        draft.add(chunk)
      })
    }
    if (!draft.hasBegun) throw new Refusal('malformed', 'it holds no reply')
  } catch (error) {
    if (controller.signal.aborted) throw new Refusal('silent', '')
    const cause = error instanceof Error && error.cause instanceof Refusal ? error.cause : error
    throw cause instanceof Refusal ? cause : new Refusal('unreachable', reasonOf(error))
  } finally {
    clearTimeout(silence)
    signal?.removeEventListener('abort', cancel)
    cancel()
  }
}

/** Everything that the package would otherwise take from OPENAI_* variables is set here, so that none of it leaks. */
function makeClient({ baseURL, apiKeyEnv, timeoutSeconds }: Endpoint, key?: string): Client {
  const inherited = (process.env.OPENAI_CUSTOM_HEADERS ?? '').split('\n').map((line) => line.split(':')[0].trim())
  return new Client({
    baseURL,
    apiKey: key ?? 'none',
    defaultHeaders: {
      ...Object.fromEntries(inherited.filter(Boolean).map((name) => [name, null])),
      Authorization: key ? `Bearer ${key}` : null,
    },
    ...(apiKeyEnv !== 'OPENAI_API_KEY' && { organization: null, project: null }),
    logLevel: 'off',
    maxRetries: 0,
    timeout: Math.ceil(timeoutSeconds + 1) * 1000,
  })
}

/** The package's own `Stream` cannot tell a stream that was cut from one that ended. */
async function readStream(response: Response, controller: AbortController, onChunk: (chunk: Chunk) => void) {
  let begun = false
  let finished = false
  for await (const { data } of serverEvents(response, controller)) {
    if (data.startsWith('[DONE]')) return
    if (!data.trim()) continue
    const chunk = parseChunk(data)
    begun = true
    finished ||= !!chunk.choices?.[0]?.finish_reason
    onChunk(chunk)
  }
  if (begun && !finished) throw new Refusal('unreachable', 'the reply was cut off')
}

function parseChunk(text: string): Chunk {
  let chunk: Chunk
  try {
    chunk = JSON.parse(text) ?? {}
  } catch {
    throw new Refusal('malformed', 'it is not JSON')
  }
  if (chunk.error) throw refusalIn(chunk)
  if (chunk.choices?.[0]?.finish_reason === 'error') throw refusalIn(chunk.choices[0])
  return chunk
}
