import { editorLines } from '../kit/editor-lines.ts'
import { type Area, inside, Pane } from '../kit/pane.tsx'
import { fit, spread, wrap } from '../text/lines.ts'
import { accent, dim, inverse, keyName, warning } from '../text/style.ts'
import type { Palette } from './state.ts'

const SECTION_WIDTH = 9
/** For the whole of the selected action's words, and why it is blocked. */
const FOOT_LINES = 3

export function PalettePane({ palette, ...area }: Area & { palette: Palette }) {
  const { width, height } = inside(area)
  const { editor, window, selected } = palette
  const { actions, index } = palette.found
  const room = height - FOOT_LINES - 2
  const rows = window.window(actions, room, index).map((action) => {
    const { section, help, key, blocked } = action
    const where = fit(section, SECTION_WIDTH)
    if (action === selected) return inverse(spread(where + help, key, width))
    return blocked ? dim(spread(where + help, key, width)) : spread(dim(where) + help, keyName(key), width)
  })
  const typed = editor.text
    ? editorLines(editor, width - 2, 1, true)[0]
    : `${inverse(' ')}${dim('Type a few letters of what you want to do')}`
  const foot = selected
    ? [
        ...(selected.blocked ? wrap(`Not now: ${selected.blocked}`, width, warning) : []),
        ...wrap(selected.help, width, dim),
      ]
    : []
  const lines = [
    `${accent('›')} ${typed}`,
    ...Array.from({ length: room }, (_, row) => rows[row] ?? (row ? '' : dim('No action matches.'))),
    dim('─'.repeat(width)),
    ...foot,
  ]
  return (
    <Pane
      title="Actions"
      footer={actions.length > 0 ? `${index + 1} of ${actions.length}` : ''}
      focused
      {...area}
      lines={lines}
    />
  )
}
