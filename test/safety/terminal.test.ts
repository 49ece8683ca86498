import fc from 'fast-check'
import { renderToString } from 'ink'
import { createElement } from 'react'
import { expect, test, vi } from 'vitest'
import { Lines } from '../../src/ui/kit/pane.tsx'
import { FrameStream } from '../../src/ui/terminal/frames.ts'
import { clip } from '../../src/ui/text/lines.ts'
import { printable, printableJson, printableLine } from '../../src/ui/text/printable.ts'
import * as styles from '../../src/ui/text/style.ts'
import { ESCAPES, foreignIn, hostileText, OBEYED, SEEDED } from './support.ts'

test('printable text has nothing to obey, and text that had nothing is kept', () => {
  fc.assert(
    fc.property(hostileText, (text) => {
      expect(printable(text)).not.toMatch(OBEYED)
      if (!OBEYED.test(text)) expect(printable(text)).toBe(text)
    }),
    SEEDED,
  )
})

test('JSON has nothing to obey either, and parses to the same value', () => {
  fc.assert(
    fc.property(hostileText, hostileText, (key, text) => {
      const json = printableJson({ [key]: [text] })
      expect(json).not.toMatch(OBEYED)
      expect(JSON.parse(json)).toEqual({ [key]: [text] })
    }),
    SEEDED,
  )
})

test('a line keeps each style that Reins draws with, and none that a name brings', () => {
  vi.stubEnv('NO_COLOR', '')
  const all = Object.values(styles)
    .flat()
    .filter((each) => each !== styles.SEAL)
  const line = all.map((style) => style('語 x')).join('│')
  expect(printableLine(line)).toBe(line.replaceAll(`${styles.SEAL};`, ''))
  expect(printableLine('\x1b[30mblack \x1b[31m\x1b[41mred on red')).toBe('black red on red')
  const title = styles.dim('a\x1b[1mb\x1b[0mc\x1b[32md and more')
  expect(printableLine(title)).toBe('\x1b[2mabcd and more\x1b[22m')
  expect(printableLine(clip(title, 5))).toBe('\x1b[2mabcd…\x1b[22m')
  expect(printableLine(clip(title, 5, 'start'))).toBe('\x1b[2m…more\x1b[22m')
})

test('whatever a screen forgets to clean, a frame sends only its own moves and styles', () => {
  fc.assert(
    fc.property(fc.array(hostileText, { maxLength: 3 }), (titles) => {
      let sent = ''
      const frames = new FrameStream(
        () => ({ columns: 80, rows: 3 }),
        (text) => (sent += text),
      )
      for (const title of [ESCAPES, ...titles])
        frames.write(renderToString(createElement(Lines, { lines: [`${styles.bold(title)} end`], width: 80 })))
      expect(sent).toContain('\x1b[1m')
      expect(foreignIn(sent)).toBeNull()
    }),
    SEEDED,
  )
})
