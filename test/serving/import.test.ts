import { join } from 'node:path'
import { expect, test } from 'vitest'
import { importSessions } from '../../src/core/app/serving/import.ts'
import { turnsOf } from '../../src/core/contracts/journal.ts'
import { Workspace } from '../../src/core/store/workspace.ts'
import { temporaryFolder } from '../support/cli.ts'
import { WEATHER } from './support.ts'

const asked = { role: 'user', content: 'Weather?' }
const called = { role: 'assistant', tool_calls: [{ id: 'c', function: { name: 'weather', arguments: '{}' } }] }
const result = { role: 'tool', tool_call_id: 'c', content: 'wet' }
const said = { role: 'assistant', content: 'It is wet.' }
const tools = [WEATHER]
const call = (messages, message) => ({ request: { messages, tools }, response: { choices: [{ message }] } })
const LOG = [call([asked], called), call([asked, called, result], said)]
const item = { type: 'function_call', call_id: 'c', name: 'weather', arguments: '{}' }
const flat = [{ type: 'function', ...WEATHER.function }]

function projectWith(files: Record<string, unknown[]>) {
  const lines = (rows) => rows.map((row) => (typeof row === 'string' ? row : JSON.stringify(row))).join('\n')
  const folder = temporaryFolder(Object.fromEntries(Object.entries(files).map(([name, rows]) => [name, lines(rows)])))
  const workspace = new Workspace(join(folder, '.reins'))
  return {
    workspace,
    add: (...names: string[]) =>
      importSessions(
        workspace,
        names.map((name) => join(folder, name)),
      ),
  }
}

test.each([
  ['requests and responses', LOG],
  [
    'their bodies, as text',
    LOG.map(({ request, response }) => ({ request: JSON.stringify(request), response: { body: response } })),
  ],
  ['messages beside a response', LOG.map(({ request, response }) => ({ ...request, response }))],
  ['a whole conversation', [{ messages: [asked, called, result, said], tools }]],
  [
    'the Responses API',
    [
      { request: { input: 'Weather?', tools: flat }, response: { output: [item] } },
      {
        request: { input: [asked, item, { type: 'function_call_output', call_id: 'c', output: 'wet' }], tools: flat },
        response: { output: [{ type: 'message', ...said, content: [{ type: 'output_text', text: said.content }] }] },
      },
    ],
  ],
])('a log of %s is one session', async (_, rows) => {
  const { workspace, add } = projectWith({ 'log.jsonl': rows })
  expect(await add('log.jsonl')).toEqual({ sessions: 1, replies: 2, known: 0, notes: [] })
  const [session] = workspace.sessions.list()
  expect(session.journal.map(({ kind }) => kind)).toEqual(['input', 'turn', 'tool', 'turn'])
  expect(turnsOf(session)).toMatchObject([{ sent: [{ tools: [{ name: 'weather' }] }] }, { message: said }])
})

test('a log that has grown adds only what is new, and its bad lines are named', async () => {
  const failed = { request: { messages: [asked] }, response: { error: { message: 'down' } } }
  const { workspace, add } = projectWith({
    'old.jsonl': LOG.slice(0, 1),
    'new.jsonl': [...LOG, '{oops', failed],
    'none.jsonl': [failed],
  })
  await expect(add('old.jsonl', 'none.jsonl')).rejects.toThrow(/none\.jsonl has no replies.*it has no reply/)
  expect(workspace.sessions.list()).toEqual([])
  await add('old.jsonl')
  const notes = [expect.stringContaining('new.jsonl:3'), expect.stringContaining('new.jsonl:4')]
  expect(await add('new.jsonl')).toEqual({ sessions: 0, replies: 1, known: 1, notes })
  expect(workspace.sessions.list().map((each) => turnsOf(each).length)).toEqual([2])
})

test('logs whose conversations open alike stay apart, in whatever order and however often they come', async () => {
  const opening = call([asked], said)
  const chat = (...questions: string[]) =>
    questions.map((_, at) => {
      const history = questions.slice(0, at + 1).flatMap((content) => [said, { role: 'user', content }])
      return call([asked, ...history], said)
    })
  const { workspace, add } = projectWith({
    'mon.jsonl': [opening, ...chat('A')],
    'tue.jsonl': [opening, ...chat('B')],
    'wed.jsonl': [opening, ...chat('B', 'C')],
  })
  for (const file of ['mon', 'tue', 'wed', 'tue', 'mon']) await add(`${file}.jsonl`)
  const questions = workspace.sessions.list().map((each) => turnsOf(each).map(({ sent }) => sent.at(-1).content))
  expect(questions.sort()).toEqual([
    ['Weather?', 'A'],
    ['Weather?', 'B', 'C'],
  ])
})

test('a log of one call is read, and an equal call with another id is another', async () => {
  const logOf = (id: string) => [
    { request: { model: 'm', messages: [asked] }, response: { id, model: 'm', choices: [{ message: said }] } },
  ]
  const { add } = projectWith({ 'a.jsonl': logOf('a'), 'b.jsonl': logOf('b') })
  expect([await add('a.jsonl'), await add('b.jsonl')]).toMatchObject([{ sessions: 1 }, { sessions: 1 }])
})

test('a response goes on from an earlier one of its log', async () => {
  const next = (id: string, previous_response_id?: string) => ({
    request: { input: id, previous_response_id },
    response: { id, output: [{ type: 'message', ...said }] },
  })
  const { add } = projectWith({ 'log.jsonl': [next('a'), next('b', 'a'), next('d', 'c')] })
  const notes = [expect.stringContaining('goes on from c')]
  expect(await add('log.jsonl')).toEqual({ sessions: 1, replies: 2, known: 0, notes })
})
