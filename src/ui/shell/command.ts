import type { Key } from '../terminal/keys.ts'
import { keyLabel } from '../text/key-names.ts'

/** Something that the user can do, by key or from the palette. `State` is that of the feature that it belongs to. */
export interface Command<State> {
  /** Names of keys, as the decoder gives them. With none, it is only in the palette. */
  keys: string[]
  /** The keys to show, where listing them all would be long. */
  label?: string
  help: string
  /** A word or two for the last row. Without any, the command is only in the help and the palette. */
  hint?: string | ((state: State) => string)
  /** The commands of the command line that it does the work of. */
  cli?: string[]
  /** While this is false the command leaves the last row, and its keys go to the next command that has them. */
  when?(state: State): boolean
  /** Why it cannot run now, if it cannot. Pressing its key gives this reason. */
  blocked?(state: State): string | undefined
  /** It cannot be taken back, so it runs only once its letter has turned out not to start a word. */
  waits?: boolean
  /** It may call a paid endpoint, so it waits for as long as a slow typist pauses. */
  spends?: boolean
  /** Retracts the rating or the vote that it stored, if its key turns out to have started a word. */
  takeBack?(state: State): void
  /** The characters after it go to a text box. */
  opensBox?: boolean
  run(state: State, key: Key): unknown
}

/** The same commands for a larger state, in which `select` finds their own. */
export function within<Outer, Inner>(select: (outer: Outer) => Inner, commands: Command<Inner>[]): Command<Outer>[] {
  return commands.map(({ hint, when, blocked, takeBack, run, ...rest }) => ({
    ...rest,
    hint: typeof hint === 'function' ? (outer) => hint(select(outer)) : hint,
    when: when && ((outer) => when(select(outer))),
    blocked: blocked && ((outer) => blocked(select(outer))),
    takeBack: takeBack && ((outer) => takeBack(select(outer))),
    run: (outer, key) => run(select(outer), key),
  }))
}

/** With `most`, only so many of its keys. */
export function labelOf({ keys, label }: Pick<Command<never>, 'keys' | 'label'>, most?: number): string {
  return (label?.split(' ') ?? keys.slice(0, most)).map(keyLabel).join(' ')
}

export const CANCEL = ['escape', 'ctrl+c']

/** For `blocked`: the reason, unless `condition` holds. */
export function unless(condition: unknown, reason: string): string | undefined {
  return condition ? undefined : reason
}
