/** Properties of the parsers that read what a model or its server wrote. */
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { UserError } from '../../src/core/base/errors.ts'
import { isTooDeep } from '../../src/core/base/json.ts'
import { codeIn } from '../../src/core/code/extract.ts'
import { readSafetensors, writeSafetensors } from '../../src/core/formats/safetensors.ts'
import { parseChunk } from '../../src/core/models/endpoint/chunk.ts'
import { Refusal } from '../../src/core/models/endpoint/errors.ts'
import { Draft } from '../../src/core/models/endpoint/reply.ts'
import { splitReasoning } from '../../src/core/models/text/reasoning.ts'
import { extractToolCalls, withToolCalls } from '../../src/core/models/text/tool-calls.ts'
import { plainRoute, readRoute } from '../../src/plugins/environments/coding/routing.ts'
import { verdictIn } from '../../src/plugins/environments/conference/ladder.ts'
import { exactMatch } from '../../src/plugins/rewards/answers/exact-match.ts'
import { statementsQuestion, usefulnessQuestion } from '../../src/plugins/rewards/answers/questions.ts'
import { pairQuestion } from '../../src/plugins/rewards/judge/questions.ts'
import { inTag, shareOfYes } from '../../src/plugins/shared/judge/questions.ts'
import { delta } from '../endpoints/mock-endpoint.ts'
import { saying, scorer } from '../rewards/support.ts'
import { temporaryFolder } from '../support/cli.ts'
import { SEEDED, textWith } from './support.ts'

const prose = textWith(' ', '\n', 'word', '<', '>', '`', '{', '"', '\\').filter((text) => !text.includes('```'))
const line = prose.map((text) => text.replace(/\s+/g, ' ').trim())
const noCase = { prompt: [], answer: [] }

const pieces = (text: string, size: number) =>
  Array.from({ length: Math.ceil(text.length / size) }, (_, at) => text.slice(at * size, (at + 1) * size))

test('safetensors come back as written, and with any byte changed are read to their shapes or refused', () => {
  const file = join(temporaryFolder(), 'model.safetensors')
  const array = fc.array(fc.nat(3), { maxLength: 3 }).chain((shape) => {
    const size = shape.reduce((product, length) => product * length, 1)
    return fc.record({ shape: fc.constant(shape), data: fc.float32Array({ minLength: size, maxLength: size }) })
  })
  const weights = fc.dictionary(
    prose.map((name) => `a.${name}`),
    array,
    { maxKeys: 4 },
  )
  fc.assert(
    fc.property(weights, fc.nat(), fc.constantFrom(...Buffer.from('-09."[,\0')), (written, at, byte) => {
      writeSafetensors(file, written)
      expect(readSafetensors(file)).toEqual(written)
      const bytes = readFileSync(file)
      writeFileSync(file, bytes.with(at % bytes.length, byte))
      try {
        for (const { shape, data } of Object.values(readSafetensors(file)))
          expect(data).toHaveLength(shape.reduce((product, length) => product * length, 1))
      } catch (error) {
        if (!(error instanceof UserError)) throw error
      }
    }),
    { ...SEEDED, numRuns: 60 },
  )
})

test('tool calls come back as written, whatever their arguments hold', () => {
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), textWith('<tool_call>', '</tool_call>', '"', '\\'))
  const call = fc.record({ name: fc.stringMatching(/^\w{1,9}$/), arguments: value.map((a) => JSON.stringify({ a })) })
  fc.assert(
    fc.property(line, fc.array(call, { minLength: 1, maxLength: 3 }), (content, calls) => {
      const toolCalls = calls.map((each, index) => ({ id: `call_${index + 1}`, ...each }))
      expect(extractToolCalls(withToolCalls({ role: 'assistant', content, toolCalls }))).toEqual({ content, toolCalls })
    }),
    SEEDED,
  )
})

