import { Box, Transform } from 'ink'
import { clip, fit, oneLine, widthOf } from '../text/lines.ts'
import { printableLine } from '../text/printable.ts'
import { accent, dim, focus, plain, type Style } from '../text/style.ts'
import type { Scroll } from './scroll.ts'

export interface Area {
  width: number
  height: number
}

interface PaneProps extends Area {
  title: string
  /** Written into the top border, on the right. */
  corner?: string
  /** Plain text for the bottom border, on the right. */
  footer?: string
  focused?: boolean
  /** Already styled. Without `scroll`, those that do not fit are left out. */
  lines: string[]
  /** Picks the lines in view, and the border says which way there are more. */
  scroll?: Scroll
}

/** The room for lines in a pane of this size. */
export function inside({ width, height }: Area): Area {
  return { width: width - 4, height: height - 2 }
}

/** A box with a title in its border, which Ink's own borders cannot have. It fills its area exactly. */
export function Pane({ title, corner = '', footer, focused, lines, scroll, ...area }: PaneProps) {
  const { width, height } = inside(area)
  const visible = scroll?.window(lines, height) ?? lines
  const bottom = dim([footer, scroll?.more].filter(Boolean).join(' · '))
  const paint = focused ? accent : dim
  const side = paint('│')
  const rows = [
    paint('╭') + border((focused ? focus : plain)(oneLine(title)), corner, width, paint) + paint('╮'),
    ...Array.from({ length: height }, (_, row) => `${side} ${fit(visible[row] ?? '', width)} ${side}`),
    paint('╰') + border('', bottom, width, paint) + paint('╯'),
  ]
  return <Lines lines={rows} width={area.width} />
}

function border(left: string, right: string, width: number, paint: Style): string {
  const start = left && ` ${clip(left, width - 2)} `
  const room = width - widthOf(start) - 2
  const end = right && room > 4 ? ` ${clip(right, room)} ` : ''
  return `${paint('─')}${start}${paint('─'.repeat(width - widthOf(start) - widthOf(end)))}${end}${paint('─')}`
}

/**
 * Lines that are already styled and cut to `width`. Ink is given blank lines to lay out, and the real ones only as it
 * draws, so it never wraps one. This also cleans a title or a name that a screen took for harmless.
 */
export function Lines({ lines, width }: { lines: string[]; width: number }) {
  return (
    <Box width={width} height={lines.length} flexShrink={0}>
      <Transform transform={(_, row) => printableLine(lines[row] ?? '')}>{lines.map(() => ' ').join('\n')}</Transform>
    </Box>
  )
}
