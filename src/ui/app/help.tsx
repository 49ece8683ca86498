import { type Area, inside, Pane } from '../kit/pane.tsx'
import type { Scroll } from '../kit/scroll.ts'
import { labelOf } from '../shell/command.ts'
import { fit, wrap } from '../text/lines.ts'
import { bold, dim, keyName } from '../text/style.ts'
import type { App } from './app.ts'
import { COMMANDS, type Place } from './table.ts'

const KEY_WIDTH = 18
const NARROWEST_COLUMN = 74

/** Every key, starting with those of the tab or the view that it covers. Those that cannot run now say why. */
export function HelpPane({ app, scroll, ...area }: Area & { app: App; scroll: Scroll }) {
  const { width } = inside(area)
  const columns = Math.max(1, Math.floor(width / NARROWEST_COLUMN))
  const columnWidth = Math.floor(width / columns)
  const over = app.mode?.kind === 'help' ? app.mode.over : undefined
  const here: Place[] = over ? [] : [app.place, 'everywhere']
  const places = new Set<Place>([over?.kind ?? app.place, ...here, ...(Object.keys(COMMANDS) as Place[])])
  const all = [...places].flatMap((place) => sectionLines(app, place, here.includes(place), columnWidth - 1))
  const rows = Math.ceil(all.length / columns)
  const lines = Array.from({ length: rows }, (_, row) =>
    Array.from({ length: columns }, (_, column) => fit(all[column * rows + row] ?? '', columnWidth)).join(''),
  )
  return <Pane title="Keys" focused {...area} lines={lines} scroll={scroll} />
}

function sectionLines(app: App, place: Place, isHere: boolean, width: number): string[] {
  const { title, commands } = COMMANDS[place]
  const lines = commands.flatMap((command) => {
    if (command.keys.length === 0) return []
    const reason = isHere ? command.blocked?.(app) : undefined
    const key = fit((reason ? dim : keyName)(labelOf(command)), KEY_WIDTH)
    const text = reason
      ? wrap(`${command.help}. Not now: ${reason}`, width - KEY_WIDTH, dim)
      : wrap(command.help, width - KEY_WIDTH)
    return text.map((line, index) => (index === 0 ? key : ' '.repeat(KEY_WIDTH)) + line)
  })
  return [bold(title), ...lines, '']
}
