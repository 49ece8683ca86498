import type { Verdict } from '../../core/store/feedback.ts'
import { type Command, unless } from '../shell/command.ts'
import { scroll, showHelp } from '../shell/keys.ts'
import type { ForkMode } from './state.ts'

const needsAlternative = (mode: ForkMode) => unless(mode.alternative, 'There is no alternative yet.')

function vote(key: string, verdict: Verdict, hint: string, help: string): Command<ForkMode> {
  return { keys: [key], hint, help, blocked: needsAlternative, waits: true, run: (mode) => mode.vote(verdict) }
}

export const fork: Command<ForkMode>[] = [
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
    run: (mode) => mode.sample(),
  },
  {
    keys: ['s'],
    hint: 'later',
    help: 'Keep the branch, and leave the vote for Review',
    blocked: needsAlternative,
    waits: true,
    run: (mode) => mode.putOff(),
  },
  {
    keys: ['escape', 'ctrl+c'],
    hint: 'back',
    help: 'Go back, keeping neither a vote nor a new branch',
    run: (mode) => mode.close(),
  },
  showHelp,
  scroll,
]
