import fc from 'fast-check'
import { expect, test } from 'vitest'
import { keysDocument } from '../../scripts/keys-document.ts'
import { COMMANDS } from '../../src/ui/app/table.ts'
import { type Key, KeyDecoder } from '../../src/ui/terminal/keys.ts'
import { expectPage } from '../support/pages.ts'

function decode(bytes: Buffer, cuts: number[] = []): Key[] {
  const decoder = new KeyDecoder()
  const edges = [0, ...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length]
  return [
    ...edges.slice(1).flatMap((end, index) => decoder.push(bytes.subarray(edges[index], end))),
    ...decoder.flush(),
  ]
}

const KNOWN: [string, Key][] = [
  ['j', { name: 'j', text: 'j' }],
  ['語', { name: '語', text: '語' }],
  ['🙂', { name: '🙂', text: '🙂' }],
  ['\r', { name: 'enter' }],
  ['\n', { name: 'ctrl+j' }],
  ['\x1b\r', { name: 'alt+enter' }],
  ['\x7f', { name: 'backspace' }],
  ['\x1b[3~', { name: 'delete' }],
  ['\x1b[A', { name: 'up' }],
  ['\x1bOB', { name: 'down' }],
  ['\x1b[1;2C', { name: 'right' }],
  ['\x1b[1;5C', { name: 'ctrl+right' }],
  ['\x1b[1;3D', { name: 'alt+left' }],
  ['\x1b[1;9C', { name: 'alt+right' }],
  ['\x1b\x1b[C', { name: 'alt+right' }],
  ['\x1b[3;3~', { name: 'alt+delete' }],
  ['\x1bf', { name: 'alt+f' }],
  ['\x1b+', { name: 'alt++' }],
  ['\x1b🙂', { name: 'alt+🙂' }],
  ['\x1b\x7f', { name: 'alt+backspace' }],
  ['\x1b[6~', { name: 'pagedown' }],
  ['\x1b[200~q\r\nü\r\x1b[A\x1b[201~', { name: 'paste', text: 'q\nü\n\x1b[A' }],
]
const cuts = fc.array(fc.nat())

test('keys that SSH merges or splits anywhere are the keys that were pressed', () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...KNOWN)), cuts, (pressed, at) => {
      expect(decode(Buffer.from(pressed.map(([bytes]) => bytes).join('')), at)).toEqual(pressed.map(([, key]) => key))
    }),
  )
})

test('even nonsense gives the same keys in any chunks', () => {
  const piece = fc.constantFrom(
    '\x1b',
    '[',
    'O',
    ']',
    'M',
    '\x07',
    '\\',
    '$',
    'A',
    '~',
    ';',
    '1',
    '[200~',
    '[201~',
    '\r',
    'é',
    ' ',
  )
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 30 }), cuts, (pieces, at) => {
      const bytes = Buffer.from(pieces.join(''))
      expect(decode(bytes, at)).toEqual(decode(bytes))
    }),
    { numRuns: 1000 },
  )
})

test('a sequence that means nothing here leaves no key behind, however it is split', () => {
  const unknown = [
    '[15~',
    'OP',
    'Oa',
    'O5R',
    '[[A',
    '[2$',
    '[I',
    '[97;3u',
    '[<0;9;9M',
    '[Mabf',
    '[?1;2$y',
    ']11;rgb:fa/fb\x07',
    'P>|tmux\x1b\\',
  ]
  fc.assert(
    fc.property(fc.constantFrom(...unknown), cuts, (sequence, at) => {
      expect(decode(Buffer.from(`\x1b${sequence}j`), at)).toEqual([{ name: 'j', text: 'j' }])
    }),
  )
  expect(decode(Buffer.from('\x1b[1;'))).toEqual([])
})

test('Esc is a key of its own when nothing follows it, or another Esc, or a paste', () => {
  const keys = decode(Buffer.from('\x1b\x1b[200~a\x1b[201~\x1b\x1b'))
  expect(keys.map(({ name }) => name)).toEqual(['escape', 'paste', 'escape', 'escape'])
})

test('no command hides another by always taking its key', () => {
  for (const place of ['sessions', 'review', 'runs', 'models', 'plugins', 'data'] as const) {
    const commands = [...COMMANDS[place].commands, ...COMMANDS.everywhere.commands]
    const keys = commands.filter(({ when }) => !when).flatMap((command) => command.keys)
    expect(keys).toEqual([...new Set(keys)])
  }
})

test('docs/keys.md is current (run: npm run docs)', () => {
  expectPage('keys.md', keysDocument())
})
