import { once } from 'node:events'
import { readFileSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Template } from '@huggingface/jinja'
import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { bytesOf } from '../../src/core/base/arrays.ts'
import { UserError } from '../../src/core/base/errors.ts'
import { LIMITS, withinTime } from '../../src/core/base/limits.ts'
import { parseOptions } from '../../src/core/base/options.ts'
import { readSafetensors } from '../../src/core/formats/safetensors.ts'
import { openRepository } from '../../src/core/hub/repository.ts'
import { chatTemplate } from '../../src/core/models/text/chat-template.ts'
import { Tokenizer } from '../../src/core/models/text/tokenizer.ts'
import { withToolCalls } from '../../src/core/models/text/tool-calls.ts'
import { inspectBody, readJsonObject } from '../../src/core/models/weights/network.ts'
import rules from '../../src/plugins/rewards/rules.ts'
import { readRoster } from '../../src/plugins/shared/conference/roster/roster.ts'
import { Editor } from '../../src/ui/kit/editor.ts'
import { KeyDecoder } from '../../src/ui/terminal/keys.ts'
import { clip, graphemes } from '../../src/ui/text/lines.ts'
import { type Answer, delta, mockEndpoint, status, stream } from '../endpoints/mock-endpoint.ts'
import { COMMIT, mockHub } from '../hub/mock-hub.ts'
import { saying, scorer } from '../rewards/support.ts'
import { temporaryFolder, tinyModel } from '../support/cli.ts'
import { serve } from '../support/server.ts'

const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth)
const EXPONENTIAL = { pattern: '(a+)+$', text: `${'a'.repeat(60)}!` }

/** For work that would take many times as long if its time grew with the square of its input. */
function quickly<T>(work: () => T): T {
  const before = process.cpuUsage()
  const result = work()
  expect(process.cpuUsage(before).user / 1e6).toBeLessThan(2)
  return result
}

function lowered(limits: Partial<typeof LIMITS>): void {
  const usual = { ...LIMITS }
  Object.assign(LIMITS, limits)
  onTestFinished(() => void Object.assign(LIMITS, usual))
}

test.each<[string, object, RegExp]>([
  ['llama', { num_hidden_layers: 1e9 }, /"num_hidden_layers" in its config.json, which is over 1000/],
  ['gpt2', { n_layer: -1 }, /"n_layer"/],
  ['qwen3', { head_dim: 2 ** 40 }, /"head_dim" in its config.json, which is over/],
  ['gemma3', { num_attention_heads: 0 }, /"num_attention_heads"/],
  ['bert', { num_hidden_layers: 1e9 }, /which is over 1000/],
])('a %s of impossible size is refused by its config alone', async (family, changes, message) => {
  const config = { ...readJsonObject(join(tinyModel(family), 'config.json')), ...changes }
  await expect(inspectBody({ base: temporaryFolder({ 'config.json': JSON.stringify(config) }) })).rejects.toThrow(
    message,
  )
})

test("a model's file that is too large or too deep is refused", () => {
  const folder = temporaryFolder({ deep: `{"a": ${nested(100_000)}}`, large: '' })
  truncateSync(join(folder, 'large'), LIMITS.modelFileBytes + 1)
  expect(() => readJsonObject(join(folder, 'deep'))).toThrow('nested more than 100 deep')
  expect(() => readJsonObject(join(folder, 'large'))).toThrow('over 256 MB')
})

test('a safetensors header that lies is refused', () => {
  const file = join(temporaryFolder(), 'model.safetensors')
  const tensor = (shape: unknown, data_offsets: unknown, dtype = 'F32') => ({ dtype, shape, data_offsets })
  for (const tensors of [
    { a: tensor([-1], [4, 0]) },
    { a: tensor([-1, -1], [0, 4]) },
    { a: tensor([0.5], [0, 2]) },
    { a: tensor([2], [0, 8]), copy: tensor([2], [0, 8]) },
    { a: tensor([2 ** 40], [0, 2 ** 42]) },
    { a: tensor([1], [0, 4], 'constructor') },
  ]) {
    const header = Buffer.from(JSON.stringify(tensors))
    writeFileSync(file, Buffer.concat([bytesOf(BigUint64Array.of(BigInt(header.length))), header, Buffer.alloc(8)]))
    expect(() => readSafetensors(file), String(header)).toThrow(UserError)
  }
  writeFileSync(file, bytesOf(BigUint64Array.of(2n ** 27n)))
  truncateSync(file, 2 ** 28)
  expect(() => readSafetensors(file)).toThrow('is over 100 MB')
})

