import type { FileRecord } from './fields.ts'
import { readJson } from './json.ts'
import { readTable } from './table.ts'
import { readText } from './text.ts'

/** Reads a file by what it holds, whatever its name. `isKnownColumn` tells a table's header from a title above it. */
export function readRecords(file: string, isKnownColumn: (name: string) => boolean): FileRecord[] {
  const text = readText(file)
  const isJson = /^\s*(\{|\[\s*[[\]{"])/.test(text) || (/\.(nd)?jsonl?(\.gz)?$/i.test(file) && /^\s*\{/m.test(text))
  return isJson ? readJson(text) : readTable(file, text, isKnownColumn)
}
