/** What a run recorded, without what belongs to its owner's machine: keys, and the folders that files lie in. */
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { holdsKey } from '../../base/key-shapes.ts'
import { BLANK, withoutSecrets } from '../../base/secrets.ts'

const ROOT = String.raw`(?:file://|~|[A-Za-z]:|\\)?[\\/]`
/** Only where it is the whole text can a path be known to go on after a space. */
const WHOLE_PATH = new RegExp(String.raw`^${ROOT}[^\s\\/][^\n]*[\\/](?=[^\n]+$)`)
const FOLDERS = new RegExp(String.raw`(?<![\p{L}\p{N}./\\<])${ROOT}(?:[^\s\\/"',;]+[\\/])+`, 'gu')
const URL_SECRETS = /(?<=\w:\/\/)[^\s/@]+@|(?<=\w:\/\/[^\s?]{1,2000})\?\S+/g

/** `cwd` is where the run was started. */
export function shareable<Value>(value: Value, cwd?: string): Value {
  const own = [cwd, homedir()].filter((folder): folder is string => Boolean(folder && folder.length > 1))

  function cleared(name: string, given: unknown): unknown {
    if (typeof given !== 'string') return given
    if (holdsKey(name.replace(/(?<=[a-z])(?=[A-Z])|[.-]/g, '_'), given)) return BLANK
    const text = withoutSecrets(given).replace(URL_SECRETS, '')
    const isPath = WHOLE_PATH.test(text) && (!/\s/.test(text) || existsSync(text) || /\.\w+$/.test(text))
    if (isPath) return text.replace(WHOLE_PATH, '')
    // These may have spaces in them.
    return own.reduce((rest, folder) => rest.replaceAll(`${folder}/`, '/_/'), text).replace(FOLDERS, '')
  }
  return JSON.parse(JSON.stringify(value, cleared))
}