test('reasoning is parted from the answer, and neither shows a piece of a tag on the way', () => {
  fc.assert(
    fc.property(prose, line, (reasoning, content) => {
      const text = `<think>${reasoning}</think>\n${content}`
      expect(splitReasoning(text, true)).toEqual({ reasoning, content })
      for (let end = 0; end < text.length; end++) {
        const early = splitReasoning(text.slice(0, end), false)
        if (!reasoning.startsWith(early.reasoning) || !content.startsWith(early.content)) return false
      }
    }),
    SEEDED,
  )
})

const draftOf = (chunks: unknown[]) => {
  const draft = new Draft({ messages: [], decoding: { temperature: 0, topP: 1, maxTokens: 9 }, seed: 0 })
  for (const chunk of chunks) draft.add(parseChunk(JSON.stringify(chunk)))
  return draft.reply().message
}

test('a streamed reply is the same however the server cuts it up', () => {
  fc.assert(
    fc.property(
      line,
      fc.array(prose, { minLength: 1, maxLength: 3 }),
      fc.integer({ min: 1, max: 9 }),
      (content, inputs, size) => {
        const calls = inputs.flatMap((input, index) => [
          { index, id: `${index}`, function: { name: 'look' } },
          ...pieces(input, size).map((piece) => ({ index, function: { arguments: piece } })),
        ])
        const chunks = [
          ...pieces(content, size).map((piece) => delta({ content: piece })),
          ...calls.map((call) => delta({ tool_calls: [call] })),
        ]
        const toolCalls = inputs.map((input, index) => ({ id: `${index}`, name: 'look', arguments: input }))
        expect(draftOf(chunks)).toEqual({ role: 'assistant', content, toolCalls })
      },
    ),
    SEEDED,
  )
})

test('a chunk of any shape is refused, or leaves only text in the reply', () => {
  const any = fc.oneof(fc.string(), fc.jsonValue({ maxDepth: 1 }))
  const or = <T>(right: fc.Arbitrary<T>) => fc.oneof({ arbitrary: right, weight: 4 }, { arbitrary: any, weight: 1 })
  const call = or(fc.record({ id: any, function: or(fc.record({ name: any, arguments: any })) }))
  const fields = fc.record({ content: any, tool_calls: or(fc.array(call, { maxLength: 1 })) }, { requiredKeys: [] })
  fc.assert(
    fc.property(or(fc.record({ choices: or(fc.tuple(or(fc.record({ delta: or(fields) })))), usage: any })), (chunk) => {
      try {
        const { content, toolCalls = [] } = draftOf([chunk])
        return [content, ...toolCalls.flatMap(Object.values)].every((each) => typeof each === 'string')
      } catch (error) {
        return error instanceof Refusal
      }
    }),
    SEEDED,
  )
})

test('the depth of JSON is that of its value, whatever brackets and quotes its strings hold', () => {
  fc.assert(
    fc.property(textWith('[', ']', '"', '\\', '{'), fc.integer({ min: 98, max: 103 }), (text, depth) => {
      const value = Array.from({ length: depth }).reduce(
        (inner, _, level) => (level % 2 ? [text, inner] : { [text]: inner }),
        text,
      )
      return isTooDeep(JSON.stringify(value)) === depth > 100
    }),
    SEEDED,
  )
})

