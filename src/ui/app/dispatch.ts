import type { Command, Place } from '../kit/command.ts'
import type { Key } from '../terminal/keys.ts'
import type { App } from './app.ts'
import { COMMANDS } from './table.ts'

/** Where a key is looked up, in order. */
function placesOf({ mode, place, stray }: App): Place[] {
  if (stray) return ['stray', 'text']
  if (!mode) return [place, 'everywhere']
  return 'editor' in mode ? [mode.kind, 'text'] : [mode.kind]
}

export function activeCommands(app: App): Command[] {
  return placesOf(app)
    .flatMap((place) => COMMANDS[place].commands)
    .filter((command) => command.when?.(app) ?? true)
}

export function commandFor(app: App, { name }: Key): Command | undefined {
  return placesOf(app)
    .flatMap((place) => COMMANDS[place].commands)
    .find(({ keys, when }) => keys.includes(name) && (when?.(app) ?? true))
}

export function press(app: App, key: Key): void {
  app.notice = undefined
  if (key.name === 'enter' || key.name === 'escape') app.fault = undefined
  app.attempt(() => {
    const command = commandFor(app, key)
    const { text } = key
    if (!command) return text !== undefined && app.edit((editor) => editor.insert(text), true)
    const reason = command.blocked?.(app)
    return reason ? app.say(reason) : command.run(app, key)
  })
}
