/** A config is a program, so each edit is tried on a copy, and is made only if that means the old one plus the change. */
import { existsSync, lstatSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { basename, dirname, extname, join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { messageOf, UserError } from '../../base/errors.ts'
import { writeWhole } from '../../base/files.ts'
import { withLock } from '../../base/lock.ts'
import { refuseKeys } from '../../base/options.ts'
import { packagePath } from '../../base/package.ts'
import type { UserConfig } from './define.ts'
import type { Path } from './edit-text.ts'
import { ALL_BUILT_INS, type Config, configFolder, loadConfig, readConfig } from './load.ts'

/** With no value, the one that is there is removed. */
export type Change = [path: Path, value: unknown]

export interface ConfigEdit {
  file: string
  before: string
  after: string
}

/** The config's file, which is made if there is none. */
export function ensureConfig(config: Pick<Config, 'file'>): string {
  const file = config.file ?? join(configFolder(config), 'plugins.config.ts')
  if (!existsSync(file)) writeWhole(file, readFileSync(packagePath('data', 'templates', 'config.ts')))
  return file
}

/** `changesTo` is given the config as it is written, while nobody else can edit it. */
export function editConfig(file: string, changesTo: (written: UserConfig) => Change[]): Promise<ConfigEdit> {
  return withLock(lstatSync(file).isSymbolicLink() ? realpathSync(file) : file, async () => {
    const { withValue } = await import('./edit-text.ts')
    const copy = join(dirname(file), `.plugins.config.${process.pid}${extname(file)}`)
    const before = readFileSync(file, 'utf8')
    const wanted = await meaningOf(file)
    let after = before
    try {
      for (const [path, value] of changesTo(wanted)) {
        refuseKeys({ [path.join('.')]: value })
        if (!set(wanted, path, value)) continue
        const edited = withValue(after, extname(file), path, value)
        if (edited !== undefined) writeFileSync(copy, edited, { mode: 0o600 })
        const meaning = edited !== undefined && (await meaningOf(copy).catch(() => undefined))
        if (edited === undefined || !isDeepStrictEqual(meaning, wanted)) throw uneditable(file, path, value)
        after = edited
      }
      if (after === before) return { file, before, after }
      await loadConfig(copy).catch((error) => {
        throw new UserError(messageOf(error).replace(`In ${copy}, `, 'It was not saved: '))
      })
    } finally {
      rmSync(copy, { force: true })
    }
    // As bytes, so that nothing in the user's own text is masked as a key.
    writeWhole(file, Buffer.from(after))
    return { file, before, after }
  })
}

/** A plugin that is off stays listed, under `disabled`. */
export function switchPlugin(file: string, source: string, isOn: boolean): Promise<ConfigEdit> {
  return editConfig(file, ({ plugins, disabled = [] }) => {
    const off = [...disabled.filter((each) => each !== source), ...(isOn ? [] : [source])]
    const listed = plugins ?? [ALL_BUILT_INS]
    const isListed = listed.includes(source) || (source.startsWith('reins/') && listed.includes(ALL_BUILT_INS))
    const listing: Change = plugins ? [['plugins', plugins.length], source] : [['plugins'], [...listed, source]]
    return [...(isOn && !isListed ? [listing] : []), [['disabled'], off.length > 0 ? off : undefined]]
  })
}

async function meaningOf(file: string): Promise<UserConfig> {
  return JSON.parse(JSON.stringify((await readConfig(file)) ?? {}))
}

/** Returns whether that changed anything. */
function set(target: object, [key, ...rest]: Path, value: unknown): boolean {
  const now: unknown = Object.hasOwn(target, key) ? Reflect.get(target, key) : undefined
  if (value === undefined && now === undefined) return false
  if (rest.length > 0) {
    if (now === undefined) Reflect.set(target, key, {})
    return set(Reflect.get(target, key), rest, value)
  }
  if (isDeepStrictEqual(now, value)) return false
  return value === undefined ? Reflect.deleteProperty(target, key) : Reflect.set(target, key, value)
}

function uneditable(file: string, path: Path, value: unknown): UserError {
  const place = path.filter((step) => typeof step === 'string').join('.')
  const json = JSON.stringify(value)
  const what = typeof path.at(-1) === 'number' ? `Add ${json} to ${place}` : `Set ${place} to ${json}`
  return new UserError(`${basename(file)} cannot be edited safely. ${json ? what : `Remove ${place}`} in it yourself.`)
}