test.each([
  ['{% for a in range(10000000000) %}{% endfor %}', 'counts past 100,000'],
  ['{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}', 'ran for over'],
  ['{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}', 'never ends'],
  ["{% set n = namespace(s='x') %}{% for a in range(22) %}{% set n.s = n.s + n.s %}{% endfor %}{{ n.s }}", 'adds over'],
  [`{{ ${'('.repeat(50_000)}`, 'cannot be read'],
  ['x'.repeat(1_000_001), 'has over 1,000,000 characters'],
])('a chat template that runs away is stopped (%#)', (source, message) => {
  if (message === 'ran for over') lowered({ seconds: 0.1 })
  expect(() => chatTemplate(source)({ messages: [] })).toThrow(message)
})

const doubled = (first: string, next: string, times: number) =>
  `{% set n = namespace(s=${first}) %}{% for a in range(${times}) %}{% set n.s = ${next} %}{% endfor %}`
const LONG = doubled("'x\\n'", 'n.s + n.s', 12)

test.each([
  doubled("'x'", 'n.s + n.s', 28),
  doubled('[1]', 'n.s + n.s', 24),
  doubled('[1]', '[n.s, n.s]', 40),
  `{% set m = namespace(s='') %}${doubled('[m]', 'n.s + n.s', 10)}{% set m.s = range(9999) %}{{ n.s | length }}`,
  `${LONG}{% set b = n.s | replace('x', n.s) %}`,
  `${LONG}{% set grow = n.s.replace %}{% set b = grow('', n.s) %}`,
  `${LONG}{% set b = range(9999) | join(separator=n.s) %}`,
  `${LONG}{% set b = n.s | indent(99999) %}`,
  '{% set b = range(9999) | tojson(indent=50000) %}',
  `{% filter length %}{% for a in range(99999) %}${'x'.repeat(999)}{% endfor %}{% endfilter %}`,
])('a chat template cannot make a huge value, even one that it never writes (%#)', (source) => {
  const before = process.memoryUsage().heapUsed
  expect(() => chatTemplate(source)({ messages: [] })).toThrow('adds over')
  expect(process.memoryUsage().heapUsed - before).toBeLessThan(3e7)
})

test('nor can it fill memory with many large values', () => {
  lowered({ templateBytes: 2 ** 24 })
  const hoard = '{% macro hoard(left) %}{% set own = n.s | upper %}{{ hoard(left - 1) if left }}{% endmacro %}'
  expect(() => chatTemplate(`${doubled("'x'", 'n.s + n.s', 20)}${hoard}{{ hoard(150) }}`)({})).toThrow(
    '16 MB of memory',
  )
})

test('within the limits, a template renders as it would without them', () => {
  const values = { text: 'x'.repeat(2_000_000) }
  for (const source of [
    '\n  {% if true %}a{% endif %}\n',
    '  {{ range(3) }}{{ range(5, 0, -2) }}{{ range(2, 1) }}',
    '{{ text }}',
    "{{ text.replace('x', 'yz') | length }}{{ text.split() | join(', ') | indent(2, first=true) | length }}",
    "{{ {'a': [1, none, True]} | tojson(indent=2) }}{{ strftime_now('%Y') }}{{ 'a b'.split(' ')[1:] | tojson }}",
  ])
    expect(chatTemplate(source)(values) === new Template(source).render(values), source).toBe(true)
})

test("a tokenizer's pattern and a reward's are stopped when they take exponential time", async () => {
  lowered({ seconds: 0.1 })
  const definition = JSON.parse(readFileSync(join(tinyModel(), 'tokenizer.json'), 'utf8'))
  const pre_tokenizer = { type: 'Split', pattern: { Regex: EXPONENTIAL.pattern }, behavior: 'Isolated', invert: false }
  const tokenizer = new Tokenizer({ ...definition, pre_tokenizer }, {}, [])
  expect(() => tokenizer.encode(EXPONENTIAL.text)).toThrow('tokenizer is stuck')
  const score = scorer(rules.rewards[1], { pattern: EXPONENTIAL.pattern })
  expect(() => score(saying(EXPONENTIAL.text))).toThrow('ran for over')
})

