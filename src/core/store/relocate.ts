import { existsSync } from 'node:fs'
import { join, sep } from 'node:path'

/** An option may be `/` or `//`, a separator or a pattern, which is within the root too if that is what moved. */
const NAMES_SOMETHING = /[^/\\.]/

/**
 * Stored paths are absolute, and a project can be moved or copied. `was` and `is` are where the record's own folder stood
 * and stands. The end that they share is what moved, and each path into that follows it, if there is something there.
 */
export function relocate<Stored>(value: Stored, was: string | undefined, is: string): Stored {
  if (was === undefined || was === is || value === undefined) return value
  const [old, present] = [was.split(sep), is.split(sep)]
  while (old.length > 1 && present.length > 1 && old.at(-1) === present.at(-1)) {
    old.pop()
    present.pop()
  }
  const [from, to] = [old, present].map((parts) => parts.join(sep) + sep)
  return JSON.parse(JSON.stringify(value), (_, each) => {
    if (typeof each !== 'string' || !NAMES_SOMETHING.test(each) || !(each + sep).startsWith(from)) return each
    const moved = join(to, each.slice(from.length) || '.')
    return existsSync(moved) ? moved : each
  })
}
