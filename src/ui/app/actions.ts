import type { Action } from '../palette/state.ts'
import { type Command, labelOf } from '../shell/command.ts'
import { moves } from '../shell/keys.ts'
import { TABS } from '../shell/shell.ts'
import type { App } from './app.ts'
import type { Place, Table } from './table.ts'

/** Keys that only get about. */
const MOTIONS = ['escape', 'enter', 'tab', '[', 'ctrl+p', ...moves.flatMap(({ keys }) => keys)]

/** What the palette offers: the commands of this screen, of every screen, and of the other tabs. */
export function actionsIn(app: App, table: Table): Action[] {
  for (const name of ['runs', 'models', 'data'] as const) if (name !== app.tabName) app[name].enter()
  const places = new Set<Place>([app.place, 'everywhere', ...TABS])
  return [...places].flatMap((place) => {
    const tab = place === app.place ? undefined : TABS.find((name) => name === place)
    const section = place === 'everywhere' ? '' : place[0].toUpperCase() + place.slice(1)
    const commands = table[place].commands.filter(({ keys, cli }) => cli || !MOTIONS.includes(keys[0]))

    function whyNot({ when, blocked, takeBack }: Command<App>): string | undefined {
      if (when?.(app) === false) return 'It does not apply to what is selected.'
      return blocked?.(app) ?? (tab && takeBack ? `Go to ${section} first, to see what you are judging.` : undefined)
    }

    function run(command: Command<App>): unknown {
      if (tab) app.show(tab)
      // Of a pair of keys that go back and on, it is the second.
      return command.run(app, { name: command.keys[command.label?.includes(' ') ? 1 : 0] ?? '' })
    }

    return commands.map((command) => {
      const { help, cli = [] } = command
      const hint = typeof command.hint === 'string' ? command.hint : undefined
      return { section, help, hint, cli, key: labelOf(command, 1), blocked: whyNot(command), run: () => run(command) }
    })
  })
}
