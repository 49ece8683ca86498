import { UserError } from '../../core/base/errors.ts'
import { TABS } from '../shell/shell.ts'
import { bindKeys } from '../text/key-names.ts'
import { COMMANDS, type Place } from './table.ts'

const KEY = /^((ctrl\+[a-gk-ln-y]|alt\+\S)|\S|space)$/u
/** On these, the keys of every tab work too. */
const SCREENS: Place[] = [...TABS, 'samples', 'lineage', 'jobs']

/** Takes the config's `keys`, or refuses them all and leaves the bindings as they were. */
export function rebind(keys: Record<string, string> = {}): void {
  const nameOf = (text: string) => (text.length > 1 ? text.toLowerCase().replace(/^space$/, ' ') : text)
  const own = new Map(Object.entries(keys).map(([usual, wanted]) => [nameOf(usual), nameOf(wanted)]))
  const places = (Object.keys(COMMANDS) as Place[]).map((place) => ({
    title: COMMANDS[place].title,
    commands: [place, SCREENS.includes(place) ? 'everywhere' : 'text'].flatMap(
      (each) => COMMANDS[each as Place].commands,
    ),
  }))
  for (const [usual, wanted] of own) {
    const refuse = (why: string) => new UserError(`The config's keys are not in use: ${why}`)
    const using = places.filter(({ commands }) => commands.some(({ keys }) => keys.includes(usual)))
    if (using.length === 0) throw refuse(`nothing has the key "${usual}". Press ? to see them.`)
    if (wanted !== ' ' && !KEY.test(wanted))
      throw refuse(`"${wanted}" cannot be bound. Use a character, ctrl+o or alt+o.`)
    for (const { title, commands } of using) {
      const rival = commands.find(({ keys }) => keys.some((key) => key !== usual && (own.get(key) ?? key) === wanted))
      if (rival) throw refuse(`"${wanted}" is taken (${title}: ${rival.help}). Rebind that key too, or choose another.`)
    }
  }
  bindKeys(own)
}
