import { stripVTControlCharacters } from 'node:util'
import { withoutSecrets } from '../../core/base/secrets.ts'
import { SEAL } from './style.ts'

/** C0 and C1 but for the newline, and the characters that turn the direction of text around. */
const CONTROLS = /[^\P{Cc}\n]|[\u202a-\u202e\u2066-\u2069]/gu
const OWN_STYLE = new RegExp(`\x1b\\[${SEAL};((?:38;5;)?\\d+m)`)

/** Text from a model, a file or a tool, with no key left in it and nothing that a terminal would obey. */
export function printable(text: string): string {
  const lines = stripVTControlCharacters(text).replace(/\r\n?/g, '\n')
  return withoutSecrets(lines.replaceAll('\t', '    ').replace(CONTROLS, ''))
}

/** The same for what is pasted in or copied out, where code may depend on its tabs. */
export function printableWithTabs(text: string): string {
  return text.split('\t').map(printable).join('\t')
}

/** A drawn line, which keeps the styles that Reins gave it and nothing else that a terminal would obey. */
export function printableLine(line: string): string {
  return line
    .split(OWN_STYLE)
    .map((part, index) => (index % 2 ? `\x1b[${part}` : stripVTControlCharacters(part).replace(CONTROLS, '')))
    .join('')
}

/** The same value to a parser. `JSON.stringify` itself escapes only C0. */
export function printableJson(value: unknown): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
  return JSON.stringify(value ?? null).replace(CONTROLS, escaped)
}
