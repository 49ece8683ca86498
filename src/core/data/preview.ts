/** What an import would make of the start of a file. Nothing is stored. */
import { messageOf, UserError } from '../base/errors.ts'
import type { Format, Row } from '../contracts/index.ts'
import { Columns } from './columns.ts'
import { withGeneral } from './formats/index.ts'
import { filesUnder, inputsOf, isDataFile, isFolder } from './read/paths.ts'
import { partsOf } from './read/stream.ts'
import { Source, type SourceOptions } from './source.ts'

export interface Preview {
  /** Those of the first record. */
  columns: string[]
  row?: Row
  /** Why there is no row. */
  error?: string
}

export async function previewImport(path: string, formats: Format[], options: SourceOptions): Promise<Preview> {
  const columns = await columnsOf(path, formats, options).catch(() => [])
  try {
    for await (const row of new Source([path], formats, options).rows()) return { columns, row }
    return { columns }
  } catch (error) {
    if (error instanceof UserError) return { columns, error: messageOf(error) }
    throw error
  }
}

async function columnsOf(path: string, formats: Format[], { map, encoding }: SourceOptions): Promise<string[]> {
  const [input] = inputsOf(isFolder(path) ? filesUnder(path).filter(isDataFile) : [path])
  const isKnownColumn = new Columns(withGeneral(formats), map).isKnown
  for await (const { records = [] } of partsOf(input, { isKnownColumn, encoding }))
    for await (const batch of records)
      for (const record of batch) if ('fields' in record) return Object.keys(record.fields)
  return []
}
