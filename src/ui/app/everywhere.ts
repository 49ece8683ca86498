import { seldom, showJobs } from '../jobs/keys.ts'
import { type Command, unless } from '../shell/command.ts'
import { type Feature, moves, showHelp } from '../shell/keys.ts'
import { TABS, type TabName } from '../shell/shell.ts'

const LISTS: Partial<Record<TabName, string[]>> = {
  sessions: ['sessions list', 'sessions show'],
  runs: ['runs list', 'runs show', 'runs watch'],
  plugins: ['plugins list'],
  data: ['data list'],
}

export const everywhere: Command<Feature>[] = [
  {
    keys: ['t'],
    hint: 'train',
    help: 'Train a model, once or as a group of seeds',
    cli: ['train'],
    blocked: ({ shell }) =>
      unless(shell.workbench.plugins.trainers.length, 'No trainer is loaded. Press 5 to see the plugins.'),
    run: ({ shell }) => shell.train(),
  },
  showJobs,
  ...TABS.map(
    (name, index): Command<Feature> => ({
      keys: [String(index + 1)],
      help: `Go to ${name[0].toUpperCase()}${name.slice(1)}`,
      cli: LISTS[name],
      run: ({ shell }) => shell.show(name),
    }),
  ),
  {
    keys: ['[', ']'],
    help: 'Go to the previous or the next tab',
    run: ({ shell }, { name }) =>
      shell.show(TABS[(TABS.indexOf(shell.tabName) + (name === '[' ? -1 : 1) + TABS.length) % TABS.length]),
  },
  ...moves,
  {
    keys: ['tab', 'shift+tab'],
    hint: ({ shell: { tab } }) => (tab.list?.items.length ? 'pane' : ''),
    help: 'Switch to the other pane',
    when: ({ shell }) => shell.tab.focus !== undefined,
    run: ({ shell: { tab } }) => (tab.focus = tab.focus === 'list' ? 'detail' : 'list'),
  },
  {
    keys: ['enter'],
    help: 'Open what is selected',
    when: ({ shell }) => shell.tab.focus === 'list',
    run: ({ shell }) => (shell.tab.focus = 'detail'),
  },
  {
    keys: ['escape'],
    help: 'Go back to the list, or clear its filter',
    when: ({ shell }) => shell.tab.list !== undefined,
    run: ({ shell: { tab } }) => {
      if (tab.focus === 'detail') tab.focus = 'list'
      else tab.list?.filter.set('')
    },
  },
  {
    keys: ['/'],
    hint: 'filter',
    help: 'Filter the list. Sessions are searched in full, and take env: model: rated: and status:',
    opensBox: true,
    blocked: ({ shell }) => unless(shell.tab.list?.items.length, 'There is no list to filter here.'),
    run: ({ shell }) => {
      const { tab, place } = shell
      const examples = place === 'sessions' ? 'words  "a phrase"  env:chat  model:smol  rated:no  status:open' : ''
      if (tab.focus) tab.focus = 'list'
      shell.mode = tab.list && { kind: 'filter', editor: tab.list.filter, examples }
    },
  },
  {
    keys: ['y'],
    help: 'Copy what is selected: a reply, a prompt, both answers, a row or a name',
    blocked: ({ shell }) => unless(shell.tab.copied[1], 'There is nothing to copy here.'),
    run: ({ shell }) => shell.copy(shell.tab.copied),
  },
  ...seldom,
]

/** They end the last row. */
export const lastEverywhere: Command<Feature>[] = [
  showHelp,
  {
    keys: ['q', 'ctrl+c'],
    hint: 'quit',
    help: 'Quit. Runs and jobs go on',
    waits: true,
    run: ({ shell }) => shell.host.quit(),
  },
]
