import { OpenAI } from 'openai'
import { expect, test, vi } from 'vitest'
import { serve } from '../../src/core/app/serving/serve.ts'
import { LIMITS } from '../../src/core/base/limits.ts'
import { contextOf, turnsOf } from '../../src/core/contracts/journal.ts'
import { feedbackRows } from '../../src/core/data/feedback.ts'
import { TextStream } from '../../src/core/episodes/api/text-stream.ts'
import { begin, delta, status } from '../endpoints/mock-endpoint.ts'
import { reins, tinyModel } from '../support/cli.ts'
import { poster, startServer } from '../support/serving.ts'
import { openApp } from '../support/terminal-app.tsx'
import { tinyProject, tinyWorkbench } from '../support/workbench.ts'
import { served, WEATHER } from './support.ts'

const user = (content: string) => ({ role: 'user', content })
const HI = { model: 'gpt-4o', messages: [user('Hi')] }
const clientOf = ({ url, key }) => new OpenAI({ baseURL: url, apiKey: key, maxRetries: 0 })

test('a streamed conversation with a tool is one session, with the call, its result and what the model saw', async () => {
  const server = await served()
  const tools = [{ ...WEATHER, function: { ...WEATHER.function, function: () => 'sunny', parse: JSON.parse } }]
  const runner = clientOf(server).chat.completions.runTools({ ...HI, tools, stream: true })
  expect(await runner.finalContent()).toBe('It is sunny.')
  const [session, ...others] = server.workbench.workspace.sessions.list()
  expect(others).toEqual([])
  expect(session.journal.map(({ kind }) => kind)).toEqual(['input', 'turn', 'tool', 'turn'])
  expect(session.journal[2]).toMatchObject({ call: { name: 'weather' }, result: 'sunny' })
  const context = contextOf(session, turnsOf(session)[1])
  expect(context.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool'])
  expect(context[0].tools).toMatchObject([{ name: 'weather' }])
})

test('the Responses API goes on by previous_response_id and by reference, in the same session', async () => {
  const server = await served()
  const { responses } = clientOf(server)
  const tools = [{ type: 'function', ...WEATHER.function }]
  const first = await responses.stream({ model: 'x', input: 'Hi', tools }).finalResponse()
  const input = [{ type: 'function_call_output', call_id: first.output[0].call_id, output: 'wet' }]
  const second = await responses.create({ model: 'x', previous_response_id: first.id, input, tools })
  expect(second.output_text).toBe('It is wet.')
  expect(server.workbench.workspace.sessions.list()).toHaveLength(1)
  await responses.create({
    model: 'x',
    input: [user('Hi'), { type: 'item_reference', id: second.output[0].id }, user('So?')],
  })
  expect(server.received.at(-1).body.messages[1].content).toBe('It is wet.')
  await expect(responses.create({ model: 'x', input: 'Hi', previous_response_id: 'resp_0' })).rejects.toThrow('404')
})

test('conversations that start alike stay apart, and one that is edited starts anew', async () => {
  const { post, workbench } = await served()
  const start = [user('Hi'), { role: 'assistant', content: 'Hello there.' }]
  for (const messages of [
    [user('Hi')],
    [user('Hi')],
    [...start, user('A')],
    [...start, user('B')],
    [...start, user('C')],
  ])
    await post('chat/completions', { messages })
  const asked = workbench.workspace.sessions.list().map((each) =>
    turnsOf(each)
      .map(({ sent }) => sent.at(-1).content)
      .join(),
  )
  expect(asked.sort()).toEqual(['C', 'Hi,A', 'Hi,B'])
})

test("an SDK's retry gets the same answer, and an equal body alone a new one", async () => {
  const { post, received, workbench } = await served()
  const idOf = async (retries: number) =>
    (await (await post('chat/completions', HI, { headers: { 'x-stainless-retry-count': `${retries}` } })).json()).id
  const [first, again, fresh] = [await idOf(0), await idOf(1), await idOf(0)]
  expect([again === first, fresh === first, received.length]).toEqual([true, false, 2])
  expect(workbench.workspace.sessions.list()).toHaveLength(2)
})

test('a local model streams what it would say whole, stops at a text, and counts its tokens', async () => {
  const client = clientOf(await served([tinyModel()]))
  const ask = { ...HI, seed: 3, max_tokens: 30 }
  const { choices, usage } = await client.chat.completions.create(ask)
  const { content } = choices[0].message
  expect([choices[0].finish_reason, usage.completion_tokens]).toEqual(['length', 30])
  const stop = /(?<=.{6})[a-z]{2}/s.exec(content)[0]
  const options = { ...ask, stop, stream_options: { include_usage: true } }
  const cut = await client.chat.completions.stream(options).finalChatCompletion()
  expect(cut.choices[0]).toMatchObject({ finish_reason: 'stop', message: { content: content.split(stop)[0] } })
  expect(cut.usage.completion_tokens).toBeLessThan(30)
  expect((await client.models.list()).data.map(({ id }) => id)).toEqual([tinyModel()])
})

test("a local model's call is never streamed as text", () => {
  const stream = new TextStream({ call: { tools: [{}] }, more: (_, text) => [text] })
  const pieces = ['\nLet', '\nLet me look. ', '\nLet me look. <tool', '\nLet me look. <tool_call>{}'].flatMap(
    (content) => stream.next({ content }),
  )
  expect([...pieces, ...stream.next({ content: 'Let me look.' }, true)]).toEqual(['Let', ' me look.'])
})

test('an endpoint gets the stop texts, the choice of tool and the format', async () => {
  const { post, received } = await served()
  const response_format = { type: 'json_schema', json_schema: { name: 'a', schema: { type: 'object' } } }
  const asked = { stop: ['END'], tool_choice: 'required', response_format, temperature: 0.2, max_tokens: 9 }
  await post('chat/completions', { ...HI, tools: [WEATHER], ...asked })
  expect(received[0].body).toMatchObject({ ...asked, model: 'mock' })
})

test.each([
  ['{"messages": [', 400, 'not JSON'],
  [{ messages: [] }, 400, 'no messages'],
  [{ messages: [{ role: 'user', content: [{ type: 'image_url' }] }] }, 400, 'only text'],
  [{ ...HI, n: 2 }, 400, 'one reply at a time'],
  [{ ...HI, tool_choice: { function: { name: 'x' } } }, 400, 'not among the tools'],
  ['x'.repeat(LIMITS.requestBytes + 1), 413, 'is over 8 MB'],
])('a bad request is refused with its reason: %#', async (body, code, words) => {
  const { post, received } = await served()
  const response = await post('chat/completions', body)
  expect([response.status, (await response.json()).error.message, received]).toEqual([
    code,
    expect.stringContaining(words),
    [],
  ])
})

test('it needs its key, names its models, and tells of an endpoint that fails before it streams', async () => {
  const server = await served(['mock', tinyModel()], status(500, { error: { message: 'down' } }))
  expect(server.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/v1$/)
  expect((await poster({ ...server, key: 'guess' })('chat/completions', HI)).status).toBe(401)
  await expect(clientOf(server).chat.completions.create(HI)).rejects.toThrow(/404.*Choose one of: mock/)
  await expect(clientOf(server).chat.completions.create({ ...HI, model: 'mock', stream: true })).rejects.toThrow(
    /502.*down/,
  )
  const port = Number(new URL(server.url).port)
  await expect(serve(server.workbench, { models: [], host: '127.0.0.1', port })).rejects.toThrow(
    'Choose another --port',
  )
})

test('a client that goes stops the work, and what it was told is kept; a full queue refuses more', async () => {
  let closed = 0
  const { post, workbench } = await served(['mock'], (response, received) => {
    response.on('close', () => closed++)
    begin(delta({ content: 'So far' }))(response, received)
  })
  const leaving = new AbortController()
  await post('chat/completions', { ...HI, stream: true }, { signal: leaving.signal })
  const waiting = Array.from({ length: LIMITS.openCalls }, () =>
    post('chat/completions', HI, { signal: leaving.signal }),
  )
  expect((await Promise.race(waiting)).status).toBe(429)
  leaving.abort()
  await Promise.allSettled(waiting)
  await vi.waitFor(() => expect(closed).toBeGreaterThan(0))
  const turns = () => workbench.workspace.sessions.list().flatMap((each) => turnsOf(each))
  await vi.waitFor(() => expect(turns()[0]).toMatchObject({ finish: 'cancelled', message: { content: 'So far' } }))
})

test("an app's score, note and correction become feedback, also after a restart", async () => {
  const { post, workbench, close } = await served()
  const { id } = await (await post('chat/completions', HI)).json()
  expect((await post('feedback', { id, score: 2 })).status).toBe(400)
  expect((await post('feedback', { id: 'chatcmpl-0', score: 1 })).status).toBe(404)
  await close()
  const again = await serve(workbench, { models: ['mock'], host: '127.0.0.1', port: 0, record: true })
  expect((await poster(again)('feedback', { id, score: 0.3, note: 'cold', correction: 'Welcome!' })).status).toBe(200)
  await again.close()
  expect(feedbackRows(workbench.workspace.feedback)).toMatchObject([
    { kind: 'preference', prompt: HI.messages, chosen: [{ content: 'Welcome!' }], isCorrection: true },
    { kind: 'rating', prompt: HI.messages, completion: [{ content: 'Hello there.' }], score: 0.3, note: 'cold' },
  ])
})

test("later feedback on a reply replaces its correction, and leaves another reply's", async () => {
  const { post, workbench } = await served()
  const ask = async () => (await (await post('chat/completions', HI)).json()).id
  const [id, other] = [await ask(), await ask()]
  const corrections = () =>
    feedbackRows(workbench.workspace.feedback).flatMap(({ chosen }) => chosen?.[0].content ?? [])
  await post('feedback', { id: other, score: 0, correction: 'other' })
  for (const correction of ['first', 'second', undefined]) await post('feedback', { id, score: 0, correction })
  expect(corrections()).toEqual(['other', 'second'])
  await post('feedback', { id, score: 1 })
  expect(corrections()).toEqual(['other'])
})

test('recorded calls appear in the TUI as they come, and are rated, corrected and forked there', async () => {
  const { post, place } = await served()
  const workbench = await tinyWorkbench({}, place)
  const { see, screen } = openApp(workbench, () => 'Good day.')
  await post('chat/completions', HI)
  await see(/Hello there\.[\s\S]*Another program holds/)
  await see('✓ good', '+')
  await see('Good day.', 'e')
  expect(screen()).not.toContain('changed since')
  expect(feedbackRows(workbench.workspace.feedback).map(({ kind }) => kind)).toEqual(['preference', 'rating'])
  const [, { id }] = workbench.workspace.sessions.list()
  const flags = ['--model', tinyModel(), '--json']
  expect(await reins(['sessions', 'fork', id, ...flags], place)).toMatchObject({ code: 0 })
  expect(await reins(['sessions', 'resume', id], place)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('only it can go on'),
  })
})

test('the command prints its address once, serves a run with its system prompt, and ends on a signal', async () => {
  const place = tinyProject()
  const train = 'train grpo --steps 1 --no-report --set maxTokens=2 --set prompts=1 --set validations=0'.split(' ')
  expect(await reins([...train, '--set', 'chat.system=Be brief.'], place)).toMatchObject({ code: 0 })
  const { post, stop } = await startServer(['grpo', '--record'], place)
  await post('chat/completions', { ...HI, max_tokens: 2 })
  expect(await stop()).toMatchObject({ code: 0, json: { url: expect.any(String) } })
  const [session] = (await tinyWorkbench({}, place)).workspace.sessions.list()
  expect(turnsOf(session)[0].sent[0]).toEqual({ role: 'system', content: 'Be brief.' })
})
