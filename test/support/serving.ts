import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { launch } from './cli.ts'

/** `reins serve`, once it listens. */
export async function startServer(args: string[], place: Parameters<typeof launch>[1]) {
  const { child, ended } = launch(['serve', ...args, '--port', '0', '--json'], place)
  const early = ended.then(({ stderr }) => Promise.reject(new Error(stderr)))
  const [line] = await Promise.race([once(createInterface({ input: child.stdout }), 'line'), early])
  early.catch(() => {})
  const { url, key } = JSON.parse(line) as { url: string; key: string }
  return { url, key, pid: child.pid as number, post: poster({ url, key }), stop: () => child.kill('SIGTERM') && ended }
}

export function poster({ url, key }: { url: string; key: string }) {
  return (path: string, body: unknown, { headers, signal }: Pick<RequestInit, 'headers' | 'signal'> = {}) =>
    fetch(`${url}/${path}`, {
      method: 'POST',
      headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json', ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
      signal,
    })
}
