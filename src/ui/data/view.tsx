import { Box } from 'ink'
import { Table } from 'ink-table'
import type { PropsWithChildren } from 'react'
import { FEW_ROWS } from '../../core/app/runs/planning/hold-out.ts'
import { splitOfRow } from '../../core/data/split.ts'
import type { DatasetSummary } from '../../core/data/summary.ts'
import { ListAndDetail, ListPane, listWidth, type Row } from '../kit/list-pane.tsx'
import { type Area, inside, Lines, Pane } from '../kit/pane.tsx'
import { advice, keptLayout, oneLine, widthOf, wrap } from '../text/lines.ts'
import { bad, bold, dim, plain, type Style } from '../text/style.ts'
import { gistOf, rowLines } from './row-text.ts'
import type { DataTab } from './state.ts'

const NO_FEEDBACK = `
Press \`n\` to import your own data: a table, JSON, Parquet or a folder.

\`p\` downloads a public dataset.

Your ratings and votes gather here too, as the dataset "feedback".`
const TABLE_HEIGHT = 5
const ROUNDED: Record<string, string> = { '┌': '╭', '┐': '╮', '└': '╰', '┘': '╯' }

export function DataScreen({ tab, width, height }: Area & { tab: DataTab }) {
  const row = (name: string): Row => [oneLine(name), '']
  return (
    <ListAndDetail title="Datasets" tab={tab} row={row} width={listWidth(width)} height={height}>
      <Dataset tab={tab} width={width - listWidth(width)} height={height} />
    </ListAndDetail>
  )
}

function Dataset({ tab, width, height }: Area & { tab: DataTab }) {
  const { rows, focus, isFeedback } = tab
  const { name, summary, error, row, selected = 0 } = rows
  const room = inside({ width, height }).width
  if (error || !summary?.rows) {
    const empty = !summary ? 'Reading…' : isFeedback ? NO_FEEDBACK : 'It has no rows.'
    return (
      <Pane title={name} width={width} height={height} lines={error ? wrap(error, room, bad) : advice(empty, room)} />
    )
  }
  // In a small window, the rows need the room once they are being read.
  const hasTable = width >= 56 && (height > 30 || (focus === 'list' && height > 18))
  const rest = height - (hasTable ? TABLE_HEIGHT : 0)
  const upper = { width, height: Math.min(summary.rows + 2, Math.ceil(rest * 0.45)) }
  const lower = { width, height: rest - upper.height }
  const lines = row ? keptLayout(row, `${room}`, () => rowLines(row, room)) : []
  const digits = String(summary.rows).length
  const isTaken = row && summary.rows < FEW_ROWS && !row.isHeldOut && splitOfRow(row) !== 'train'
  const markOf = (score: number) => (score === 1 ? '✓' : score === 0 ? '✗' : score.toFixed(2))
  const rowOf = (position: number): Row => {
    const each = rows.at(position)
    if (!each) return ['', '']
    return [
      `${String(position + 1).padStart(digits)} ${gistOf(each)}`,
      [each.kind === 'rating' && markOf(each.score), splitOfRow(each) !== 'train' && splitOfRow(each)]
        .filter(Boolean)
        .join(' '),
    ]
  }
  const list = { list: rows, focus: focus === 'detail' ? ('list' as const) : undefined }
  return (
    <Box flexDirection="column">
      {hasTable && <Summary summary={summary} width={width} />}
      <ListPane title={name} tab={list} row={rowOf} empty={rows.isSearching ? 'Searching…' : undefined} {...upper} />
      <Pane
        title={row ? `Row ${selected + 1}` : 'Row'}
        corner={
          row && dim(`${row.kind} · ${splitOfRow(row)}${isTaken ? ', but most runs train on all of so few' : ''}`)
        }
        footer={lines.length > inside(lower).height ? 'Enter shows all of it' : ''}
        {...lower}
        lines={lines}
      />
    </Box>
  )
}

function Summary({ summary: { kind, rows, splits }, width }: { summary: DatasetSummary; width: number }) {
  const counts = { rows, ...splits }
  const taken = Object.entries(counts).reduce(
    (sum, [name, count]) => sum + Math.max(name.length, String(count).length) + 3,
    4,
  )
  return <Table data={[{ kind: kind.padEnd(width - taken), ...counts }]} cell={Cell} header={Header} skeleton={Rule} />
}

function styled(style: Style) {
  return ({ children }: PropsWithChildren) => {
    const text = String(children)
    return <Lines lines={[style(ROUNDED[text] ?? text)]} width={widthOf(text)} />
  }
}

const [Cell, Header, Rule] = [plain, bold, dim].map(styled)
