import type { FileRecord } from './fields.ts'
import { readJson } from './json.ts'
import { readTable } from './table.ts'
import { readText } from './text.ts'

const COMMENT_LINE = /(?<=^|\n)[ \t]*(#|\/\/)[^\n]*/g

/** Reads a file by what it holds, whatever its name. `isKnownColumn` tells a table's header from a title above it. */
export function readRecords(file: string, isKnownColumn: (name: string) => boolean): FileRecord[] {
  const text = withoutFence(readText(file))
  const json = text.replace(COMMENT_LINE, '')
  // The name counts only for JSON whose first line is broken.
  const isJson = /^\s*(\{|\[\s*[[\]{"])/.test(json) || (/\.(nd)?jsonl?(\.gz)?$/i.test(file) && /^\{/m.test(json))
  return isJson ? readJson(json) : readTable(file, text, isKnownColumn)
}

/** Rows copied out of a chat come in a Markdown fence. Line numbers stay as they are. */
function withoutFence(text: string): string {
  return /^\s*```/.test(text) ? text.replace(/```[^\n]*/, '').replace(/\n```\s*$/, '') : text
}
