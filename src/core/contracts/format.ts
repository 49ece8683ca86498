import type { Document, Message, PromptRow, Row } from './data.ts'

/** One record of a user's file. A method that cannot read its field throws `BadRow`, with the reason. */
export interface DataRecord {
  /** The values as the file has them, under the names that the format lists. An empty cell is `null`. */
  readonly fields: Record<string, unknown>
  /** Whether the field has a value. */
  has(name: string): boolean
  /** Numbers and booleans count as text, since an answer can be `42` or `true`. */
  text(name: string): string
  /** As a spreadsheet may have saved it: `0.5`, `0,5` or `50%`. NaN for other text. */
  number(name: string): number
  /** From 0 to 1, where true is 1 and false is 0. */
  score(name: string): number
  /** The value, or the list or object that a table's cell spells in JSON or Python. */
  nested(name: string): unknown
  /** A list of texts, if the field holds or spells one. */
  texts(name: string): string[] | undefined
  /** A web page's title and readable text. */
  html(name: string): Document
  /** A list of messages, or text that the user said. */
  prompt(name: string): Message[]
  /** A list of messages, or text that the assistant said. */
  reply(name: string): Message[]
  /** To spread into a row: if none of these fields is a list of messages, an export writes text again. */
  plain(...names: string[]): { plain?: true }
  /** Reads other values in the same ways, such as those of a nested object. */
  of(fields: Record<string, unknown>): DataRecord
}

/** The ends of the range that a file's scores are on. */
export interface Scale {
  worst: number
  best: number
}

/** The user's own files, from `--documents`. */
export interface Folder {
  documents: Document[]
  /** Of each document, from the folder. */
  paths: string[]
  /** The files that gave no document. */
  leftOut?: string[]
}

/** A format is given all but `skip` and `file` only if it lists them in `uses`. */
export interface FormatContext {
  /** The columns that fill no field, where their names are data too. */
  others: Record<string, unknown>
  /** The path of the file that is being read. */
  file: string
  /** From `--scale`. */
  scale?: Scale
  /** A format that uses it is tried only when there is one, and no other format is tried then. */
  folder?: Folder
  /** Lists of documents that a file's records add to, by any key. Its rows are then held until the file ends. */
  collections: Map<string, Document[]>
  /** Reports one bad row of a record that makes several. */
  skip(problem: string): void
}

/** A layout of records that can be imported, from any kind of file. */
export interface Format {
  name: string
  /** A record with all of these fields fits. Columns fill them whatever their case and separators, or by `--map`. */
  needs: string[]
  optional?: string[]
  /** A closer look, where the names alone do not settle it. */
  accepts?(record: DataRecord): boolean
  /** A record is of the first format that it fits. This one is tried before all the general ones, or just before the one named. */
  before?: string
  /** Leftover columns with names like this suggest that the file means more than this format would take from it. */
  suspects?: RegExp
  /** Some rows of another kind of file would fit by chance, so the file is refused unless most of it fits. */
  needsMajority?: boolean
  uses?: Exclude<keyof FormatContext, 'skip' | 'file'>[]
  /** Throws `BadRow` to skip the record, or `UserError` to refuse the file. */
  read(record: DataRecord, context: FormatContext): Row | Row[]
  /** The record to export for a row with its kind of `data`, and nothing for any other. By default `data` is written as columns. */
  write?(row: PromptRow): object | undefined
}
