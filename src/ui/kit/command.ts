import type { App, Mode, Page, TabName } from '../app/app.ts'
import type { Key } from '../terminal/keys.ts'

/** Where a command works: on a tab or a page, in a mode, in any text box, or on every tab. */
export type Place = TabName | Page['place'] | Mode['kind'] | 'text' | 'stray' | 'everywhere'

export interface Command {
  /** Names of keys, as the decoder gives them. */
  keys: string[]
  /** How to write the keys, where listing them all would be long. */
  label?: string
  help: string
  /** A word or two for the last row. Without any, the command is only in the help. */
  hint?: string | ((app: App) => string)
  /** While this is false the command leaves the last row, and its keys go to the next command that has them. */
  when?(app: App): boolean
  /** Why it cannot run now, if it cannot. It stays visible, and pressing its key gives this reason. */
  blocked?(app: App): string | undefined
  /** It cannot be taken back, so it runs only once its letter has turned out not to start a word. */
  waits?: boolean
  /** It may call a paid endpoint, so it waits for as long as a slow typist pauses. */
  spends?: boolean
  /** Retracts the rating or the vote that it stored, if its key turns out to have started a word. */
  takeBack?(app: App): void
  /** The characters after it go to a text box. */
  opensBox?: boolean
  run(app: App, key: Key): unknown
}

export interface Section {
  title: string
  commands: Command[]
}

const KEY_LABELS: Record<string, string> = {
  up: '↑',
  down: '↓',
  left: '←',
  right: '→',
  escape: 'Esc',
  pageup: 'PgUp',
  pagedown: 'PgDn',
}

export function keyLabel(name: string): string {
  return KEY_LABELS[name] ?? (name.length === 1 ? name : name.replace(/\b[a-z]/g, (letter) => letter.toUpperCase()))
}

export function labelOf({ keys, label }: Command): string {
  return label ?? keys.map(keyLabel).join(' ')
}

export const NO_RUN_YET = 'There is no run yet. Press t to train.'

/** For `blocked`: the reason, unless `condition` holds. */
export function unless(condition: unknown, reason: string): string | undefined {
  return condition ? undefined : reason
}
