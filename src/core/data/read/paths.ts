/** Which files a user means by the paths that they give. */
import { readdirSync, type Stats, statSync } from 'node:fs'
import { basename, dirname, join, relative, resolve } from 'node:path'
import { UserError } from '../../base/errors.ts'
import { cannotRead } from './bytes.ts'

const DATA_FILE = /\.(jsonl?|ndjson|csv|tsv|parquet|xls[xm]|tar|tgz|tbz2?)(\.(gz|bz2))?(\.part\d+)?$/i
/** The hub's and `datasets`' own records, which lie beside the data. */
const METADATA = /^(dataset_infos?|dataset_dict|state)\.json$/
const PIECE = /^(.+)\.part(\d+)$/i

/** One file, or the pieces that it was cut into, which mean nothing until they are joined. */
export interface Input {
  name: string
  pieces: string[]
  size: number
}

/** What a file in a BEIR folder's `qrels/` refers to. */
export interface BeirFiles {
  corpus: string[]
  queries: string[]
}

export function isDataFile(path: string): boolean {
  return DATA_FILE.test(path) && !METADATA.test(basename(path)) && !/^(\.|~\$)/.test(basename(path))
}

export function isFolder(path: string): boolean {
  return statOf(path).isDirectory()
}

/** Every file under a folder, but for hidden ones, with `part2` before `part10`. Links to folders are not followed. */
export function filesUnder(folder: string, inner: (folder: string, isLink: boolean) => string[] = plainly): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name)
    if (entry.name.startsWith('.') || entry.name === 'node_modules') return []
    const target = entry.isSymbolicLink() ? statSync(path, { throwIfNoEntry: false }) : entry
    return target?.isDirectory() ? inner(path, target !== entry) : target?.isFile() ? path : []
  })
}

const plainly = (folder: string, isLink: boolean): string[] => (isLink ? [] : filesUnder(folder))

/** Naming any piece of a file means all of it, and a file that is named twice is read once. */
export function inputsOf(files: string[]): Input[] {
  const inputs = files.map((file) => {
    statOf(file)
    const name = PIECE.exec(file)?.[1] ?? file
    const pieces = name === file ? [file] : piecesOf(name)
    return { name, pieces, size: pieces.reduce((sum, piece) => sum + statOf(piece).size, 0) }
  })
  const joined = new Set(files.flatMap((file) => Object.values(beirFilesOf(file) ?? {}).flat()))
  const own = inputs.filter(({ name }) => !joined.has(resolve(name)))
  return [...new Map(own.map((input) => [resolve(input.name), input])).values()]
}

export function beirFilesOf(qrels: string): BeirFiles | undefined {
  const folder = dirname(resolve(qrels))
  if (basename(folder) !== 'qrels') return undefined
  const files = filesUnder(dirname(folder)).filter(isDataFile)
  const [corpus, queries] = [/^corpus\b/, /^queries\b/].map((name) =>
    files.filter((file) => name.test(relative(dirname(folder), file))),
  )
  return corpus.length > 0 && queries.length > 0 ? { corpus, queries } : undefined
}

function piecesOf(whole: string): string[] {
  const found = entriesOf(dirname(whole)).flatMap(({ name }) => {
    const [, stem, number] = PIECE.exec(name) ?? []
    return stem === basename(whole) ? { path: join(dirname(whole), name), number: Number(number) } : []
  })
  const first = Math.min(1, found[0].number)
  const gap = found.findIndex(({ number }, index) => number !== first + index)
  if (gap >= 0) throw new UserError(`Part ${first + gap} of ${whole} is missing. Put it beside the others.`)
  return found.map(({ path }) => path)
}

let collator: Intl.Collator | undefined

function byName(one: string, other: string): number {
  collator ??= new Intl.Collator('en', { numeric: true })
  return collator.compare(one, other)
}

function entriesOf(folder: string) {
  try {
    const entries = readdirSync(folder, { withFileTypes: true })
    return entries.sort((one, other) => byName(one.name, other.name))
  } catch (error) {
    throw cannotRead(folder, error)
  }
}

export function statOf(path: string): Stats {
  try {
    return statSync(path)
  } catch (error) {
    throw cannotRead(path, error)
  }
}
