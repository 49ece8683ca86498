/** `reins/select`: chunk selection for a program of the user's own. */
import { type SelectedChunk, selectChunks } from '../core/app/playing/select.ts'
import { openWorkbench, type Workbench } from '../core/app/workbench.ts'
import { UserError } from '../core/base/errors.ts'
import type { Document } from '../core/contracts/index.ts'
import { builtIns } from '../plugins/built-in.ts'

export type Chunk = SelectedChunk
export type Passage = string | { title?: string; text: string }

export interface SelectOptions {
  /** An exported selector's folder, a run or a baseline. The default is `hybrid`, which needs no training. */
  selector?: string
  /** Those of the `chunks` environment, such as `maxTokens`. */
  options?: Record<string, unknown>
  /** Hears of files that could not be read. By default Node prints each warning once. */
  onWarning?(text: string): void
}

let opening: Promise<Workbench> | undefined
/** The index of a list of documents is kept, so the same passages have to give the same list. */
let latest: Document[] = []
const warned = new Set<string>()

function warnOnce(text: string): void {
  if (!warned.has(text)) process.emitWarning(text)
  warned.add(text)
}

/** The chunks that are worth giving to a model, best first, from a folder or from the caller's passages. */
export async function select(
  question: string,
  source: string | readonly Passage[],
  settings: SelectOptions = {},
): Promise<Chunk[]> {
  if (
    typeof question !== 'string' ||
    !(typeof source === 'string' || Array.isArray(source)) ||
    Object(settings) !== settings
  )
    throw new UserError('Call select(question, folder or passages, { selector }).')
  const { selector = 'hybrid', options = {}, onWarning = warnOnce } = settings
  opening ??= openWorkbench({}, builtIns).catch((error) => {
    opening = undefined
    throw error
  })
  const documents = typeof source === 'string' ? source : documentsOf(source)
  const own = Object.fromEntries(Object.entries(options).map(([name, value]) => [`chunks.${name}`, value]))
  const { chunks, warnings } = await selectChunks(await opening, {
    policy: selector,
    question,
    documents,
    settings: own,
  })
  for (const text of warnings) onWarning(text)
  return chunks
}

function documentsOf(passages: readonly Passage[]): Document[] {
  const documents = passages.map((passage, index) => {
    const { title, text } = typeof passage === 'string' ? { title: '', text: passage } : Object(passage)
    if (typeof text !== 'string') throw new UserError(`Passage ${index} is neither a string nor { title, text }.`)
    return { title: String(title ?? ''), text }
  })
  const isSame = ({ title, text }: Document, at: number) => title === latest[at].title && text === latest[at].text
  if (documents.length !== latest.length || !documents.every(isSame)) latest = documents
  return latest
}
