/** Every chat template that TRL ships, against transformers. docs/results.md has the counts. */
import { expect, test } from 'vitest'
import { refuseGaps } from '../../src/core/models/text/template-gaps.ts'
import { Tokenizer } from '../../src/core/models/text/tokenizer.ts'
import { runPeer } from '../peers/python.ts'

const field = (type: string, more = {}) => ({ type, description: `Any ${type}`, ...more })
const properties = {
  city: field('string'),
  code: field('string'),
  days: field('integer'),
  extra: field('object', { properties: { tags: field('array', { items: { type: 'string' } }) } }),
  metric: field('boolean'),
  unit: field('string', { enum: ['C', 'F'], default: 'C' }),
}
const TOOL = {
  name: 'forecast',
  description: 'Tells the weather',
  parameters: { type: 'object', properties, required: ['city'] },
}
const TOOLS = [TOOL, { name: 'now', description: 'Tells the time', parameters: { type: 'object', properties: {} } }]
const INPUT = { city: 'St. John\'s "é"', code: '1234', days: 2, extra: { tags: ['a b'] }, metric: true }
const CALL = { id: 'call00001', name: TOOL.name, arguments: JSON.stringify(INPUT) }
const THOUGHT = 'Look up first.'

const says = (role: string, content: string, more = {}) => ({ role, content, ...more })
const [ASKED, ANSWER] = [says('user', 'Is it wet?'), says('assistant', 'It is.')]
const OFFERED = { ...ASKED, tools: TOOLS }
const CALLING = says('assistant', '', { toolCalls: [CALL] })
const RESULT = says('tool', 'Rain.', { toolCallId: CALL.id })
const LATER = [ANSWER, says('user', 'And tomorrow?'), says('assistant', 'Dry.')]

const LIST = `The tools:\nforecast: Tells the weather ${JSON.stringify(TOOL.parameters)}\nnow: Tells the time`
const GUIDE = `To use a tool, write <tool_call>{"name": NAME, "arguments": {...}}</tool_call>. ${LIST}`
const TAGGED = says('assistant', `<tool_call>{"name":"forecast","arguments":${CALL.arguments}}</tool_call>`)
const named = Object.entries(INPUT).map(([key, value]) => `${key}=${JSON.stringify(value)}`)
const PYTHONIC = says('assistant', `<|tool_call_start|>[forecast(${named.join(', ')})]<|tool_call_end|>`)
const TOLD = says('user', '<tool_response>Rain.</tool_response>')
const withSystem = (text: string) => says('user', `${text}\n\n${ASKED.content}`)
/** The conversation, then the ways in which Reins may rewrite it for a template that cannot write it. */
const USING_TOOLS = [
  [OFFERED, CALLING, RESULT, ANSWER],
  [says('system', GUIDE), ASKED, TAGGED, TOLD, ANSWER],
  [withSystem(GUIDE), TAGGED, TOLD, ANSWER],
  [says('system', LIST), ASKED, CALLING, RESULT, ANSWER],
  [OFFERED, PYTHONIC, { ...RESULT, toolCallId: undefined }, ANSWER],
]
const CASES = {
  plain: [
    [says('system', 'Be brief.'), ASKED, ...LATER],
    [withSystem('Be brief.'), ...LATER],
  ],
  reasoning: [[ASKED, { ...ANSWER, reasoning: THOUGHT }]],
  call: USING_TOOLS.map((messages) => messages.slice(0, -2)),
  result: USING_TOOLS,
}

const NEEDED = {
  plain: ['Be brief.'],
  reasoning: [THOUGHT],
  call: ['Tells the', 'John'],
  result: ['Tells the', 'John', 'Rain.'],
}
/** Some families keep reasoning in a reply's text, and their templates read no key for it. */
const INLINE = [`<think>\n${THOUGHT}`, `<think>${THOUGHT}`].map((opened) => [
  ASKED,
  says('assistant', `${opened}\n</think>\n\n${ANSWER.content}`),
])

function forPeer(messages, options = {}) {
  const turns = messages.map(({ role, content, reasoning, toolCalls, toolCallId }) => ({
    ...{ role, content, reasoning_content: reasoning, thinking: reasoning },
    tool_calls: toolCalls?.map(({ id, name }) => ({ id, type: 'function', function: { name, arguments: INPUT } })),
    ...(toolCallId && { tool_call_id: toolCallId, name: TOOL.name }),
  }))
  return {
    messages: turns,
    options: { ...options, tools: messages[0].tools?.map((tool) => ({ type: 'function', function: tool })) },
  }
}

