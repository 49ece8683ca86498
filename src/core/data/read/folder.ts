/** A folder of the user's own files, as documents. */
import { existsSync, readFileSync } from 'node:fs'
import { basename, dirname, extname, join, relative, resolve, sep } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import ignore, { type Ignore } from 'ignore'
import type { OnActivity } from '../../base/activity.ts'
import { BadRow, Failure, UserError } from '../../base/errors.ts'
import { isSecretFile } from '../../base/masking.ts'
import type { Document, Folder } from '../../contracts/index.ts'
import { UnclearEncoding } from './decoder.ts'
import { isCode, isDocument, isPlain, isPrinted, readDocument, stampOf } from './document.ts'
import { filesUnder, isDataFile, isFolder } from './paths.ts'

const QUESTIONS = /^questions\./i
const ABOUT_THE_FOLDER = /^(readme|licen[cs]e|notice|changelog)\b/i
const MANIFEST = /^(package(-lock)?|[tj]sconfig[\w.-]*|composer)\.json$/
const MOST_FILES = 100_000
/** Reading that takes longer shows its progress. */
const SLOW_MS = 300

export function isAboutTheFolder(file: string): boolean {
  return ABOUT_THE_FOLDER.test(basename(file))
}

/** Of a folder's files, the one with questions about the others: `questions.*`, or the only data file among them. */
export function questionsAmong(files: string[]): string | undefined {
  const data = files.filter(isDataFile)
  const named = [...data, ...files.filter((file) => isPlain(file))].find((file) => QUESTIONS.test(basename(file)))
  const questions = named ?? (data.length === 1 ? data[0] : undefined)
  // A dataset often comes with its paper.
  const isAsked = (file: string) =>
    file !== questions && isDocument(file) && !isAboutTheFolder(file) && (named || !isPrinted(file))
  return files.some(isAsked) ? questions : undefined
}

export interface Reading {
  /** Files in the folder that are no documents, such as the questions. */
  except?: string[]
  encoding?: string
  /** A file whose encoding is unclear is left out like any other, where the user has no way to name one. */
  skipsUnclear?: boolean
  onActivity?: OnActivity
}

type Read = { stamp: string; document?: Document }

/** By folder, so that only the files that have changed are read again, and an unchanged folder gives the same list. */
const latest = new Map<string, { files: Map<string, Read>; documents: Document[] }>()
const MOST_KEPT = 4

/** `leftOut` are the files that are of another kind, may hold secrets, cannot be read or have no text. */
export async function readFolder(
  folder: string,
  { except = [], encoding, skipsUnclear, onActivity }: Reading = {},
  listed = isFolder(folder) ? ownFiles(folder) : [folder],
): Promise<Required<Folder>> {
  const isOne = !isFolder(folder)
  const excepted = except.map((file) => resolve(file))
  const all = listed.filter((file) => !excepted.includes(resolve(file)))
  if (all.length > MOST_FILES)
    throw new UserError(`${folder} has over ${MOST_FILES.toLocaleString('en')} files. Choose a folder inside it.`)
  const key = JSON.stringify([resolve(folder), encoding, skipsUnclear])
  const earlier = latest.get(key)
  const files = new Map<string, Read>()

  async function documentIn(file: string, path: string): Promise<Document | undefined> {
    try {
      const { title, text, outline } = await readDocument(file, encoding)
      const name = isCode(file) ? path : basename(file, extname(file))
      return text ? { title: title || name, text, outline: { file: path, ...outline } } : undefined
    } catch (error) {
      const isUnreadable = [UserError, Failure, BadRow].some((kind) => error instanceof kind)
      if (!isUnreadable || (error instanceof UnclearEncoding && !skipsUnclear)) throw error
    }
  }

  const report = (done: number) => onActivity?.({ text: `Reading ${folder}`, done, total: all.length })
  const slowFrom = performance.now() + SLOW_MS
  for (const [done, file] of all.entries()) {
    const path = isOne ? basename(file) : relative(folder, file).replaceAll(sep, '/')
    const isWanted = (isDocument(file) || isCode(file)) && !isSecretFile(path)
    const stamp = isWanted ? stampOf(file) : ''
    const known = earlier?.files.get(path)
    if (!isWanted || known?.stamp === stamp) files.set(path, known ?? { stamp })
    else {
      files.set(path, { stamp, document: await documentIn(file, path) })
      if (performance.now() > slowFrom) report(done)
      await nextTurn()
    }
  }
  if (performance.now() > slowFrom) report(all.length)

  const found = [...files.values()].flatMap(({ document }) => document ?? [])
  if (found.length === 0)
    throw new UserError(
      `${folder} has no text, Markdown, HTML, PDF, Word or source file whose text can be read. Save the documents as text.`,
    )
  const isSame = earlier?.documents.length === found.length && found.every((each, at) => each === earlier.documents[at])
  const documents = isSame ? earlier.documents : found
  latest.delete(key)
  latest.set(key, { files, documents })
  if (latest.size > MOST_KEPT) latest.delete([...latest.keys()][0])
  const pathsWhere = (isRead: boolean) => [...files].flatMap(([path, read]) => (!!read.document === isRead ? path : []))
  return { documents, paths: pathsWhere(true), leftOut: pathsWhere(false) }
}

/** For asking about. Nothing, if the path holds data files and no documents but those that describe them. */
export async function readDocuments(path: string, onActivity: OnActivity): Promise<Required<Folder> | undefined> {
  const files = isFolder(path) ? ownFiles(path) : [path]
  const isOwn = (file: string) => (isDocument(file) || isCode(file)) && !isAboutTheFolder(file)
  const isData = (file: string) => isDataFile(file) && !MANIFEST.test(basename(file))
  if (files.some(isData) && !files.some(isOwn)) return undefined
  return readFolder(path, { skipsUnclear: true, onActivity }, files)
}

/** Without Python's environments and caches, and without the code that git ignores, such as a build. */
function ownFiles(folder: string): string[] {
  /** One that is linked to or closed stands for its files, and so is named among those left out. */
  function within(inner: string, isLink: boolean): string[] {
    if (basename(inner) === '__pycache__' || existsSync(join(inner, 'pyvenv.cfg'))) return []
    try {
      return isLink ? [inner] : filesUnder(inner, within)
    } catch (error) {
      if (error instanceof UserError) return [inner]
      throw error
    }
  }
  const rules = new Map<string, Ignore | undefined>()
  function rulesIn(inner: string): Ignore | undefined {
    const file = join(inner, '.gitignore')
    if (!rules.has(inner)) rules.set(inner, existsSync(file) ? ignore().add(readFileSync(file, 'utf8')) : undefined)
    return rules.get(inner)
  }
  const isIgnored = (file: string, inner = dirname(file)): boolean =>
    rulesIn(inner)?.ignores(relative(inner, file)) ||
    (relative(folder, inner) !== '' && isIgnored(file, dirname(inner)))
  return filesUnder(folder, within).filter((file) => !(isCode(file) && isIgnored(file)))
}
