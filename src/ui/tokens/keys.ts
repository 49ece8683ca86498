import type { App } from '../app/app.ts'
import { scroll, showHelp } from '../app/everywhere.ts'
import { type Command, unless } from '../kit/command.ts'
import type { TokensMode } from './state.ts'

/** These commands are looked up only while the token view is open. */
const viewOf = (app: App) => app.mode as TokensMode
const needsExamples = (app: App) => unless(viewOf(app).reader.size, 'There is no example to show yet.')

export const tokens: Command[] = [
  {
    keys: ['left', 'right', 'h', 'l'],
    label: '← →',
    hint: 'example',
    help: 'Go to the previous or the next example (also h and l)',
    blocked: needsExamples,
    run: (app, { name }) => viewOf(app).step(name === 'left' || name === 'h' ? -1 : 1),
  },
  {
    keys: ['<', '>'],
    label: '< >',
    hint: 'left out',
    help: 'Go to the previous or the next that was left out',
    blocked: needsExamples,
    run: (app, { name }) => viewOf(app).jump(name === '<' ? -1 : 1),
  },
  {
    keys: ['#'],
    hint: 'ids',
    help: "Show or hide each token's id",
    run: (app) => (viewOf(app).withIds = !viewOf(app).withIds),
  },
  scroll,
  { keys: ['escape', 'q', 'T', 'ctrl+c'], hint: 'close', help: 'Close it', run: (app) => viewOf(app).close() },
  showHelp,
]