const asked = {
  ...Object.fromEntries(
    Object.entries(CASES).flatMap(([kind, ways]) =>
      ways.map((messages, way) => [kind + way, { ...forPeer(messages), assistantOnly: way === 0 }]),
    ),
  ),
  ...Object.fromEntries(INLINE.map((messages, at) => [`inline${at}`, { ...forPeer(messages), assistantOnly: true }])),
  on: forPeer([ASKED, ANSWER], { enable_thinking: true, thinking: true }),
  thought: forPeer(CASES.reasoning[0], { enable_thinking: true, thinking: true }),
  off: forPeer([ASKED, ANSWER], { enable_thinking: false, thinking: false }),
}
const printed = await runPeer('test/peers/chat_templates.py', JSON.stringify(asked))
const templates = printed
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line))
  .map((each) => {
    const tokenizer = new Tokenizer(each.definition, each.config, each.stops, each.name)
    const pieces: string[] = []
    for (let id = 0; id <= each.definition.added_tokens.at(-1).id; id++) pieces.push(tokenizer.piece(id))
    return { ...each, tokenizer, spelled: (ids: number[]) => ids.map((id) => pieces[id]).join('') }
  })

const same = (one: unknown, other: unknown) => JSON.stringify(one) === JSON.stringify(other)
const lastReply = (tokenizer, messages, asPrompted = false) =>
  tokenizer.replies(messages.slice(0, -1), messages.slice(-1), asPrompted)[0]

/** What follows the last stop token is never sampled, so Reins does not train on it. */
function upToStop({ tokenizer }, { ids, start }) {
  const stop = ids.findLastIndex((id, at) => at >= start && tokenizer.stops.includes(id))
  return stop < 0 ? ids : ids.slice(0, stop + 1)
}

function isEqual(template, { tokens, start }, theirs) {
  return theirs && same(tokens, upToStop(template, theirs)) && start === theirs.start && theirs.end >= tokens.length
}

/** Whether it is their answer after the very prompt that sampling gives, with a whole block of reasoning between. */
function isRepaired(template, { tokens, start }, theirs, reasoning = '') {
  const { replies, spelled } = template
  const [opening, closing] = /<channel\|>/.test(spelled(tokens))
    ? ['<|channel>thought', '<channel|>']
    : ['<think>', '</think>\n\n']
  const prompt = reasoning ? replies.on.prompt : theirs.prompt
  const answer = spelled(upToStop(template, theirs).slice(theirs.start))
    .split(/<\/think>|<channel\|>/)
    .at(-1)
  const block = `${spelled(prompt).trimEnd().endsWith(opening) ? '' : `${opening}\n`}${reasoning}\n${closing}`
  return same(tokens.slice(0, start), prompt) && spelled(tokens.slice(start)) === block + answer
}

function refusalOf({ name, config }, messages) {
  try {
    refuseGaps({ name }, config, [{ prompt: messages.slice(0, -1), completion: messages.slice(-1) }])
  } catch ({ message }) {
    expect(message).toContain(`The chat template of ${name} `)
    return message.match(/\{ (\w+: \w+) \} \}$/)[1]
  }
}

