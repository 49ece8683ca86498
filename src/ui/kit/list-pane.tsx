import { Box } from 'ink'
import { type PropsWithChildren, useContext } from 'react'
import { oneLine, spread, wrap } from '../text/lines.ts'
import { bold, dim, inverse, type Style } from '../text/style.ts'
import { type Area, inside, Pane } from './pane.tsx'
import type { AnySelection, Selection } from './selection.ts'
import { Detail, Skimming } from './skim.tsx'

/** The two ends of an item's row, each unstyled and on one line. */
export type Row = [left: string, right: string]

interface ListPaneProps<Item> extends Area {
  title: string
  tab: { list: Selection<Item>; focus?: 'list' | 'detail' }
  /** What to say in place of the usual when no item is visible. */
  empty?: string
  /** For the right end of each row but the selected one. */
  aside?: Style
  row(item: Item): Row
}

export function listWidth(screenWidth: number): number {
  return Math.min(40, Math.round(screenWidth / 4))
}

/** Where the selection is in a list, and what filters it. */
export function position({ filter, index, visible }: AnySelection): string {
  const place = visible.length > 0 ? `${index + 1} of ${visible.length}` : ''
  return filter.text ? `/${oneLine(filter.text)} ${place}`.trim() : place
}

export function ListPane<Item>({ title, tab, empty, aside = dim, row, ...area }: ListPaneProps<Item>) {
  const { width, height } = inside(area)
  const { list } = tab
  const focused = tab.focus === 'list'
  const { visible, index, scroll } = list
  // Scrolling sends every row again, so a held key does it seldom.
  if (useContext(Skimming)) scroll.leapTo(index)
  const lines = scroll.window(visible, height, index).map((item, offset) => {
    const [left, right] = row(item)
    if (scroll.top + offset !== index) return spread(left, aside(right), width)
    return (focused ? inverse : bold)(spread(left, right, width))
  })
  if (lines.length === 0) lines.push(...wrap(empty ?? (list.items.length > 0 ? 'No match' : 'None yet'), width, dim))
  return <Pane title={title} footer={position(list)} focused={focused} {...area} lines={lines} />
}

/** A list, and to its right all about the selected item. */
export function ListAndDetail<Item>({ children, ...list }: PropsWithChildren<ListPaneProps<Item>>) {
  return (
    <Box>
      <ListPane {...list} />
      <Detail>{children}</Detail>
    </Box>
  )
}