test('work that was only paused, as by Ctrl-Z, is not taken for stuck', () => {
  const pauses = [600, 0]
  const work = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauses.shift())
  expect(withinTime(work, 'stuck', 0.5)).toBe('timed-out')
})

test('arguments and settings that are nested too deep overflow no stack', () => {
  const toolCalls = [{ id: 'a', name: 'look', arguments: nested(100_000) }]
  expect(withToolCalls({ role: 'assistant', content: '', toolCalls })).toContain('"arguments":"[[[')
  const schema = z.object({ list: z.array(z.json()) })
  expect(() => parseOptions('mine', schema, { list: nested(50_000) })).toThrow('nested more than 100 deep')
})

function endless(piece: string, code = 200, type = 'text/event-stream'): Answer {
  return async (response) => {
    response.writeHead(code, { 'content-type': type })
    const closed = once(response, 'close')
    while (!response.destroyed) if (!response.write(piece)) await Promise.race([once(response, 'drain'), closed])
  }
}
const event = (value: object) => `data: ${JSON.stringify(value)}\n\n`

test.each<[string, Answer, string]>([
  ['an event', endless('x'.repeat(9999)), '1 MB in one piece'],
  ['JSON', endless(' '.repeat(9999), 200, 'application/json'), '1 MB in one piece'],
  ['an error', endless('x'.repeat(9999), 400), 'answered 400'],
  ['padding', endless(event({ padding: 'x'.repeat(9999) })), 'sent over 2 MB'],
  ['text', endless(event(delta({ content: 'x'.repeat(9999) }))), 'sent over 100,000 characters'],
  ['calls', endless(event(delta({ tool_calls: [{ function: { name: 'a' } }] }))), '1,000 tool calls'],
  ['nesting', stream(`data: {"choices": ${nested(100_000)}}`), 'over 100 deep'],
  ['a wrong type', status(200, delta({ content: { a: 1 } })), 'choices.0.delta.content is of the wrong type'],
])('an endpoint is given up on, and not asked again, for %s without end or sense', async (_, answer, message) => {
  lowered({ eventBytes: 2 ** 20, streamBytes: 2 ** 21, replyCharacters: 100_000 })
  const { ask, received } = await mockEndpoint([answer])
  await expect(ask()).rejects.toThrow(message)
  expect(received).toHaveLength(1)
})

test('a download that outgrows its stated size is stopped and thrown away', async () => {
  await mockHub()
  process.env.HF_ENDPOINT = await serve((request, response) => {
    if (request.method === 'GET') return endless('x'.repeat(9999))(response, undefined as never)
    response.writeHead(200, { 'x-repo-commit': COMMIT, etag: '"abc"', 'content-length': 100 }).end()
  })
  await expect((await openRepository('acme/endless')).file('config.json')).rejects.toThrow('arrived damaged')
})

test('a paste that is too long is refused whole, and none of it is taken for keys', () => {
  const decoder = new KeyDecoder()
  const chunks = ['\x1b[200~', ...new Array(10_000).fill('q\r\n'.repeat(300)), '\x1b[2', '01~j']
  const [paste, ...rest] = quickly(() => chunks.flatMap((chunk) => decoder.push(Buffer.from(chunk))))
  expect(rest).toEqual([{ name: 'j', text: 'j' }])
  expect(paste.text?.length).toBeLessThan(4 * LIMITS.typedCharacters)
  const editor = new Editor(true)
  expect(() => editor.insert(paste.text ?? '')).toThrow('over 1,000,000 characters')
  expect(editor.text).toBe('')
})

test('one very long line is wrapped and cut in linear time, with each character whole', () => {
  const family = '👨‍👩‍👧'
  const line = `word é${family}語 `.repeat(10_000)
  expect(quickly(() => graphemes(line)).filter((each) => each === family)).toHaveLength(10_000)
  expect(quickly(() => clip(line, 12))).toBe(`word é${family}語 …`)
})

test('a list of attendees with a huge cell, or too many rows, is refused', async () => {
  const folder = temporaryFolder({
    'wide.csv': `name,role\nAda,sales\nx${' y'.repeat(100_000)},sales\n`,
    'long.csv': `name,role\n${'Ada,sales\n'.repeat(6000)}`,
  })
  await expect(readRoster(join(folder, 'wide.csv'))).rejects.toThrow('row 3: its "name" has over 2000 characters')
  await expect(readRoster(join(folder, 'long.csv'))).rejects.toThrow(/^A schedule is for 2 to 5000 attendees/)
})
