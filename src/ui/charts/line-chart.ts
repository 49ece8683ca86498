import { stripVTControlCharacters } from 'node:util'
import { type Curve, resample, scale, shortNumber } from './series.ts'
import { brailleContext, drawWidget } from './widgets.ts'

const LABEL_WIDTH = 7
/** The widget keeps these margins, in dots, for its own axes. They are cut off. */
const LEFT_MARGIN = 10
const BOTTOM_MARGIN = 12

/** A curve with its axes, as `height` lines of at most `width` characters. `paint` styles the curve itself. */
export function lineChart(curve: Curve, width: number, height: number, paint = (text: string) => text): string[] {
  const steps = curve.steps.filter((_, index) => Number.isFinite(curve.values[index]))
  const values = curve.values.filter(Number.isFinite)
  const columns = width - LABEL_WIDTH - 2
  const rows = height - 1
  if (steps.length === 0 || columns < 4 || rows < 2) return []

  const points = resample({ steps, values }, columns * 2)
  const shown = values.length > points.length ? points : values
  const [low, high] = [Math.min(...shown), Math.max(...shown)]
  const ticks = low === high ? [Math.floor((rows - 1) / 2)] : tickRows(rows)
  const lines = plot(scale(points, low, high, rows * 4 - 1), columns, rows).map((line, row) => {
    const labelled = ticks.includes(row)
    const label = labelled ? shortNumber(high - ((high - low) * row) / (rows - 1)) : ''
    return `${label.padStart(LABEL_WIDTH)} ${labelled ? '┤' : '│'}${paint(line)}`
  })
  const [first, last] = [` step ${steps[0]} `, ` ${steps.at(-1)}`]
  const axis = `${first.padEnd(columns - last.length, '─')}${last}`.slice(0, columns)
  return [...lines, `${' '.repeat(LABEL_WIDTH)} └${axis}`]
}

/** The top row, the bottom row and some evenly between. */
function tickRows(rows: number): number[] {
  const gaps = Math.min(6, Math.max(1, Math.floor((rows - 1) / 3)))
  return Array.from({ length: gaps + 1 }, (_, tick) => Math.round((tick * (rows - 1)) / gaps))
}

/** Joins up `heights`, one for each dot across. The widget's own labels round small values to 0, so it draws none. */
function plot(heights: number[], columns: number, rows: number): string[] {
  const canvasSize = { width: columns * 2 + LEFT_MARGIN, height: rows * 4 + BOTTOM_MARGIN }
  const ctx = brailleContext(canvasSize.width, canvasSize.height)
  ctx.fillText = () => {}
  const xPadding = LEFT_MARGIN - 2
  const options = { minY: 0, maxY: rows * 4 + 1, numYLabels: 1, showNthLabel: 1, xLabelPadding: 0, xPadding, style: {} }
  const x = new Array<string>(canvasSize.width - xPadding).fill('')
  drawWidget('charts/line', { ctx, canvasSize, options }, { x, y: heights })
  const lines = stripVTControlCharacters(ctx.canvas.frame()).split('\n')
  return lines.slice(0, rows).map((line) => line.slice(LEFT_MARGIN / 2))
}
