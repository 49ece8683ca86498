import { cpSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { loadConfig } from '../../src/core/app/config/load.ts'
import { modelSource } from '../../src/core/app/names/policies.ts'
import { inProcessModels } from '../../src/core/models/local-models.ts'
import { localPolicy } from '../../src/core/models/local-policy.ts'
import { chatTemplate } from '../../src/core/models/text/chat-template.ts'
import { Tokenizer } from '../../src/core/models/text/tokenizer.ts'
import { CALL_FORMS, extractToolCalls } from '../../src/core/models/text/tool-calls.ts'
import { Encoder } from '../../src/core/train/examples.ts'
import { remoteBatch } from '../../src/plugins/trainers/trl/batches.ts'
import { readJson } from '../parity/fixtures.ts'
import { temporaryFolder, tinyModel } from '../support/cli.ts'

const says = (role: string, content: string, more = {}) => ({ role, content, ...more })
const HI = says('user', 'Hi')
const THOUGHTFUL = says('assistant', 'Red', { reasoning: 'Hm' })
const properties = { code: { type: 'string' }, days: { type: 'integer' }, note: { type: ['string', 'null'] } }
const TOOLS = [{ name: 'look', description: 'Looks', parameters: { properties } }]
const call = (id: string, input: object) => ({ id, name: 'look', arguments: JSON.stringify(input) })

const templateOf = (body: string, primer = '') =>
  `{% for m in messages %}<|start|>{{ m.role }}:${body}<|end|>{% endfor %}{% if add_generation_prompt %}<|start|>assistant:${primer}{% endif %}`

function tokenizerOf(body = '{{ m.content }}', primer = '') {
  const config = { ...readJson(tinyModel(), 'tokenizer_config.json'), chat_template: templateOf(body, primer) }
  return new Tokenizer(readJson(tinyModel(), 'tokenizer.json'), config, [], 'mine')
}

const spelled = (tokenizer, tokens) => tokens.map((token) => tokenizer.piece(token)).join('')
const targets = (tokenizer, completion, prompt = [HI]) =>
  tokenizer.replies(prompt, completion).map(({ tokens, start }) => spelled(tokenizer, tokens.slice(start)))

test.each(['reasoning_content', 'thinking'])(
  'reasoning reaches a template that reads %s, unless it is turned off',
  (key) => {
    const tokenizer = tokenizerOf(`{% if m.${key} %}<think>{{ m.${key} }}</think>{% endif %}{{ m.content }}`)
    expect(targets(tokenizer, [THOUGHTFUL])).toEqual(['<think>Hm</think>Red<|end|>'])
    expect(targets(tokenizer.with({ thinking: false }), [THOUGHTFUL])).toEqual(['Red<|end|>'])
    expect(targets(tokenizer, [{ ...THOUGHTFUL, content: '', unfinished: true }])).toEqual(['<think>Hm'])
  },
)

test('reasoning is trained on though the template strips it', () => {
  const tokenizer = tokenizerOf("{{ m.content.split('</think>')[-1] }}", '<think>')
  for (const reply of [THOUGHTFUL, says('assistant', '<think>Hm</think>Red')])
    expect(targets(tokenizer, [reply])).toEqual(['Hm\n</think>\n\nRed<|end|>'])
})

test('a template with no place for reasoning is said to have none, and can be taught it', () => {
  const notes = []
  const job = { options: {}, note: (text) => notes.push(text) }
  const encoder = Encoder.of(job, { tokenizer: tokenizerOf(), architecture: { maxTokens: 99 } }, 1)
  for (const _ of [1, 2]) encoder.explain({ prompt: [HI], completion: [THOUGHTFUL] })
  expect(notes).toEqual([expect.stringContaining('no place for reasoning')])
  expect(targets(tokenizerOf().with({ thinking: true }), [THOUGHTFUL])).toEqual(['<think>\nHm\n</think>\n\nRed<|end|>'])
})

test("a model's options reach its template, and its reasoning does not count towards maxTokens", async () => {
  const modelOptions = { deep: { reasoningTokens: 20 }, quick: { thinking: false } }
  const folder = temporaryFolder({ 'c.json': JSON.stringify({ models: { deep: './m', quick: './m' }, modelOptions }) })
  cpSync(tinyModel(), join(folder, 'm'), { recursive: true })
  const primer = "{{ '' if enable_thinking is false else '<think>' }}"
  writeFileSync(join(folder, 'm', 'chat_template.jinja'), templateOf('{{ m.content }}', primer))
  const config = await loadConfig(join(folder, 'c.json'))
  const replyOf = async (name: string) => {
    const policy = await inProcessModels(() => {}).load(modelSource({ config }, name))
    return policy.reply({ messages: [HI], decoding: { temperature: 1, topP: 1, maxTokens: 3 }, seed: 1 })
  }
  expect(await replyOf('deep')).toMatchObject({ usage: { output: 23 }, message: { content: '' } })
  expect(await replyOf('quick')).toMatchObject({ usage: { output: 3 } })
})

test('the answer after reasoning has maxTokens of its own', () => {
  const tokenizer = tokenizerOf()
  const thought = tokenizer.encode('<think>It is red</think>').slice(1)
  const limitOf = (tokens) => tokenizer.limitOf({ prompt: tokenizer.prompt([HI]), tokens }, 5)
  expect([limitOf([...thought, 9, 9]), limitOf(thought.slice(3))]).toEqual([thought.length + 5, 5])
})

test('so it has under the trl backend', async () => {
  const tokenizer = tokenizerOf('{{ m.content }}', '<think>')
  const thought = tokenizer.encode('It is red</think>').slice(1)
  const script = [...thought, ...Array(50).fill(40)]
  const open = () => remoteBatch(async () => [[script.shift(), 0]])
  const batches = () => ({ open, fitting: () => 1, refill: 1 })
  const policy = localPolicy('mine', { tokenizer, architecture: { maxTokens: 200 }, batches })
  const decoding = { temperature: 1, topP: 1, maxTokens: 5 }
  expect(await policy.reply({ messages: [HI], decoding, seed: 0 })).toMatchObject({
    message: { reasoning: 'It is red' },
    usage: { output: thought.length + 5 },
  })
})

test('a template gets ids, names and None as transformers gives them, and prints as Python does', () => {
  const tokenizer = tokenizerOf(
    '{{ m.content }}{{ tools if loop.first }}{{ m.name }}{{ m.tool_call_id }}' +
      '{% for c in m.tool_calls or [] %}{{ c.id }}<tool_call>{{ c.function | tojson }}</tool_call>{% endfor %}',
  )
  const used = [says('assistant', '', { toolCalls: [call('c7', {})] }), says('tool', 'Ok', { toolCallId: 'c7' })]
  expect(spelled(tokenizer, tokenizer.prompt([HI, ...used]))).toMatch(/HiNone.*:c7<tool_call>.*:Oklookc7/)
  expect(chatTemplate("{{ dict(a, c=none) }} {{ 'is ' ~ true }}")({ a: { b: ["it's"] } })).toBe(
    `{'b': ["it's"], 'c': None} is True`,
  )
})

const BY_ARGUMENT =
  '{{ m.content }}{% for c in m.tool_calls or [] %}<function={{ c.function.name }}>' +
  '{% for k, v in c.function.arguments | items %}<parameter={{ k }}>{{ v }}</parameter>{% endfor %}</function>{% endfor %}'

test("calls are read in the template's own form, with the types of the tool's schema", () => {
  const tokenizer = tokenizerOf(BY_ARGUMENT)
  const toolCalls = [call('call_1', { code: '12', days: 3, note: null, more: [true, 'a'] }), call('call_2', {})]
  const reply = says('assistant', 'So', { toolCalls })
  const [{ tokens, start }] = tokenizer.replies([HI], [reply])
  const heard = (end?: number) => tokenizer.message({ prompt: [], tokens: tokens.slice(start, end) }, TOOLS)
  expect(heard()).toEqual(reply)
  // A call that was cut off must not run with part of its arguments.
  expect(() => JSON.parse(heard(-3).toolCalls[1].arguments)).toThrow()
})

test.each([
  `<|tool_call_start|>[look(code='it's', days=[1, (2, None)]), look()]<|tool_call_end|>`,
  `<function_calls>look(code="it\\u0027s", days=[1, [2, null]])\nlook()</function_calls>`,
  '<|tool_call>call:look{code:<|"|>it\'s<|"|>,days:[1,[2,null]]}<tool_call|><|tool_call>call:look{}<tool_call|>',
  `[TOOL_CALLS] [{"name": "look", "arguments": {"code": "it's", "days": [1, [2, null]]}}, {"name": "look"}]`,
])('some form reads %s', (text) => {
  expect(CALL_FORMS.map((form) => extractToolCalls(text, form))).toContainEqual({
    content: '',
    toolCalls: [call('call_1', { code: "it's", days: [1, [2, null]] }), call('call_2', {})],
  })
})

test('every form is read in linear time', () => {
  const starts = ['<tool_call>', '<function=a>', '<function_calls>', '[TOOL_CALLS]', '<|tool_call>call:a', '']
  const runs = [' ', "'", 'a', '\n', '<parameter=a>', '<arg_key>', ' to=functions.a', '[TOOL_CALLS]a', 'a() ', '\\']
  const before = process.cpuUsage()
  for (const text of starts.flatMap((start) => runs.map((run) => `${start}${run.repeat(6e4 / run.length)}</function>`)))
    for (const form of CALL_FORMS) extractToolCalls(text, form)
  expect(process.cpuUsage(before).user / 1e6).toBeLessThan(3)
})

test('what a template would drop or refuse is put where the model sees it', () => {
  const tokenizer = tokenizerOf(
    "{{ raise_exception('Alternate') if m.role != ['user', 'assistant'][loop.index0 % 2] }}{{ m.content }}{# tools #}",
  )
  const calling = says('assistant', '', { toolCalls: [call('a', {}), call('b', {})] })
  const prompt = [says('system', 'Be brief', { tools: TOOLS }), HI]
  expect(targets(tokenizer, [calling], prompt)[0]).toMatch(/^(<tool_call>.*look.*?){2}/)
  expect(spelled(tokenizer, tokenizer.prompt([...prompt, calling, says('tool', 'One'), says('tool', 'Two')]))).toMatch(
    /user:Be brief.*Looks.*Hi.*One.*Two/s,
  )
})

test('a template that cannot be worked with is refused by name', () => {
  expect(() => tokenizerOf('...').prompt([HI])).toThrow('template of mine leaves out the text')
  const odd = tokenizerOf('{{ m.content }}{{ m.tool_calls }}')
  expect(() => odd.message({ prompt: [], tokens: [] }, TOOLS)).toThrow('template of mine writes tool calls in a form')
})

test('a reply of weight 0 is context, with or without a template', () => {
  const completion = [says('assistant', 'Lime', { weight: 0 }), says('user', 'No'), says('assistant', 'Red')]
  const tokenizer = tokenizerOf()
  for (const sequences of [tokenizer.replies([HI], completion), tokenizer.continuations([HI], completion)]) {
    const parts = sequences.flatMap(({ tokens, start }) => [tokens.slice(0, start), tokens.slice(start)])
    expect(parts.map((part) => spelled(tokenizer, part))).toEqual([expect.stringContaining('Lime'), 'Red<|end|>'])
  }
})

test('a prompt that already has the template gets no other', () => {
  const tokenizer = tokenizerOf()
  const prompt = [says('user', '<|begin|><|start|>user:Hi<|end|><|start|>assistant:')]
  const [{ tokens, start }] = tokenizer.replies(prompt, [says('assistant', 'Red<|end|>\n')])
  expect(tokens).toEqual([0, ...tokenizer.replies([HI], [says('assistant', 'Red')])[0].tokens])
  expect(tokenizer.prompt(prompt)).toEqual(tokens.slice(0, start))
})

test('a template that lists tools and asks for calls in the text, as SmolLM3 does, keeps its own words and spacing', () => {
  const asking = '{% if tools and loop.first %}{{ tools | string }} Call so: <tool_call>\n{"name": N}{% endif %}'
  const tokenizer = tokenizerOf(`${asking}{{ m.content }}`)
  const calling = says('assistant', '', { toolCalls: [call('1', { code: 'a,\n b', days: 2 })] })
  const prompt = spelled(tokenizer, tokenizer.prompt([HI, calling, says('tool', 'Found', { toolCallId: '1' })], TOOLS))
  expect(prompt).toContain('Call so:')
  expect(prompt).toContain('<tool_call>\n{"name": "look", "arguments": {"code": "a,\\n b", "days": 2}}\n</tool_call>')
  expect(prompt).toContain('<|start|>tool:Found<|end|>')
})
