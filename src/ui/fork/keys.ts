import type { Verdict } from '../../core/store/feedback.ts'
import type { App } from '../app/app.ts'
import { scroll, showHelp } from '../app/everywhere.ts'
import { type Command, unless } from '../kit/command.ts'
import type { ForkMode } from './state.ts'

/** These commands are looked up only while a fork is open. */
const modeOf = (app: App) => app.mode as ForkMode
const needsAlternative = (app: App) => unless(modeOf(app).alternative, 'There is no alternative yet.')

function vote(key: string, verdict: Verdict, hint: string, help: string): Command {
  return { keys: [key], hint, help, blocked: needsAlternative, waits: true, run: (app) => modeOf(app).vote(verdict) }
}

export const fork: Command[] = [
  vote('a', 'a', 'left', 'The original is better: stay on it'),
  vote('b', 'b', 'right', 'The alternative is better: go on from it'),
  vote('=', 'tie', 'tie', 'A tie'),
  vote('x', 'both-bad', 'both bad', 'Both are bad'),
  {
    keys: ['f'],
    hint: 'another',
    help: 'Sample another alternative in its place',
    waits: true,
    spends: true,
    run: (app) => modeOf(app).sample(),
  },
  {
    keys: ['s'],
    hint: 'later',
    help: 'Keep the branch, and leave the vote for Review',
    blocked: needsAlternative,
    waits: true,
    run: (app) => modeOf(app).putOff(),
  },
  {
    keys: ['escape', 'ctrl+c'],
    hint: 'back',
    help: 'Go back, keeping neither a vote nor a new branch',
    run: (app) => modeOf(app).close(),
  },
  showHelp,
  scroll,
]
