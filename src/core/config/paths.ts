import { homedir } from 'node:os'
import { isAbsolute, join, resolve } from 'node:path'

/** Whether `text` can only be a path, as opposed to the name of a package or of a model. */
export function looksLikePath(text: string): boolean {
  return isAbsolute(text) || /^(\.\.?|~)([/\\]|$)/.test(text)
}

/** Makes a path absolute, reading a leading `~` as a shell would. */
export function resolvePath(path: string, from = '.'): string {
  return resolve(
    from,
    path.replace(/^~(?=[/\\]|$)/, () => homedir()),
  )
}

export function userCache(...parts: string[]): string {
  return join(resolvePath(process.env.XDG_CACHE_HOME || '~/.cache'), ...parts)
}