function outcomeOf(template, kind: string) {
  const { name, tokenizer, replies, assistantOnly, spelled } = template
  const [messages] = CASES[kind]
  const option = refusalOf(template, messages)
  const ours = lastReply(tokenizer, messages)
  const own = replies[`${kind}0`]
  const isLost = !NEEDED[kind].every((words) => spelled(own?.ids ?? []).includes(words))
  if (!option) {
    if (isEqual(template, ours, own)) return 'equal'
    if (isEqual(template, ours, assistantOnly[`${kind}0`])) return 'equal with assistant_only_loss'
    const inline = INLINE.flatMap((_, at) => [replies[`inline${at}`], assistantOnly[`inline${at}`]])
    const isInline = kind === 'reasoning' && isLost && inline.some((theirs) => isEqual(template, ours, theirs))
    if (isInline) return 'equal with reasoning in the text'
    return `DIFFERS: ${name}`
  }
  // Only what transformers gets wrong may be refused, and the option must then give the stated repair.
  const isUnclosed =
    own && /<think>\s*$/.test(spelled(own.prompt)) && !spelled(own.ids.slice(own.start)).includes('</think>')
  const repaired =
    option === 'asText: true' ? ours : lastReply(tokenizer.with({ thinking: option.endsWith('true') }), messages)
  if (own && own.start < own.prompt.length && option === 'thinking: false' && !isUnclosed) {
    const ids = [...own.prompt, ...own.ids.slice(own.start)]
    if (isEqual(template, repaired, { ids, start: own.prompt.length, end: Infinity })) return `refused, ${option}`
  }
  const isMended = CASES[kind].some((_, way) => {
    const theirs = replies[kind + way]
    if (option === 'thinking: true' && isEqual(template, repaired, replies.thought)) return true
    if (!theirs || way > 0 !== (option === 'asText: true')) return false
    return isEqual(template, repaired, theirs) || isRepaired(template, repaired, theirs, messages.at(-1).reasoning)
  })
  return (isLost || isUnclosed) && isMended ? `refused, ${option}` : `WRONGLY REFUSED: ${name}`
}

test('token ids and loss masks equal those of transformers, or the template is refused by name', () => {
  const counts = {}
  for (const kind of Object.keys(CASES)) {
    counts[kind] = {}
    for (const template of templates) {
      const outcome = outcomeOf(template, kind)
      counts[kind][outcome] = (counts[kind][outcome] ?? 0) + 1
    }
  }
  const [marked, inline] = ['equal with assistant_only_loss', 'equal with reasoning in the text']
  const [asText, on, off] = ['asText: true', 'thinking: true', 'thinking: false'].map((option) => `refused, ${option}`)
  expect(counts).toEqual({
    plain: { equal: 172, [marked]: 14, [asText]: 4, [off]: 12 },
    reasoning: { equal: 156, [marked]: 10, [inline]: 16, [on]: 20 },
    call: { equal: 115, [marked]: 14, [asText]: 71, [off]: 2 },
    result: { equal: 119, [marked]: 10, [asText]: 71, [off]: 2 },
  })
})

test('turning thinking on or off gives the prompt that transformers gives', () => {
  for (const { name, tokenizer, replies } of templates) {
    expect(tokenizer.with({ thinking: true }).prompt([ASKED]), name).toEqual(replies.on.prompt)
    expect(tokenizer.with({ thinking: false }).prompt([ASKED]), name).toEqual(replies.off.prompt)
  }
})

test('what a model is trained to write is read back as it was, and nothing of a conversation is lost', () => {
  const second = { id: 'call00002', name: TOOL.name, arguments: '{"city":"Oslo"}' }
  const twice = says('assistant', 'Let me see.', { toolCalls: [CALL, second] })
  const results = [RESULT, says('tool', 'Snow.', { toolCallId: second.id })]
  for (const { name, tokenizer, spelled } of templates) {
    const heard = (completion) =>
      tokenizer
        .replies([OFFERED], completion, true)
        .map(({ tokens, start }) =>
          tokenizer.message({ prompt: tokens.slice(0, start), tokens: tokens.slice(start) }, [TOOL]),
        )
    const calls = heard([twice, ...results]).flatMap(({ toolCalls = [] }) => toolCalls)
    expect
      .soft(
        calls.map((call) => [call.name, call.arguments]),
        name,
      )
      .toEqual([CALL, second].map((call) => [call.name, call.arguments]))
    expect.soft(heard([CALLING])[0].content, name).toBe('')
    const [{ content, reasoning }] = heard([{ ...ANSWER, reasoning: THOUGHT }])
    expect
      .soft([content.trim(), reasoning], name)
      .toEqual([ANSWER.content, tokenizer.expectedReasoning ? THOUGHT : undefined])

    const system = [says('system', 'Be brief.', { tools: [TOOL] }), ASKED]
    const prompt = tokenizer.prompt([...system, twice, ...results, ANSWER, says('system', 'Be kind.'), ASKED])
    const text = spelled(prompt)
    const lost = ['Be brief.', 'Tells the', 'John', 'Oslo', 'Rain.', 'Snow.', 'Be kind.'].filter(
      (each) => !text.includes(each),
    )
    expect.soft(lost, name).toEqual([])
  }
})
