import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { median, sum } from '../../src/core/base/statistics.ts'
import { turnsOf } from '../../src/core/contracts/journal.ts'
import { Workspace } from '../../src/core/store/workspace.ts'
import { temporaryFolder } from '../../test/support/cli.ts'
import { poster, startServer } from '../../test/support/serving.ts'
import { chatPrompts } from '../speed/text.ts'

type Post = ReturnType<typeof poster>

const asking = (content: string, more = {}) => ({ model: 'mock', messages: [{ role: 'user', content }], ...more })
const eventOf = (delta: object, finish?: string) =>
  `data: ${JSON.stringify({ choices: [{ delta, finish_reason: finish }] })}\n\n`

/** A recording server before an endpoint that answers in two pieces, `pause` ms apart. */
async function behindProxy<Result>(
  pause: number,
  use: (served: Awaited<ReturnType<typeof startServer>>, direct: Post, cwd: string) => Promise<Result>,
) {
  const endpoint = createServer(async (request, response) => {
    await text(request).catch(() => {})
    response.writeHead(request.url?.endsWith('/completions') ? 200 : 404, { 'content-type': 'text/event-stream' })
    response.write(eventOf({ content: 'It is a long way. '.repeat(10) }))
    if (pause > 0) await sleep(pause)
    response.end(`${eventOf({ content: 'Take a coat.' }, 'stop')}data: [DONE]\n\n`)
  }).listen(0, '127.0.0.1')
  await once(endpoint, 'listening')
  const baseURL = `http://127.0.0.1:${(endpoint.address() as AddressInfo).port}/v1`
  const cwd = temporaryFolder({
    'plugins.config.json': JSON.stringify({ models: { mock: { baseURL, model: 'mock' } } }),
  })
  const served = await startServer(['mock', '--record'], { cwd })
  try {
    return await use(served, poster({ url: baseURL, key: 'none' }), cwd)
  } finally {
    await served.stop()
    endpoint.close().closeAllConnections()
  }
}

export function proxy(): Promise<object> {
  return behindProxy(0, async ({ post }, direct) => {
    const times: number[][] = [[], []]
    for (let call = 0; call < 500; call++)
      for (const [side, send] of [direct, post].entries()) {
        const began = performance.now()
        const said = await (await send('chat/completions', asking(`Question ${call}`, { stream: true }))).text()
        if (!said.includes('Take a coat.')) throw new Error(said)
        times[side].push(performance.now() - began)
      }
    const [alone, through] = times.map(median)
    return { directMs: alone, proxiedMs: through, addedMs: through - alone }
  })
}

export async function clients(): Promise<object> {
  const { post, stop } = await startServer([], { cwd: temporaryFolder() })
  const prompts = chatPrompts(40)
  async function rateOf(count: number, calls: number): Promise<number> {
    const began = performance.now()
    const waiting = prompts.slice(0, calls)
    const client = async (): Promise<number> => {
      const prompt = waiting.pop()
      if (!prompt) return 0
      const answer = await post(
        'chat/completions',
        asking(`${prompt} Explain at length.`, { max_tokens: 96, temperature: 0 }),
      )
      return (
        ((await answer.json()) as { usage: { completion_tokens: number } }).usage.completion_tokens + (await client())
      )
    }
    return (1000 * sum(await Promise.all(Array.from({ length: count }, client)))) / (performance.now() - began)
  }
  try {
    const [one, eight] = [await rateOf(1, 8), await rateOf(8, 40)]
    return { oneClient: one, eightClients: eight, ratio: eight / one }
  } finally {
    await stop()
  }
}

const ROUNDS = 6
const CALLS_EACH = 100

export function load(): Promise<object> {
  return behindProxy(2, async ({ post, pid }, _, cwd) => {
    const answered = new Set<string>()
    const counts = { cancelled: 0, refused: 0 }
    async function call(name: string, kind: number): Promise<void> {
      if (kind === 0) {
        const { status } = await post('chat/completions', '{"messages": [')
        if (status !== 400) throw new Error(`A bad body got ${status}.`)
        counts.refused++
      } else if (kind === 1) {
        const leaving = new AbortController()
        await post('chat/completions', asking(name, { stream: true }), { signal: leaving.signal })
        leaving.abort()
        counts.cancelled++
      } else {
        const { id } = (await (await post('chat/completions', asking(name))).json()) as { id: string }
        answered.add(id.replace('chatcmpl-', ''))
      }
    }
    const megabytes: number[] = []
    for (let round = 0; round < ROUNDS; round++) {
      const client = async (_: unknown, number: number) => {
        for (let at = 0; at < CALLS_EACH; at++) await call(`Call ${round} ${number} ${at}`, (number + at) % 10)
      }
      await Promise.all(Array.from({ length: 50 }, client))
      megabytes.push(Math.round(Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1000))
    }
    const sessions = new Workspace(join(cwd, '.reins')).sessions.list()
    const kept = new Set(sessions.flatMap((session) => turnsOf(session).map(({ id }) => id)))
    return { answered: answered.size, ...counts, lost: [...answered].filter((id) => !kept.has(id)).length, megabytes }
  })
}
