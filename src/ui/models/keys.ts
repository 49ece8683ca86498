import { configuredModel } from '../../core/app/names/policies.ts'
import { traceRun } from '../lineage/keys.ts'
import { openExport, openServe } from '../runs/export.ts'
import { type Command, unless } from '../shell/command.ts'
import { CHAT, DELETE, EXPORT, SERVE, VOTE } from '../shell/keys.ts'
import type { ModelEntry, ModelsTab } from './state.ts'

function onModel(
  command: Omit<Command<ModelsTab>, 'run' | 'blocked'>,
  act: (tab: ModelsTab, name: string) => unknown,
  blocked?: (model: ModelEntry, tab: ModelsTab) => string | undefined,
): Command<ModelsTab> {
  return {
    ...command,
    blocked: (tab) => (tab.list.selected ? blocked?.(tab.list.selected, tab) : 'No model is selected.'),
    run: (tab) => tab.list.selected && act(tab, tab.list.selected.name),
  }
}

export const models: Command<ModelsTab>[] = [
  onModel({ ...CHAT, keys: ['n', 'enter'] }, ({ shell }, name) => shell.chatWith(name)),
  {
    keys: ['C'],
    hint: 'add endpoint',
    help: 'Connect to a model: add an OpenAI-compatible endpoint, with its API key',
    run: (tab) => tab.openEndpoint(),
  },
  onModel(
    { keys: ['p'], hint: 'download', help: 'Download the model now', cli: ['models pull'], waits: true },
    (tab, name) => tab.download(name),
    ({ size }) => unless(size && !size.isHere, 'There is nothing to download for this model.'),
  ),
  onModel(
    { keys: ['K'], hint: 'test', help: 'Test the endpoint, with one small call', waits: true, spends: true },
    (tab, name) => tab.test(name),
    ({ kind }) => unless(kind === 'endpoint', 'Only an endpoint needs testing.'),
  ),
  onModel(
    { keys: ['e'], hint: 'edit', help: 'Edit the endpoint' },
    (tab, name) => tab.openEndpoint(name),
    ({ kind }) => unless(kind === 'endpoint', 'Only an endpoint has settings to edit.'),
  ),
  onModel(
    { ...VOTE, help: 'Vote on it blind against its base, or else against the default model' },
    ({ shell, rival }, name) => rival && shell.voteOn(name, rival),
    (_, { rival }) => unless(rival, 'This is the default model. Select another to set against it.'),
  ),
  onModel(
    { keys: ['U'], hint: 'make default', help: 'Use it as the default model', waits: true },
    (tab, name) => tab.makeDefault(name),
    ({ isDefault }) => unless(!isDefault, 'It is the default model already.'),
  ),
  onModel(
    { ...EXPORT, help: "Export a run's model" },
    ({ shell }, name) => openExport(shell, name),
    ({ kind }) => unless(kind === 'run', 'Only what a run has trained can be exported.'),
  ),
  onModel(SERVE, ({ shell }, name) => openServe(shell, name)),
  onModel(
    { ...DELETE, hint: 'remove', help: 'Remove it from the config. It asks first' },
    (tab, name) => tab.shell.ask(`Remove ${name} from the config?`, 'remove', () => tab.remove(name)),
    ({ name }, { shell }) =>
      unless(configuredModel(shell.workbench.config, name), "It is not among the config's models."),
  ),
  traceRun(
    ({ list }: ModelsTab) => (list.selected?.kind === 'run' ? list.selected.name : undefined),
    'Only a model that a run trained has a lineage here.',
  ),
]
