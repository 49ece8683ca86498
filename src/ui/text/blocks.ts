/** Draws what an environment shows. */
import type { Block, Grid, Item, Patch } from '../../core/contracts/index.ts'
import { counted } from './format.ts'
import { heatMapLines } from './heat-map.ts'
import { highlight } from './highlight.ts'
import { clip, fit, oneLine, widthOf, wrap } from './lines.ts'
import { accent, bad, bold, dim, good, plain } from './style.ts'

export type Board = Extract<Block, { kind: 'board' }>

/** Signs, and not only colours, so that it reads under NO_COLOR. */
const TONES = { good: { sign: '✓ ', style: good }, bad: { sign: '✗ ', style: bad }, none: { sign: '', style: plain } }
const SIGNS = { '+': good, '-': bad, '@': dim }

export function blockLines(block: Block, width: number): string[] {
  if (block.kind === 'grid') return blockLines(asTable(block), width)
  if (block.kind === 'item') return itemLines(block, width)
  const title = block.title ? wrap(block.title, width, bold) : []
  if (block.kind === 'text') return [...title, ...wrap(block.text, width)]
  if (block.kind === 'board') return [...title, ...boardLines(block, width)]
  if (block.kind === 'patch') return [...title, ...block.files.flatMap((file) => changeLines(file, width))]
  if (block.kind === 'code')
    return [...title, ...highlight(block.text, block.language, width - 2).map((line) => `${dim('│')} ${line}`)]
  if (block.kind === 'heatmap') return [...title, ...heatMapLines(block, width)]
  const rows = [block.columns, ...block.rows].map((row) => row.map((cell) => oneLine(String(cell))))
  const widths = block.columns.map((_, column) => Math.max(...rows.map((row) => widthOf(row[column] ?? ''))))
  const line = (row: string[]) => widths.map((size, column) => fit(row[column] ?? '', size)).join('  ')
  return [...title, ...rows.map((row, index) => (index === 0 ? dim : plain)(line(row)))]
}

export function asTable({ title, columns, rows }: Grid): Block {
  const cells = rows.map(({ label, cells }) => [label, ...cells.map(({ text }) => text)])
  return { kind: 'table', title, columns: ['', ...columns], rows: cells }
}

/** One that was not chosen takes two lines, unless it is open. */
export function itemLines({ title, text, isChosen }: Item, width: number, isOpen = isChosen): string[] {
  const head = `${isChosen ? 'taken' : 'skipped'} ${title}`
  if (!isOpen) return [clip(oneLine(head), width), dim(clip(oneLine(text.slice(0, 4 * width)), width))]
  return [...wrap(head, width, bold), ...wrap(text, width)]
}

/** With `most`, each item is cut to that many lines. */
export function boardLines({ items }: Board, width: number, most = Infinity): string[] {
  const labelWidth = Math.max(0, ...items.map(({ label }) => widthOf(oneLine(label))))
  return items.flatMap(({ label, text, tone }) => {
    const { sign, style } = TONES[tone ?? 'none'] ?? TONES.none
    const room = width - labelWidth - 1
    const lines =
      most === 1 ? [style(fit(sign + oneLine(text.replaceAll('\n', ', ')), room))] : wrap(sign + text, room, style)
    return lines.slice(0, most).map((line, row) => `${dim(fit(row ? '' : oneLine(label), labelWidth))} ${line}`)
  })
}

function changeLines({ path, before, after, diff }: Patch['files'][number], width: number): string[] {
  const remark = before === null ? ' (new)' : after === null ? ' (deleted)' : ''
  const body = diff.includes('\n@@') ? diff.slice(diff.indexOf('\n@@') + 1, -1).split(/\r?\n/) : []
  return [
    ...wrap(path + remark, width, accent),
    ...body.flatMap((line) => wrap(line, width, SIGNS[line[0] as keyof typeof SIGNS])),
  ]
}

export function appliedText({ folder, files }: { folder: string; files: string[] }): string {
  return files.length > 0
    ? `Changed ${counted(files.length, 'file')} in ${folder}.`
    : 'The changes were applied already.'
}
