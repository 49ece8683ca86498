import { type Command, unless } from '../shell/command.ts'
import { scroll, showHelp } from '../shell/keys.ts'
import type { TokensMode } from './state.ts'

const needsExamples = (mode: TokensMode) => unless(mode.reader.size, 'There is no example to show yet.')

export const tokens: Command<TokensMode>[] = [
  {
    keys: ['left', 'right', 'h', 'l'],
    label: '← →',
    hint: 'example',
    help: 'Go to the previous or the next example (also h and l)',
    blocked: needsExamples,
    run: (mode, { name }) => mode.step(name === 'left' || name === 'h' ? -1 : 1),
  },
  {
    keys: ['<', '>'],
    label: '< >',
    hint: 'left out',
    help: 'Go to the previous or the next that was left out',
    blocked: needsExamples,
    run: (mode, { name }) => mode.jump(name === '<' ? -1 : 1),
  },
  {
    keys: ['#'],
    hint: 'ids',
    help: "Show or hide each token's id",
    run: (mode) => (mode.withIds = !mode.withIds),
  },
  scroll,
  { keys: ['escape', 'q', 'T', 'ctrl+c'], hint: 'close', help: 'Close it', run: (mode) => mode.close() },
  showHelp,
]
