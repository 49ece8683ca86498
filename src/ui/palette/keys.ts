import type { Move } from '../kit/scroll.ts'
import { CANCEL, type Command } from '../shell/command.ts'
import { type Feature, leaveMode } from '../shell/keys.ts'
import type { Palette } from './state.ts'

const MOVES: Record<string, Move> = { up: 'up', down: 'down', pageup: 'pageUp', pagedown: 'pageDown' }

export const palette: Command<Feature & { palette: Palette }>[] = [
  {
    keys: ['enter'],
    hint: 'do it',
    help: 'Do what is selected',
    blocked: ({ palette: { selected } }) => (selected ? selected.blocked : 'No action matches.'),
    run: ({ shell, palette }) => {
      shell.mode = undefined
      return palette.selected?.run()
    },
  },
  {
    keys: Object.keys(MOVES),
    label: '↑ ↓',
    hint: 'move',
    help: 'Move in the list',
    run: ({ palette }, { name }) => palette.move(MOVES[name]),
  },
  { keys: [...CANCEL, 'ctrl+p'], hint: 'close', help: 'Close the palette', run: leaveMode },
]
