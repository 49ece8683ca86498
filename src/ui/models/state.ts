import { editConfig } from '../../core/app/config/edit.ts'
import type { Diagnosis } from '../../core/app/machine/doctor.ts'
import { knownModels, type LocalSize, sizeOf } from '../../core/app/machine/local-models.ts'
import { configuredModel, type ListedModel, listModels } from '../../core/app/names/policies.ts'
import { Selection } from '../kit/selection.ts'
import type { Copied, Shell, Tab } from '../shell/shell.ts'
import { shortName } from '../text/format.ts'
import { endpointForm } from './endpoint-form.ts'

export type ModelEntry = ListedModel & { size?: LocalSize }

export class ModelsTab implements Tab {
  readonly list = new Selection<ModelEntry>(
    ({ name }) => name,
    ({ name, kind, detail }) => `${name} ${kind} ${detail}`,
  )
  focus: Tab['focus'] = 'list'
  /** How the latest test of each model went. It is empty while one is under way. */
  readonly tests = new Map<string, Diagnosis | undefined>()

  constructor(readonly shell: Shell) {}

  /** What the selected model is compared with in a blind vote. */
  get rival(): string | undefined {
    const { selected } = this.list
    return selected?.base ?? (selected?.isDefault ? undefined : this.shell.workbench.config.defaultModel)
  }

  get copied(): Copied {
    return ["the model's name", this.list.selected?.name]
  }

  enter(): void {
    const { workbench } = this.shell
    const own = listModels(workbench)
    const others = knownModels().filter((id) => !own.some(({ name }) => name === id))
    const all = [
      ...own,
      ...others.map((name): ListedModel => ({ name, kind: 'local', detail: 'Hugging Face', isDefault: false })),
    ]
    this.list.items = all.map((model) =>
      model.kind === 'local'
        ? { ...model, size: sizeOf(String(configuredModel(workbench.config, model.name) ?? model.name)) }
        : model,
    )
  }

  /** With `name`, it edits that endpoint. */
  openEndpoint(name?: string): void {
    this.shell.openForm(
      endpointForm(this.shell, name, (saved) => {
        this.list.select(saved)
        this.shell.attempt(() => this.test(saved))
      }),
    )
  }

  async test(name: string): Promise<void> {
    const { shell } = this
    this.tests.set(name, undefined)
    const { checkModel } = await import('../../core/app/machine/doctor.ts')
    this.tests.set(name, await shell.announce(`Testing ${shortName(name)}`, () => checkModel(shell.workbench, name)))
  }

  download(name: string): Promise<void> {
    const title = `Download ${shortName(name)}`
    return this.shell.jobs.start({ title, args: ['models', 'pull', '--', name] })
  }

  makeDefault(name: string): Promise<void> {
    return this.shell.configFile.change((file) => editConfig(file, () => [[['defaultModel'], name]]))
  }

  remove(name: string): Promise<void> {
    return this.shell.configFile.change((file) =>
      editConfig(file, ({ defaultModel }) => [
        [['models', name], undefined],
        [['defaultModel'], defaultModel === name ? undefined : defaultModel],
      ]),
    )
  }
}
