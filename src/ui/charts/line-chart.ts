import { stripVTControlCharacters } from 'node:util'
import type { Curve } from '../../core/app/runs/logs/curve.ts'
import { bold, dim } from '../text/style.ts'
import { axisOf } from './axis.ts'
import { logarithmic, resample, scale } from './series.ts'
import { brailleContext, drawWidget } from './widgets.ts'

const LABEL_WIDTH = 7
/** The widget keeps these margins, in dots, for its own axes. They are cut off. */
const LEFT_MARGIN = 10
const BOTTOM_MARGIN = 12

const BLANK_BRAILLE = 0x2800
/** A curve is named about once in this many columns. */
const MARKER_EVERY = 24

export interface Series {
  curve: Curve
  paint(text: string): string
  /** One character, written on the curve here and there. */
  marker?: string
  /** It shows only in the cells that the curves after it leave empty. */
  isBehind?: boolean
}

export interface Look {
  /** A step to mark, with a point on the last curve. */
  cursor?: number
  isLog?: boolean
}

/** A series resampled to one value for each dot across, from the dot `start` on. */
interface Trace extends Series {
  start: number
  points: number[]
}

interface Cell {
  dots: number
  marker?: string
  paint?: Series['paint']
  isBehind?: boolean
}

/** Curves on shared axes, as `height` lines of at most `width` cells. Where two cross, the later gives the colour. */
export function lineChart(all: Series[], width: number, height: number, { cursor, isLog }: Look = {}): string[] {
  const curves = all.map(({ curve }) => finite(curve))
  const log = isLog ? logarithmic(curves) : undefined
  const series = all
    .map((each, index) => ({ ...each, curve: (log?.curves ?? curves)[index] }))
    .filter(({ curve }) => curve.steps.length > 0)
  const columns = width - LABEL_WIDTH - 2
  const rows = height - 1
  if (series.length === 0 || columns < 4 || rows < 2) return []

  const from = Math.min(...series.map(({ curve }) => curve.steps[0]))
  const to = Math.max(...series.map(({ curve }) => curve.steps[curve.steps.length - 1]))
  const dotOf = (step: number) => Math.round(((step - from) / (to - from)) * (columns * 2 - 1))
  const traces = series.map((each): Trace => {
    const { steps } = each.curve
    const [start, end] = from === to ? [0, columns * 2 - 1] : [dotOf(steps[0]), dotOf(steps[steps.length - 1])]
    return { ...each, start, points: resample(each.curve, end - start + 1) }
  })
  const shown = traces.flatMap(({ curve: { values }, points }) => (values.length > points.length ? points : values))
  const { low, high, labels } = axisOf(log?.floor ?? Math.min(...shown), Math.max(...shown), rows, log)
  const scaled = traces.map((trace) => ({ ...trace, points: scale(trace.points, low, high, rows * 4 - 1) }))

  const grid = draw(scaled, columns, rows)
  if (cursor !== undefined) point(grid, scaled[scaled.length - 1], from === to ? columns : dotOf(cursor))
  const lines = grid.map((cells, row) => {
    const label = labels.get(row) ?? ''
    return `${label.padStart(LABEL_WIDTH)} ${label ? '┤' : '│'}${painted(cells)}`
  })
  const [first, last] = [` step ${from} `, ` ${to}`]
  const axis = `${first.padEnd(columns - last.length, '─')}${last}`.slice(0, columns)
  return [...lines, `${' '.repeat(LABEL_WIDTH)} └${axis}`]
}

function finite(curve: Curve): Curve {
  const { steps, values } = curve
  if (values.every(Number.isFinite)) return curve
  return { steps: steps.filter((_, index) => Number.isFinite(values[index])), values: values.filter(Number.isFinite) }
}

function draw(traces: Trace[], columns: number, rows: number): Cell[][] {
  const cells = Array.from({ length: rows }, () => Array.from({ length: columns }, (): Cell => ({ dots: 0 })))
  for (const { start, points, paint, isBehind } of traces) {
    // The widget starts every curve at the left edge.
    const lines = plot([...new Array<number>(start).fill(points[0]), ...points], columns, rows)
    for (const [row, line] of lines.entries())
      for (let column = Math.floor(start / 2); column < columns; column++) {
        const dots = line.charCodeAt(column) - BLANK_BRAILLE
        const under = cells[row][column]
        if (dots > 0) cells[row][column] = { dots: (under.isBehind ? 0 : under.dots) | dots, paint, isBehind }
      }
  }
  const inOrder = traces.toSorted((a, b) => (a.marker ?? '').localeCompare(b.marker ?? ''))
  for (const [index, trace] of inOrder.entries()) mark(cells, trace, index / traces.length)
  return cells
}

/** Writes the marker back from the curve's end. Each curve starts at its own `phase`, and steps around the others. */
function mark(cells: Cell[][], { marker, paint, start, points }: Trace, phase: number): void {
  if (!marker) return
  const [first, last] = [start, start + points.length - 1].map((dot) => Math.floor(dot / 2))
  const cellAt = (column: number) => {
    const height = points[Math.max(0, column * 2 - start)]
    return cells[cells.length - 1 - Math.floor(height / 4)][column]
  }
  const stride = Math.min(MARKER_EVERY, last - first + 1)
  for (let wanted = last - Math.floor((1 - phase) * (stride - 1)); wanted >= first; wanted -= stride) {
    let column = wanted
    while (column > first && cellAt(column).marker) column--
    if (!cellAt(column).marker) Object.assign(cellAt(column), { marker, paint })
  }
}

/** Rules the column of `dot` wherever it is empty, and marks where the trace crosses it. */
function point(cells: Cell[][], { start, points }: Trace, dot: number): void {
  const column = Math.floor(dot / 2)
  for (const row of cells) if (row[column].dots === 0) row[column] = { dots: 0, marker: '┊', paint: dim }
  cells[cells.length - 1 - Math.floor(points[dot - start] / 4)][column] = { dots: 0, marker: '●', paint: bold }
}

/** Styles each stretch of one colour once, which keeps a frame small. */
function painted(cells: Cell[]): string {
  const stretches: { paint?: Cell['paint']; text: string }[] = []
  for (const { dots, marker, paint } of cells) {
    const text = marker ?? (dots > 0 ? String.fromCharCode(BLANK_BRAILLE + dots) : ' ')
    const latest = stretches.at(-1)
    if (latest && (!paint || paint === latest.paint)) latest.text += text
    else stretches.push({ paint, text })
  }
  return stretches.map(({ paint, text }) => paint?.(text) ?? text).join('')
}

/** Joins up `heights`, one for each dot across. The widget's own labels round small values to 0, so it draws none. */
function plot(heights: number[], columns: number, rows: number): string[] {
  const canvasSize = { width: columns * 2 + LEFT_MARGIN, height: rows * 4 + BOTTOM_MARGIN }
  const ctx = brailleContext(canvasSize.width, canvasSize.height)
  ctx.fillText = () => {}
  // The canvas is new, and clearing it dot by dot takes longer than drawing does.
  ctx.clearRect = () => {}
  const xPadding = LEFT_MARGIN - 2
  const options = { minY: 0, maxY: rows * 4 + 1, numYLabels: 1, showNthLabel: 1, xLabelPadding: 0, xPadding, style: {} }
  const x = new Array<string>(canvasSize.width - xPadding).fill('')
  drawWidget('charts/line', { ctx, canvasSize, options }, { x, y: heights })
  const lines = stripVTControlCharacters(ctx.canvas.frame()).split('\n')
  return lines.slice(0, rows).map((line) => line.slice(LEFT_MARGIN / 2))
}
