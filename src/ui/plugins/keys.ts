import { describeOptions } from '../../core/base/options.ts'
import { byForm } from '../jobs/keys.ts'
import { type Command, unless } from '../shell/command.ts'
import { type PluginsTab, partsOf } from './state.ts'

const needsPlugin = ({ list }: PluginsTab) => unless(list.selected, 'No plugin is selected.')

export const plugins: Command<PluginsTab>[] = [
  {
    keys: [' '],
    hint: ({ list }) => (list.selected?.isOff ? 'switch on' : 'switch off'),
    help: 'Switch the plugin on or off, in the config',
    waits: true,
    blocked: (tab) =>
      needsPlugin(tab) ??
      unless(
        !tab.list.selected?.source.startsWith('plugins['),
        'It is written in the config itself. Press O to edit that.',
      ),
    run: (tab) => tab.list.selected && tab.toggle(tab.list.selected),
  },
  {
    keys: ['e'],
    hint: 'options',
    help: "Edit the plugin's options, the settings in the config",
    blocked: (tab) =>
      needsPlugin(tab) ??
      unless(
        partsOf(tab.list.selected?.plugin).some(({ options }) => describeOptions(options).length),
        'It has no options, or is not loaded.',
      ),
    run: (tab) => tab.list.selected && tab.openOptions(tab.list.selected),
  },
  byForm({ command: 'plugins new', title: 'Write a new plugin', verb: 'write it' }, { keys: ['n'], hint: 'new' }),
  {
    keys: ['K'],
    hint: 'test',
    help: 'Test that the plugin keeps its contracts',
    cli: ['plugins check'],
    waits: true,
    blocked: ({ list }) => unless(list.selected?.plugin, 'It is not loaded.'),
    run: ({ shell, list }) => {
      const name = list.selected?.plugin?.name ?? ''
      return shell.jobs.start({ title: `Test ${name}`, args: ['plugins', 'check', '--', name] })
    },
  },
  {
    keys: ['R'],
    hint: ({ failed }) => (failed > 0 ? 'reload' : ''),
    help: 'Load the plugins again, after editing one',
    waits: true,
    run: ({ shell }) => shell.configFile.reload().then(() => shell.say('The plugins have been loaded again.')),
  },
  {
    keys: ['O'],
    hint: 'open config',
    help: 'Open the config in $EDITOR',
    waits: true,
    run: ({ shell }) => shell.configFile.editOutside(),
  },
]