test('the block that defines the function is found among prose and other blocks, closed or not', () => {
  fc.assert(
    fc.property(prose, prose, fc.constantFrom('python', 'Py title="a"'), fc.boolean(), (words, body, tag, isClosed) => {
      const code = `def solve():\n${body}`
      const reply = `${words}\n\`\`\`\nsolve()\n\`\`\`\n${words}\n\`\`\`${tag}\n${code}${isClosed ? `\n\`\`\`\n${words}` : ''}`
      expect(codeIn(reply, 'solve')).toEqual({ code: code.trimEnd(), language: 'python' })
      expect(codeIn(reply).code).toBe('solve()')
    }),
    SEEDED,
  )
})

test("a judge's marks are read in any order and dress, and one too few is no verdict", () => {
  const dress = fc.constantFrom('#. @', '**#.** @', '- #) Is it right? **@**, mostly.', '#: @\r')
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.boolean(), dress), { minLength: 1, maxLength: 12 }), (marks) => {
      const lines = marks.map(([isYes, form], at) => form.replace('#', `${at + 1}`).replace('@', isYes ? 'Yes' : 'no'))
      expect(shareOfYes(lines.toReversed().join('\n'), marks.length)).toBe(
        marks.filter(([isYes]) => isYes).length / marks.length,
      )
      expect(shareOfYes(lines.slice(1).join('\n'), marks.length)).toBeNull()
    }),
    SEEDED,
  )
})

test('the last verdict counts, whatever was said before it', () => {
  const reason = textWith('Verdict: A\n', 'Verdict: no\n', 'B', 'yes', '\n', '*')
  const dress = fc.constantFrom('Verdict: @', '**Verdict:** @.', '**@**\n')
  fc.assert(
    fc.property(reason, dress, fc.nat(2), fc.nat(1), (before, form, pair, isUseful) => {
      const ending = (word: string) => `${before}\n${form.replace('@', word)}`
      expect(pairQuestion(noCase, noCase, '').read(ending(['B', 'tie', 'Reply A'][pair]), true)).toBe(pair / 2)
      expect(usefulnessQuestion('', '', '').read(ending(['no', 'YES'][isUseful]), true)).toBe(isUseful)
      expect(verdictIn(`Answer: ${['no', 'Yes'][isUseful]}. Since ${before}`)).toBe(['NO', 'YES'][isUseful])
    }),
    SEEDED,
  )
})

test('a list is read whole, and the material of a question cannot close its tag', () => {
  const items = fc.array(
    line.map((text) => `It is ${text}.`),
    { minLength: 1 },
  )
  fc.assert(
    fc.property(
      items,
      fc.constantFrom('- ', ' * ', '12. '),
      textWith('</reply>', '</REPLY', '<'),
      (listed, bullet, material) => {
        expect(
          statementsQuestion('', '').read(`Here:\n${listed.map((item) => bullet + item).join('\n\n')}`, true),
        ).toEqual(listed)
        expect(inTag('reply', material, ['reply']).match(/<\/reply/gi)).toHaveLength(1)
      },
    ),
    SEEDED,
  )
})

test('a route that is named alone is taken, and there is always one', () => {
  const route = fc.constantFrom('write', 'debug', 'explain', 'decline')
  fc.assert(
    fc.property(route, prose, (named, words) => {
      expect(readRoute(`${words} ${named.toUpperCase()}.`, '```')).toBe(named)
      expect(readRoute(words, `a function ${words}`)).toBe('write')
    }),
    SEEDED,
  )
})

test('the last number matches its reference however it is written, and no other number', () => {
  const score = scorer(exactMatch, { compare: 'last-number' })
  return fc.assert(
    fc.asyncProperty(prose, fc.integer(), fc.boolean(), async (words, cents, isGrouped) => {
      const written = (cents / 100).toLocaleString('en', { minimumFractionDigits: 2, useGrouping: isGrouped })
      const against = (number: number) =>
        saying(`${words} 7 so $${written}.`, { reference: `#### ${number / 100}` as never })
      expect(await score(against(cents), against(cents + 1))).toEqual([1, 0])
    }),
    SEEDED,
  )
})

test('a long run of one character is read in linear time', () => {
  const readers = [
    codeIn,
    extractToolCalls,
    plainRoute,
    verdictIn,
    (text: string) => shareOfYes(text, 1),
    (text: string) => pairQuestion(noCase, noCase, '').read(text, true),
    (text: string) => usefulnessQuestion('', '', '').read(text, true),
    (text: string) => statementsQuestion('', '').read(text, true),
  ]
  for (const [start, run] of [
    ['', '\n'],
    ['', ' '],
    ['```', 'a'],
    ['1.', '?'],
    ['def ', 'a'],
    ['<tool_call>', '"'],
  ])
    for (const read of readers) {
      const before = process.cpuUsage()
      read(start + run.repeat(50_000))
      // Quadratic time would be several seconds.
      expect(process.cpuUsage(before).user / 1e6, `${read} ${start}${run}`).toBeLessThan(0.7)
    }
})
