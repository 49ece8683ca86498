import { Box } from 'ink'
import { contextOf } from '../../core/contracts/journal.ts'
import { type Area, inside, Pane } from '../kit/pane.tsx'
import { counted } from '../text/format.ts'
import { advice, wrap } from '../text/lines.ts'
import { bad, dim } from '../text/style.ts'
import { messageLines, replyLines } from '../text/transcript.ts'
import type { ForkMode } from './state.ts'

/** The end of what both replies answer, and the two side by side. They scroll together. */
export function ForkPane({ fork, width, height }: Area & { fork: ForkMode }) {
  const { record, original, scroll } = fork
  const context = contextOf(record, original)
  const last = context[context.length - 1]
  const asked = last ? messageLines(last, inside({ width, height }).width) : []
  const shown = Math.min(asked.length, Math.floor(height / 4))
  const above = { width, height: shown + 2 }
  const [left, right] = [Math.floor, Math.ceil].map((round) => ({
    width: round(width / 2),
    height: height - above.height,
  }))
  const sides = [replyLines(original, inside(left).width), alternativeLines(fork, inside(right).width)]
  const rows = scroll.window([...Array(Math.max(...sides.map(({ length }) => length))).keys()], inside(left).height)
  const [a, b] = sides.map((lines) => rows.map((row) => lines[row] ?? ''))
  return (
    <Box flexDirection="column">
      <Pane
        title={`Fork of ${original.role}'s reply`}
        corner={dim(`the same context for both: ${counted(context.length, 'message')}`)}
        {...above}
        lines={shown < asked.length ? [`${asked[0]} ${dim('…')}`, ...asked.slice(1 - shown)] : asked}
      />
      <Box>
        <Pane title="A · original" focused {...left} lines={a} />
        <Pane title="B · alternative" footer={scroll.more} focused {...right} lines={b} />
      </Box>
    </Box>
  )
}

function alternativeLines({ alternative, partial, error, original }: ForkMode, width: number): string[] {
  if (alternative) return replyLines(alternative, width)
  if (error) return [...wrap(error, width, bad), '', ...advice('`f` tries again. `Esc` goes back.', width)]
  const [heading, ...body] = messageLines({ role: 'assistant', ...partial }, width, original.role)
  return [heading, ...body, dim('…')]
}
