/** One run of the user's command, after which none of its processes is left. */
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import type { Duplex, Readable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { Failure, type Served } from 'reins'

/**
 * A watcher waits for descriptor 3 to close, as it also does if Reins is killed. It then kills the process group and,
 * where there is /proc, any process that left the group but has the episode's mark.
 */
const WATCHED = `{ read -r _ <&3; kill -9 $(grep -ls "REINS_EPISODE=$2" /proc/[0-9]*/environ | cut -d/ -f3) 0; } >/dev/null 2>&1 &
REINS_EPISODE=$2 exec sh -c "$1" 3<&-`

const TICK_MS = 200
const KEPT = { stdout: 2 ** 20, stderr: 800 }

/** Gives the end of what it printed. */
export async function runAgent(
  command: string,
  input: string,
  served: Served,
  { seconds, signal }: { seconds: number; signal: AbortSignal },
): Promise<string> {
  const { NO_PROXY, no_proxy = NO_PROXY } = process.env
  const direct = [no_proxy, '127.0.0.1'].filter(Boolean).join(',')
  const env = {
    ...process.env,
    ...{ OPENAI_BASE_URL: served.url, OPENAI_API_BASE: served.url, OPENAI_API_KEY: served.key },
    ...{ NO_PROXY: direct, no_proxy: direct },
    // OpenAI's Agents SDK would upload each conversation to OpenAI.
    OPENAI_AGENTS_DISABLE_TRACING: '1',
  }
  const child = spawn('sh', ['-c', WATCHED, 'sh', command, randomUUID()], {
    env,
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  })
  const [stdout, stderr] = [tailOf(child.stdout, KEPT.stdout), tailOf(child.stderr, KEPT.stderr)]
  const lifeline = (child.stdio[3] as Duplex).on('error', () => {}).resume()
  child.stdin.on('error', () => {}).end(`${input}\n`)
  const closed = new Promise((resolve) => child.on('close', resolve))

  let ticks: NodeJS.Timeout | undefined
  const interrupted = new Promise<string>((resolve) => {
    // Ticks are counted, not the clock, since other episodes' models may block this thread for long.
    let left = seconds * 1000
    ticks = setInterval(() => {
      if (!served.isAnswering) left -= TICK_MS
      if (signal.aborted) resolve('was stopped')
      if (left <= 0) resolve(`did not end within ${seconds} s (agent.seconds)`)
    }, TICK_MS)
  })
  const exited = once(child, 'exit').then(([code, killer]) =>
    code === 0 ? undefined : killer ? `was killed by ${killer}` : `exited with code ${code}`,
  )
  const fault = await Promise.race([
    served.failure.then((error) => Promise.reject(error)),
    exited,
    interrupted,
  ]).finally(() => {
    clearInterval(ticks)
    lifeline.end()
    // A process that cannot be found may still hold the pipes.
    return Promise.race([closed, sleep(5000, undefined, { ref: false })])
  })
  if (!fault) return stdout()
  const said = stderr().replaceAll(served.key, '[key]').replace(/\s+/g, ' ').trim()
  throw new Failure(`The agent ${fault}${said ? `: ${said}` : ', and wrote nothing to stderr.'}`)
}

function tailOf(stream: Readable, most: number): () => string {
  let text = ''
  stream.setEncoding('utf8').on('data', (more) => (text = (text + more).slice(-most)))
  return () => text
}
