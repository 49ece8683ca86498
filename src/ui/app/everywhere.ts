import { type Command, unless } from '../kit/command.ts'
import { type Move, Scroll } from '../kit/scroll.ts'
import { type App, TABS } from './app.ts'
import { copy } from './copy.ts'

function stepTab(app: App, by: number): void {
  app.show(TABS[(TABS.indexOf(app.tabName) + by + TABS.length) % TABS.length])
}

export function leaveMode(app: App): void {
  app.mode = undefined
}

function move(keys: string[], help: string, where: Move): Command {
  return { keys, help, run: (app) => app.move(where) }
}

const moves: Command[] = [
  move(['j', 'down'], 'Move down', 'down'),
  move(['k', 'up'], 'Move up', 'up'),
  move(['pagedown'], 'Move a page down', 'pageDown'),
  move(['pageup'], 'Move a page up', 'pageUp'),
  move(['g', 'home'], 'Go to the top', 'first'),
  move(['G', 'end'], 'Go to the bottom', 'last'),
]

export const showHelp: Command = {
  keys: ['?'],
  hint: 'help',
  help: 'Show every key',
  run(app) {
    const over = app.mode?.kind === 'fork' || app.mode?.kind === 'tokens' ? app.mode : undefined
    app.mode = { kind: 'help', scroll: new Scroll(), over }
  },
}

export const everywhere: Command[] = [
  {
    keys: ['t'],
    hint: 'train',
    help: 'Train a model',
    blocked: ({ workbench }) =>
      unless(workbench.plugins.trainers.length, 'No trainer is loaded. Press 5 to see the plugins.'),
    run: ({ runs }) => runs.openForm(),
  },
  {
    keys: TABS.map((_, index) => String(index + 1)),
    label: `1-${TABS.length}`,
    help: 'Go to a tab',
    run: (app, { name }) => app.show(TABS[Number(name) - 1]),
  },
  {
    keys: ['[', ']'],
    help: 'Go to the previous or the next tab',
    run: (app, { name }) => stepTab(app, name === '[' ? -1 : 1),
  },
  ...moves,
  {
    keys: ['tab', 'shift+tab'],
    hint: 'pane',
    help: 'Switch to the other pane',
    when: ({ tab }) => tab.focus !== undefined,
    run: ({ tab }) => (tab.focus = tab.focus === 'list' ? 'detail' : 'list'),
  },
  {
    keys: ['enter'],
    help: 'Open what is selected',
    when: ({ tab }) => tab.focus === 'list',
    run: ({ tab }) => (tab.focus = 'detail'),
  },
  {
    keys: ['escape'],
    help: 'Go back to the list, or clear its filter',
    when: ({ tab }) => tab.list !== undefined,
    run: ({ tab }) => {
      if (tab.focus === 'detail') tab.focus = 'list'
      else tab.list?.filter.set('')
    },
  },
  {
    keys: ['/'],
    hint: 'filter',
    help: 'Filter the list. Sessions are searched in full, and take env: model: rated: and status:',
    opensBox: true,
    blocked: ({ tab }) => unless(tab.list?.items.length, 'There is no list to filter here.'),
    run: (app) => {
      if (app.tab.focus) app.tab.focus = 'list'
      app.mode = app.tab.list && { kind: 'filter', editor: app.tab.list.filter }
    },
  },
  copy,
  showHelp,
  {
    keys: ['q', 'ctrl+c'],
    hint: 'quit',
    help: 'Quit. Runs keep training',
    waits: true,
    run: ({ host }) => host.quit(),
  },
]

export const scroll: Command = {
  keys: moves.flatMap(({ keys }) => keys),
  label: 'j k',
  hint: 'scroll',
  help: 'Scroll, as do the other keys that move',
  run: (app, key) => moves.find(({ keys }) => keys.includes(key.name))?.run(app, key),
}

export const help: Command[] = [
  {
    keys: ['escape', '?', 'q', 'ctrl+c'],
    hint: 'close',
    help: 'Close the help',
    run: (app) => (app.mode = app.mode?.kind === 'help' ? app.mode.over : undefined),
  },
  scroll,
]

export const results: Command[] = [
  { keys: ['escape', 'q', 'ctrl+c'], hint: 'close', help: 'Close them', run: leaveMode },
  scroll,
  { ...copy, hint: 'copy', help: 'Copy them' },
]
