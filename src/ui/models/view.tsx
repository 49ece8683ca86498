import { Box } from 'ink'
import { Table } from 'ink-table'
import type { PropsWithChildren } from 'react'
import { position } from '../kit/list-pane.tsx'
import { Lines, type ScreenProps } from '../kit/pane.tsx'
import { advice, clip, fit, oneLine, spread, widthOf } from '../text/lines.ts'
import { bold, dim, inverse, plain } from '../text/style.ts'

const KIND_WIDTH = 17
/** The table's borders and padding, across three columns. */
const FRAME_WIDTH = 10
const MORE = 'Add models and endpoints in plugins.config.ts. Runs appear here once they have a checkpoint.'

export function ModelsScreen({ app, width, height }: ScreenProps) {
  const { list } = app.models
  const { visible, index, scroll } = list
  const note = advice(MORE, width - 2).map(dim)
  const room = width - FRAME_WIDTH - KIND_WIDTH
  const nameWidth = Math.min(Math.ceil(room * 0.68), Math.max(20, ...visible.map(({ name }) => widthOf(name))))
  const widths = [nameWidth, KIND_WIDTH, room - nameWidth]
  // Each row has a rule above it.
  const shown = scroll.window(visible, Math.floor((height - note.length - 4) / 2), index)
  const rows = shown.map(({ name, kind, detail, isDefault }, offset) =>
    [clip(oneLine(name), nameWidth, 'start'), isDefault ? `${kind}, default` : kind, oneLine(detail)].map(
      (text, column) => (scroll.top + offset === index ? inverse : plain)(` ${fit(text, widths[column])} `),
    ),
  )
  // ink-table counts characters, not cells, so it lays out row numbers and `Cell` draws the fitted text for each.
  const data = rows.map((_, row) => {
    const [Model, Kind, Detail] = widths.map((size) => String(row).padEnd(size))
    return { Model, Kind, Detail }
  })
  const Cell = ({ column, children }: PropsWithChildren<{ column: number }>) => (
    <Line text={rows[Number(children)][column]} />
  )
  return (
    <Box flexDirection="column">
      {rows.length > 0 ? (
        <Table data={data} cell={Cell} header={Header} skeleton={Rule} />
      ) : (
        <Line text=" No model matches." />
      )}
      <Lines lines={[spread('', dim(position(list)), width - 2), ...note].map((line) => ` ${line}`)} width={width} />
    </Box>
  )
}

const Line = ({ text }: { text: string }) => <Lines lines={[text]} width={widthOf(text)} />
const Header = ({ children }: PropsWithChildren) => <Line text={bold(String(children))} />
const Rule = ({ children }: PropsWithChildren) => <Line text={dim(String(children))} />
