import { stripVTControlCharacters } from 'node:util'

const CONTROLS = /[^\P{Cc}\n]|[\u202a-\u202e\u2066-\u2069]/gu

/** Text from a model, a file or a tool, with nothing left in it that a terminal would obey. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/\r\n?/g, '\n').replaceAll('\t', '    ').replace(CONTROLS, '')
}
