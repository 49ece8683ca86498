import { breakLine, graphemes } from '../text/lines.ts'
import { inverse } from '../text/style.ts'
import type { Editor } from './editor.ts'

/** At most `height` lines of an editor's text, around its cursor. The cursor is drawn while it has the keys. */
export function editorLines({ text, cursor }: Editor, width: number, height: number, focused: boolean): string[] {
  // Only what is near the cursor is laid out. It starts at a round number, so that lines keep still as the cursor moves.
  const reach = Math.max(500, (width + 1) * (height + 1))
  let start = Math.max(0, (Math.floor(cursor / reach) - 1) * reach)
  const near = text.slice(start, cursor + reach)
  const lines: string[] = []
  let cursorRow = 0
  for (const line of near.replaceAll('\t', ' ').split('\n')) {
    // The space gives the cursor somewhere to be at the end of a line.
    for (const part of breakLine(`${line} `, width - 1)) {
      const at = cursor - start
      const hasCursor = at >= 0 && at < part.length
      if (hasCursor) cursorRow = lines.length
      lines.push(hasCursor && focused ? withCursor(part, at) : part)
      start += part.length
    }
  }
  const top = Math.max(0, cursorRow - height + 1)
  return lines.slice(top, top + height)
}

function withCursor(line: string, at: number): string {
  const [under] = graphemes(line.slice(at))
  return line.slice(0, at) + inverse(under) + line.slice(at + under.length)
}
