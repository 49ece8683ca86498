import type { Command } from '../shell/command.ts'
import type { Key } from '../terminal/keys.ts'
import { usualKey } from '../text/key-names.ts'
import type { App } from './app.ts'
import { COMMANDS, type Place } from './table.ts'

/** Where a key is looked up, in order. */
function placesOf({ mode, place, stray }: App): Place[] {
  if (stray) return ['stray', 'text']
  if (!mode) return [place, 'everywhere']
  return 'editor' in mode ? [mode.kind, 'text'] : [mode.kind]
}

/** Those that can run now, each with a key that no earlier one takes. */
export function activeCommands(app: App): Command<App>[] {
  const all = placesOf(app)
    .flatMap((place) => COMMANDS[place].commands)
    .filter(({ keys, when }) => keys.length > 0 && (when?.(app) ?? true))
  return all.filter((command) => all.find(({ keys }) => keys.includes(command.keys[0])) === command)
}

/** The command, and the key as it knows it. In a text box, a character is never a rebound key. */
function lookUp(app: App, key: Key): [Command<App> | undefined, Key] {
  const places = placesOf(app)
  const commands = places.flatMap((place) => COMMANDS[place].commands)
  const find = (name: string) => commands.find(({ keys, when }) => keys.includes(name) && (when?.(app) ?? true))
  const usual = key.text !== undefined && places.includes('text') ? undefined : usualKey(key.name)
  const rebound = usual && find(usual)
  return rebound ? [rebound, { ...key, name: usual }] : [find(key.name), key]
}

export function commandFor(app: App, key: Key): Command<App> | undefined {
  return lookUp(app, key)[0]
}

export function press(app: App, pressed: Key): void {
  app.notice = undefined
  if (pressed.name === 'enter' || pressed.name === 'escape') app.fault = undefined
  app.attempt(() => {
    const [command, key] = lookUp(app, pressed)
    const { text } = key
    if (!command) return text !== undefined && app.edit((editor) => editor.insert(text), true)
    const reason = command.blocked?.(app)
    return reason ? app.say(reason) : command.run(app, key)
  })
}
