import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { inspect } from 'node:util'
import { afterEach, expect, test, vi } from 'vitest'
import { resolveEndpoint } from '../../src/core/models/endpoint/config.ts'
import { temporaryFolder } from '../support/cli.ts'
import { serveNothing } from '../support/server.ts'
import { type Answer, begin, delta, mockEndpoint, say, status, stream } from './mock-endpoint.ts'

afterEach(() => vi.unstubAllEnvs())

const endEarly: Answer = (response, received) => {
  begin(delta({ content: 'Half' }))(response, received)
  response.end()
}

const dieMidStream: Answer = (response, received) => {
  begin(delta({ content: 'Half' }))(response, received)
  response.write('data: {"choi', () => response.destroy())
}

test.each<[string, Answer]>([
  ['a server that dies in the middle of an event', dieMidStream],
  ['a rate limit', status(429, { error: { message: 'Slow down' } })],
  ['an error inside a 200', status(200, { error: { code: 502, message: 'Provider is down' } })],
  ['an error inside a stream', stream(delta({ content: 'Half' }), { error: { message: 'Overloaded' } })],
  ['a stream that ends early', endEarly],
  ['a stream that stalls', begin(delta({ content: 'Half' }))],
  ['a server that never answers', () => {}],
])('%s is tried again, from the start', async (_, trouble) => {
  const { ask } = await mockEndpoint([trouble, say('Whole')], { timeoutSeconds: 0.4 })
  expect((await ask()).message.content).toBe('Whole')
})

test.each<[Answer, RegExp, number]>([
  [status(503, { message: 'Loading\nmodel' }), /^mock answered 503 \(Loading model\)\. Try again later\.$/, 2],
  [status(404, [{ error: { message: 'No such model' } }]), /\(No such model\)\. Check that it serves "tiny"/, 1],
  [status(400, { error: { message: 'max_tokens is too large' } }), /too large/, 1],
  [status(401, { detail: 'Who are you?' }), /name that in its apiKeyEnv/, 1],
  [(response) => response.end('<html>Welcome</html>'), /OpenAI-compatible.*Check its baseURL/, 1],
  [dieMidStream, /^Cannot reach mock .* that its server is up\.$/, 2],
  [status(429, { error: 'Slow down' }), /^mock answered 429 \(Slow down\)\. Wait, lower its concurrency/, 2],
  [begin(), /said nothing for 0.4 s.*timeoutSeconds/, 2],
])('a lasting failure is one line that says what to do (%#)', async (answer, message, tries) => {
  const { ask, received } = await mockEndpoint([answer], { retries: 1, timeoutSeconds: 0.4 })
  await expect(ask()).rejects.toMatchObject({ exitCode: 1, message: expect.stringMatching(message) })
  expect(received).toHaveLength(tries)
})

test('a rate limit is waited out for as long as the server asks', async () => {
  const { ask } = await mockEndpoint([status(429, {}, { 'retry-after': '0.6' }), say('Whole')])
  const started = performance.now()
  await ask()
  expect(performance.now() - started).toBeGreaterThan(590)
})

test('a server that is down is named', async () => {
  const baseURL = await serveNothing()
  await expect((await mockEndpoint([], { baseURL, retries: 0 })).ask()).rejects.toThrow(
    `Cannot reach mock at ${new URL(baseURL).origin} (`,
  )
})

test('parameters that a server rejects are left out from then on', async () => {
  const picky: Answer = (response, received) => {
    const name = ['max_tokens', 'temperature', 'seed', 'stream_options'].find((each) => each in received.body)
    const answer = name ? status(400, { error: { message: `Unsupported parameter: '${name}'` } }) : say('Fine')
    answer(response, received)
  }
  const { ask, received } = await mockEndpoint([picky], { retries: 0 })
  await ask()
  await ask()
  expect(received).toHaveLength(6)
  expect(received[5].body.max_completion_tokens).toBe(32)
})

test('under the concurrency limit, a waiting person goes first and a cancelled request is never sent', async () => {
  const { ask, received } = await mockEndpoint([say('Fine')], { concurrency: 1 })
  const controller = new AbortController()
  const replies = Promise.all([
    ask('first', { background: true }),
    ask('later', { background: true }),
    ask('unwanted', { signal: controller.signal }),
    ask('person'),
  ])
  controller.abort()
  expect((await replies).map(({ finish }) => finish)).toEqual(['stop', 'stop', 'cancelled', 'stop'])
  expect(received.map(({ body }) => body.messages[0].content)).toEqual(['first', 'person', 'later'])
})

test("OpenAI's key and account go only to OpenAI", async () => {
  vi.stubEnv('OPENAI_API_KEY', 'secret')
    .stubEnv('OPENAI_ORG_ID', 'secret')
    .stubEnv('OPENAI_CUSTOM_HEADERS', 'X-A: secret')
  const { ask, received } = await mockEndpoint([say('Fine')], { provider: 'openai' })
  await ask()
  expect(received[0].headers.authorization).toBeUndefined()
  expect(JSON.stringify(received)).not.toContain('secret')
  expect(resolveEndpoint('gpt', { model: 'gpt' }).apiKeyEnv).toBe('OPENAI_API_KEY')
})

test('a missing key is asked for, and a refused one is not repeated', async () => {
  const refusal = status(401, { error: { message: 'Bad key sk-12345 (sk-1****45)' } })
  const { ask, received } = await mockEndpoint([refusal], { apiKeyEnv: 'MOCK_KEY' })
  await expect(ask()).rejects.toThrow('export MOCK_KEY=')
  vi.stubEnv('MOCK_KEY', 'sk-12345')
  const error = await ask().catch((thrown) => thrown)
  expect(received[0].headers.authorization).toBe('Bearer sk-12345')
  expect(error.message).toBe('mock answered 401 (Bad key [key] ([key])). Check the key in MOCK_KEY.')
  expect(inspect(error)).not.toContain('sk-1')
})

test('a key from a command is kept until it expires, and then renewed once for all', async () => {
  const log = join(temporaryFolder(), 'runs')
  let valid = 'key-1'
  const guarded: Answer = (response, received) =>
    (received.headers.authorization === `Bearer ${valid}` ? say('Fine') : status(401, {}))(response, received)
  const apiKeyCommand = `echo >> ${log}; echo key-$(grep -c '' ${log})`
  const { ask } = await mockEndpoint([guarded], { apiKeyCommand })
  await Promise.all([ask(), ask()])
  valid = 'key-2'
  await Promise.all([ask(), ask(), ask()])
  expect(readFileSync(log, 'utf8')).toBe('\n\n')
  valid = 'never'
  await expect(ask()).rejects.toThrow('apiKeyCommand prints a valid key')
})

test('a key command that fails is reported without its words', async () => {
  const { ask } = await mockEndpoint([], { apiKeyCommand: 'echo secret; echo secret >&2; exit 3' })
  await expect(ask()).rejects.toThrow(/^mock's apiKeyCommand failed with exit code 3\. Run it in a shell to see why\.$/)
})
