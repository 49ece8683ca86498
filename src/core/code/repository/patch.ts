/** Changes to a project as a unified diff, and the one place where they reach the user's own folder. */
import { isUtf8 } from 'node:buffer'
import { lstatSync, mkdirSync, readFileSync, rmSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { applyPatch, formatPatch, OMIT_HEADERS, parsePatch, structuredPatch } from 'diff'
import { messageOf, UserError } from '../../base/errors.ts'
import { writeWhole, writing } from '../../base/files.ts'
import { hashOf } from '../../base/hash.ts'
import { isSecretFile, masked, unmasked } from '../../base/masking.ts'
import { staysInside } from '../../base/paths.ts'
import type { Patch } from '../../contracts/index.ts'

/** The new text of each changed file, or `null` where it is deleted. */
export type Changes = Map<string, string | null>

type Text = string | null

const NO_FILE = '/dev/null'
const stampOf = (text: Text) => (text === null ? null : hashOf(text).slice(0, 16))

export function textIn(bytes: Buffer): string | undefined {
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined
}

/** One file's part of a patch, as `git apply` reads it. */
export function changeOf(path: string, before: Text, after: Text): Patch['files'][number] {
  const hunks = structuredPatch('', '', before ?? '', after ?? '', '', '', { context: 3 })
  const head = [
    `diff --git a/${path} b/${path}`,
    ...(before === null ? ['new file mode 100644'] : after === null ? ['deleted file mode 100644'] : []),
  ]
  const names = [`--- ${before === null ? NO_FILE : `a/${path}`}`, `+++ ${after === null ? NO_FILE : `b/${path}`}`]
  const body = hunks.hunks.length > 0 ? `${names.join('\n')}\n${formatPatch(hunks, OMIT_HEADERS)}` : ''
  return { path, before: stampOf(before), after: stampOf(after), diff: `${head.join('\n')}\n${body}` }
}

/** What a unified diff makes of the files that `read` gives. */
export function changesIn(diff: string, read: (path: string) => Text): Changes {
  const changes: Changes = new Map()
  const current = (path: string) => (changes.has(path) ? (changes.get(path) ?? null) : read(path))
  for (const part of parsed(diff)) {
    const hasPrefix = /^a\//.test(part.oldFileName ?? '') || /^b\//.test(part.newFileName ?? '')
    const [from, to] = [part.oldFileName, part.newFileName].map((name) =>
      name === NO_FILE ? undefined : hasPrefix ? name?.replace(/^[ab]\//, '') : name,
    )
    const path = to ?? from
    if (path === undefined) continue
    if (![from ?? path, path].every(staysInside))
      throw new UserError(`The patch names ${path}, outside the repository.`)
    const before = from === undefined || part.isCreate ? '' : current(from)
    const after = before === null ? false : applyPatch(before, part)
    if (after === false) throw new UserError(`The patch does not apply to ${path}. Make it again from these files.`)
    if (from && part.isRename) changes.set(from, null)
    changes.set(path, to === undefined || part.isDelete ? null : after)
  }
  if (changes.size === 0 && diff.trim()) throw new UserError('The patch names no file. Write it as git diff does.')
  return changes
}

function parsed(diff: string): ReturnType<typeof parsePatch> {
  try {
    return parsePatch(diff)
  } catch (error) {
    throw new UserError(`The patch is not a unified diff: ${messageOf(error)}.`)
  }
}

/** Whether writing there can touch nothing but that one ordinary file of the project. */
export function isOrdinaryPath(folder: string, path: string): boolean {
  const parts = path.split('/')
  const isOdd = (part: string) => /^(\.?|\.git|node_modules|\.venv|\.reins)$|[\p{Cc}"\\]/iu.test(part)
  if (!staysInside(path) || isSecretFile(path) || parts.some(isOdd)) return false
  return parts.every((_, at) => {
    const stats = lstatSync(join(folder, ...parts.slice(0, at + 1)), { throwIfNoEntry: false })
    return !stats || (at === parts.length - 1 ? stats.isFile() : stats.isDirectory())
  })
}

/** Changes every file or, if any is no longer as the patch found it, none. Returns those that it changed. */
export function applyToFolder({ folder, files }: Patch): string[] {
  if (!lstatSync(folder, { throwIfNoEntry: false })) throw new UserError(`${folder} is gone, so nothing was applied.`)
  const stale: string[] = []
  const writes = files.flatMap(({ path, before, after, diff }) => {
    if (!isOrdinaryPath(folder, path)) throw new UserError(`${path} is no ordinary file, so nothing was applied.`)
    const place = join(folder, path)
    const raw = lstatSync(place, { throwIfNoEntry: false }) ? textIn(readFileSync(place)) : null
    const now = raw && masked(raw)
    if (now !== undefined && stampOf(now) === after) return []
    const isAsFound = now !== undefined && stampOf(now) === before
    const text = isAsFound && after !== null ? applyPatch(now ?? '', diff, { autoConvertLineEndings: false }) : null
    if (!isAsFound || text === false || stampOf(text) !== after) stale.push(path)
    return { path, place, text: typeof text === 'string' ? unmasked(text, raw ?? '') : null }
  })
  if (stale.length > 0)
    throw new UserError(
      `Nothing was applied, since ${stale.join(', ')} changed meanwhile. Ask again, and the team starts from your version.`,
    )
  for (const { place, text } of writes)
    writing(place, () => {
      if (text === null) return rmSync(place)
      mkdirSync(dirname(place), { recursive: true })
      // As bytes, so that no key in the user's own text is blanked.
      writeWhole(place, Buffer.from(text))
    })
  return writes.map(({ path }) => path)
}
