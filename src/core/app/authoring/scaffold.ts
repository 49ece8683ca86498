import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { UserError } from '../../base/errors.ts'
import { writeWhole } from '../../base/files.ts'
import { packagePath } from '../../base/package.ts'
import { ensureConfig, switchPlugin } from '../config/edit.ts'
import { configFolder } from '../config/load.ts'
import type { Project } from '../names/resolver.ts'
import { KINDS, type Kind, namesIn } from '../registry/registry.ts'
import { NAME } from '../registry/shape.ts'

export interface NewPlugin {
  kind: Kind
  name: string
  file: string
  config: string
  /** How the config names it. */
  source: string
  /** False when the config could not be edited safely, and the user has to add `source`. */
  enabled: boolean
}

/** Writes a working plugin to plugins/NAME.ts beside the config, and enables it. */
export async function createPlugin({ config, plugins }: Project, kindName: string, name: string): Promise<NewPlugin> {
  const kind = KINDS.find((each) => each === kindName)
  if (!kind) throw new UserError(`There is no kind of plugin called "${kindName}". Choose ${KINDS.join(', ')}.`)
  if (!NAME.test(name)) throw new UserError(`"${name}" cannot name a plugin. Use letters, digits, - and _.`)
  const source = `./plugins/${name}.ts`
  const file = join(configFolder(config), source)
  if (existsSync(file)) throw new UserError(`${file} already exists. Choose another name.`)
  const owner = plugins.loaded.find(({ plugin }) => plugin?.name === name || namesIn(plugin, kind).includes(name))
  if (owner) throw new UserError(`${owner.source} already uses the name "${name}". Choose another.`)

  writeWhole(file, template(kind).replaceAll(`my-${kind}`, name))
  const configFile = ensureConfig(config)
  const enabled = await switchPlugin(configFile, source, true).then(Boolean, () => false)
  return { kind, name, file, config: configFile, source, enabled }
}

function template(name: Kind): string {
  return readFileSync(packagePath('data', 'templates', `${name}.ts`), 'utf8')
}
