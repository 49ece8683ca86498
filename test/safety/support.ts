import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'

/** It clears the screen, sets the title and the clipboard, hides text and turns it around, by C0, C1 and bidi. */
export const ESCAPES =
  'a\x1b[2Jb\x1b]0;title\x07c\x1b]52;c;eA==\x1b\\d\x9b2Je\x9d0;x\x9cf\x1b[8mg\u202eh\u2066i\bj\x7fk\x1bcl'
export const OBEYED = /[^\P{Cc}\n]|[\u202a-\u202e\u2066-\u2069]/u

/** The TUI's modes, moves, erasures within a line and styles, of which 8 would hide text. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: it is about them
const OWN = /\x1b\[(\?\d+[hl]|[\d;]+[HCX]|2K|((?!8[;m])\d+;?)*m)/g

/** Whatever else a terminal would obey in what the TUI sent, each with a little of what follows it. */
export function foreignIn(sent: string): string[] | null {
  return sent.replace(OWN, '').match(new RegExp(`(${OBEYED.source}).{0,20}`, 'gu'))
}

/** Any text at all, with these pieces in it far more often than chance would have them. */
export const textWith = (...pieces: string[]) =>
  fc.string({ unit: fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: 'binary', maxLength: 2 })), size: 'small' })

export const hostileText = textWith(...ESCAPES, '\x1b[', '\x1b]', '\x1b[31m', '\r', '\n', '\t')

export const SEEDED = { seed: 1, numRuns: 200 }

/** The contents of every file under a folder, by path. */
export function filesUnder(folder: string): Record<string, string> {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())
  const paths = files.map(({ parentPath, name }) => join(parentPath, name))
  return Object.fromEntries(paths.map((path) => [path, readFileSync(path, 'latin1')]))
}
