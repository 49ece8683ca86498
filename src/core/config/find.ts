import { existsSync, lstatSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { UserError } from '../errors.ts'

export const CONFIG_EXTENSIONS = ['.ts', '.js', '.mjs', '.json', '.yaml', '.yml']

/** The nearest config at or above `start`. */
export function findConfig(start: string): string | undefined {
  for (let folder = start; ; folder = dirname(folder)) {
    const file = CONFIG_EXTENSIONS.map((extension) => join(folder, `plugins.config${extension}`)).find(existsSync)
    if (file && folder !== start) refuseIfForeign(file)
    if (file || folder === dirname(folder)) return file
  }
}

/** A config runs code, and anyone can leave one in a shared parent folder such as /tmp. */
function refuseIfForeign(file: string): void {
  const user = process.getuid?.()
  if (user === undefined || (lstatSync(file).uid === user && statSync(file).uid === user)) return
  throw new UserError(
    `${file} belongs to another user, so it was not run. If you trust it, name it with --config; if not, put a plugins.config.json holding {} in this folder.`,
  )
}
