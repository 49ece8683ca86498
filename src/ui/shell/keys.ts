/** Keys that several features share, so that each means the same in all of them. */
import type { Scale } from '../../core/store/feedback.ts'
import type { Move } from '../kit/scroll.ts'
import { Scroll } from '../kit/scroll.ts'
import { type Command, unless } from './command.ts'
import type { Shell } from './shell.ts'

export type Feature = { shell: Shell }

export const CHAT = { keys: ['n'], hint: 'chat', help: 'Start a session with this model', waits: true }
export const VOTE = {
  keys: ['B'],
  hint: 'vote',
  help: 'Vote on it blind against the model that it started from',
  waits: true,
}
export const DELETE = { keys: ['D'], hint: 'delete' }
export const EXPORT = { keys: ['E'], hint: 'export' }
export const NO_RUN_YET = 'There is no run yet. Press t to train.'

export const needsFeedback = ({ shell }: Feature) =>
  unless(shell.backlog.hasStores, 'One moment: the feedback is being read.')

export const leaveMode = ({ shell }: Feature) => (shell.mode = undefined)

function move(keys: string[], help: string, where: Move): Command<Feature> {
  return { keys, help, run: ({ shell }) => shell.move(where) }
}

export const moves = [
  move(['j', 'down'], 'Move down', 'down'),
  move(['k', 'up'], 'Move up', 'up'),
  move(['pagedown'], 'Move a page down', 'pageDown'),
  move(['pageup'], 'Move a page up', 'pageUp'),
  move(['g', 'home'], 'Go to the top', 'first'),
  move(['G', 'end'], 'Go to the bottom', 'last'),
]

export const scroll: Command<Feature> = {
  keys: moves.flatMap(({ keys }) => keys),
  label: 'j k',
  hint: 'scroll',
  help: 'Scroll, as do the other keys that move',
  run: (state, key) => moves.find(({ keys }) => keys.includes(key.name))?.run(state, key),
}

export const showHelp: Command<Feature> = {
  keys: ['?'],
  hint: 'help',
  help: 'Show every key',
  run: ({ shell }) => (shell.mode = { kind: 'help', scroll: new Scroll(), over: shell.mode }),
}

/** For a page. In its second pane, or with a filter, Esc does what it does everywhere. */
export const goBack: Command<Feature> = {
  keys: ['escape'],
  hint: 'back',
  help: 'Go back',
  when: ({ shell: { page } }) => page?.focus === 'list' && page.list?.filter.text === '',
  run: ({ shell }) => shell.pages.pop(),
}

interface Rater {
  rate(scale: Scale, value: number): void
  undo(): void
}

export function ratingKeys<State extends Feature>(
  raterOf: (state: State) => Rater,
  blocked: Command<State>['blocked'],
): Command<State>[] {
  const takeBack = (state: State) => raterOf(state).undo()
  const thumbs = (value: number) => ({ blocked, takeBack, run: (state: State) => raterOf(state).rate('thumbs', value) })
  const askForScore = (state: State) =>
    (state.shell.mode = { kind: 'score', onScore: (value) => raterOf(state).rate('score', value) })
  return [
    { keys: ['+'], hint: 'good', help: 'Thumbs up for the selected reply', ...thumbs(1) },
    { keys: ['-'], hint: 'bad', help: 'Thumbs down', ...thumbs(0) },
    { keys: ['r'], hint: 'score', help: 'Score it: then press 1 to 5', blocked, run: askForScore },
  ]
}

export const SERVE = {
  keys: ['W'],
  hint: 'serve',
  help: 'Serve it to your own programs, as an OpenAI-compatible API',
  cli: ['serve'],
}
