import { stripVTControlCharacters as bare } from 'node:util'
import fc from 'fast-check'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { highlight } from '../../src/ui/text/highlight.ts'
import { wrap } from '../../src/ui/text/lines.ts'
import { markdownLines } from '../../src/ui/text/markdown.ts'
import { dim, good, speaker, warning } from '../../src/ui/text/style.ts'

beforeEach(() => void vi.stubEnv('NO_COLOR', ''))
afterEach(() => void vi.unstubAllEnvs())

test('both languages are coloured, and any other is left plain', () => {
  expect(highlight('return "😀" # ok', 'python')).toEqual([`${speaker('return')} ${good('"😀"')} ${dim('# ok')}`])
  expect(highlight('let a = 1', 'js')).toEqual([`${speaker('let')} a = ${warning('1')}`])
  expect(highlight('let a = 1', 'rust')).toEqual(['let a = 1'])
})

test('a string keeps its colour over line ends and wraps, and each line closes its own', () => {
  expect(highlight('"""if a\nor else"""', 'python', 8)).toEqual([good('"""if a'), good('or'), good('else"""')])
})

test('NO_COLOR takes the colours away, and escapes in the code never reach the terminal', () => {
  vi.stubEnv('NO_COLOR', '1')
  expect(highlight('return "\x81\x07\x1b[2Ja"', 'python')).toEqual(['return "a"'])
})

test('in a reply only fenced code is coloured, even before its fence is closed', () => {
  expect(markdownLines('return\n```py\nreturn\n```\nreturn\n```js\nreturn', 40)).toEqual([
    'return',
    dim('```py'),
    speaker('return'),
    dim('```'),
    'return',
    dim('```js'),
    speaker('return'),
  ])
})

test('highlighting changes no text and moves no line', () => {
  const piece = fc.constantFrom(
    '\n',
    '\n',
    '```',
    '```py\n',
    '```js\n',
    'def f',
    '"',
    '`',
    '# ',
    ' ',
    '\t',
    '漢',
    '😀',
    '1',
  )
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 30, size: 'max' }), (pieces) => {
      expect(markdownLines(pieces.join(''), 12, true).map(bare)).toEqual(wrap(pieces.join(''), 12))
    }),
  )
})
