import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

/** Tests get a temporary folder and a cache of their own, which go when the last has ended. */
export default function setup() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'reins-tests-')))
  process.env.TMPDIR = folder
  process.env.REINS_CACHE = join(folder, 'cache')
  process.env.REINS_HOME ??= join(folder, 'home')
  return () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 })
}
