import { type Change, editConfig, switchPlugin } from '../../core/app/config/edit.ts'
import { KINDS, type Loaded } from '../../core/app/registry/registry.ts'
import { describeOptions, fromText, parseOptions } from '../../core/base/options.ts'
import type { Plugin, Reward } from '../../core/contracts/index.ts'
import { optionField } from '../forms/fields.ts'
import { Selection } from '../kit/selection.ts'
import type { Copied, Shell, Tab } from '../shell/shell.ts'

export type PluginEntry = Loaded & { isOff?: boolean }
export type Part = Pick<Reward, 'name' | 'description' | 'options'> & { kind: string }

export function partsOf(plugin?: Plugin): Part[] {
  return KINDS.flatMap((kind) =>
    (plugin?.[`${kind}s`] ?? []).map(({ name, description, options }) => ({ kind, name, description, options })),
  )
}

export class PluginsTab implements Tab {
  readonly list = new Selection<PluginEntry>(
    ({ source }) => source,
    ({ source, plugin }) => [source, plugin?.name, ...partsOf(plugin).map(({ name }) => name)].join(' '),
  )
  focus: Tab['focus'] = 'list'

  constructor(readonly shell: Shell) {
    this.enter()
  }

  get failed(): number {
    return this.shell.workbench.plugins.loaded.filter(({ error }) => error).length
  }

  get copied(): Copied {
    const { selected } = this.list
    return selected?.error ? ['the error', selected.error] : ["the plugin's source", selected?.source]
  }

  /** Failed plugins come first, where they are seen. One that is switched keeps its place. */
  enter(): void {
    const { loaded, off } = this.shell.workbench.plugins
    const before = this.list.items.map(({ source }) => source)
    const placeOf = ({ source, error }: PluginEntry) => (error ? -2 : before.indexOf(source))
    this.list.items = [...loaded, ...off.map((source) => ({ source, isOff: true }))].sort(
      (a, b) => placeOf(a) - placeOf(b),
    )
  }

  toggle({ source, isOff = false }: PluginEntry): Promise<void> {
    return this.shell.configFile.change((file) => switchPlugin(file, source, isOff))
  }

  /** An option that is emptied leaves the config. */
  openOptions({ source, plugin }: PluginEntry): void {
    const { configFile, workbench } = this.shell
    const parts = partsOf(plugin).filter(({ options }) => describeOptions(options).length > 0)
    const slots = parts.flatMap((part) =>
      describeOptions(part.options).map((option) => {
        const field = optionField(part.name, option, workbench.config.options[part.name]?.[option.name])
        return { part, option, field: parts.length > 1 ? { ...field, label: field.name } : field }
      }),
    )
    const fields = slots.map(({ field }) => field)
    this.shell.openForm({
      title: `Options of ${plugin?.name ?? source}`,
      verb: 'save',
      main: Infinity,
      fields: () => fields,
      submit(values) {
        const edited = slots.filter(({ field }) => values[field.name] !== field.initial)
        for (const { name, options } of new Set(edited.map(({ part }) => part))) {
          const given = slots.filter(({ part, field }) => part.name === name && values[field.name] !== '')
          parseOptions(
            name,
            options,
            Object.fromEntries(given.map(({ option, field }) => [option.name, values[field.name]])),
          )
        }
        const changes = edited.map(
          ({ part, option, field }): Change => [
            ['options', part.name, option.name],
            values[field.name] === '' ? undefined : fromText(values[field.name], option),
          ],
        )
        return configFile.change((file) => editConfig(file, () => changes))
      },
    })
  }
}
