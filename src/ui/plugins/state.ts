import { listModels } from '../../core/app/names/policies.ts'
import type { Loaded } from '../../core/app/registry/registry.ts'
import type { App, Tab } from '../app/app.ts'
import { Selection } from '../kit/selection.ts'

export class PluginsTab implements Tab {
  readonly list = new Selection<Loaded>(({ source }) => source, searchText)
  focus: Tab['focus'] = 'list'

  constructor({ workbench }: App) {
    // Failed plugins come first, where they are seen.
    this.list.items = workbench.plugins.loaded.toSorted((a, b) => Number(!a.error) - Number(!b.error))
  }

  get failed(): number {
    return this.list.items.filter(({ error }) => error).length
  }
}

function searchText({ source, plugin }: Loaded): string {
  const parts = [plugin?.environments, plugin?.rewards, plugin?.trainers].flatMap((each) =>
    each?.map(({ name }) => name),
  )
  return [source, plugin?.name, ...parts].join(' ')
}

export type ModelEntry = ReturnType<typeof listModels>[number]

export class ModelsTab implements Tab {
  readonly list = new Selection<ModelEntry>(
    ({ name }) => name,
    ({ name, kind, detail }) => `${name} ${kind} ${detail}`,
  )

  constructor(private readonly app: App) {}

  /** What the selected model is compared with in a blind vote. */
  get rival(): string | undefined {
    const { selected } = this.list
    return selected?.base ?? (selected?.isDefault ? undefined : this.app.workbench.config.defaultModel)
  }

  enter(): void {
    this.list.items = listModels(this.app.workbench)
  }
}
