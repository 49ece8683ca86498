/** The private copy that tests run in. It is made afresh for each run, so nothing that they write lasts. */
import { existsSync, mkdirSync, readdirSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { codeOf } from '../../base/errors.ts'
import { cannotWrite } from '../../base/files.ts'
import type { Files } from './files.ts'
import type { Toolchain } from './toolchain.ts'

const FILES_AT_ONCE = 100
/** What runners write among the installed packages. */
const CACHES = ['.vite', '.vite-temp', '.vitest', '.cache']

export async function makeCopy(copy: string, files: Files, { installed }: Toolchain): Promise<void> {
  const links = [...files].filter(([, { kind }]) => kind === 'link')
  const made = new Set<string>()
  mkdirSync(copy, { recursive: true })
  let count = 0
  for (const [path, { kind, read }] of files) {
    const place = join(copy, path)
    if (!made.has(dirname(place))) mkdirSync(dirname(place), { recursive: true })
    made.add(dirname(place))
    try {
      if (kind !== 'link') writeFileSync(place, read(), { mode: kind === 'program' ? 0o755 : 0o644 })
    } catch (error) {
      // The user has deleted it since it was listed.
      if (codeOf(error) !== 'ENOENT') throw cannotWrite(place, error)
    }
    if (++count % FILES_AT_ONCE === 0) await nextTurn()
  }
  for (const [path, real] of installed) linkEach(real, join(copy, path))
  // Last, so that nothing is written through one.
  for (const [path, { read }] of links) link(read(), join(copy, path))
}

/** A folder of links can take a runner's cache. A link to one of the project's own packages then leads into the copy. */
function linkEach(from: string, to: string): void {
  mkdirSync(to, { recursive: true })
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [real, place] = [join(from, entry.name), join(to, entry.name)]
    if (CACHES.includes(entry.name)) continue
    if (entry.isDirectory() && basename(from) === 'node_modules' && entry.name.startsWith('@')) linkEach(real, place)
    else link(entry.isSymbolicLink() ? readlinkSync(real) : real, place)
  }
}

function link(target: string | Buffer, place: string): void {
  if (!existsSync(place)) symlinkSync(target, place)
}
