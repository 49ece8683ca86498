/** A run's curves as lines: one as a chart, under a line that says what the cursor is on, and all as sparklines. */

import { type Curve, spanAt } from '../../core/app/runs/logs/curve.ts'
import { lineChart, type Series } from '../charts/line-chart.ts'
import { resample, shortNumber, smoothed } from '../charts/series.ts'
import { sparkline } from '../charts/sparkline.ts'
import { clip, fit, oneLine, spread, widthOf } from '../text/lines.ts'
import { accent, bold, dim, inverse } from '../text/style.ts'
import type { ChartView } from './chart.ts'

/** `own` is the selected run's curve, which the cursor moves along. A lone curve is drawn behind its smoothed self. */
export function chartLines(series: Series[], own: Curve | undefined, view: ChartView, width: number, height: number) {
  const { smoothing, isLog } = view
  const behind = smoothing > 0 && series.length === 1 ? [{ curve: series[0].curve, paint: dim, isBehind: true }] : []
  const drawn = [...behind, ...series.map((each) => ({ ...each, curve: smoothed(each.curve, smoothing) }))]
  const how = [smoothing > 0 && `smoothed ${smoothing}`, isLog && scaleText(drawn)].filter(Boolean).join(' · ')
  const where = own ? cursorText(own, view) : ''
  const caption = where || how ? [spread(where, widthOf(`${where} ${how}`) <= width ? dim(how) : '', width)] : []
  if (widthOf(`${where} ${how}`) > width && how) caption.push(spread('', dim(how), width))
  const cursor = view.pointOn(own)?.step
  return [...caption, ...lineChart(drawn, width, height - caption.length, { cursor, isLog })]
}

function cursorText(curve: Curve, view: ChartView): string {
  const point = view.pointOn(curve)
  if (!point) return ''
  const { index, step, value, count } = point
  const merged = count > 1 ? dim(` (mean of ${count})`) : ''
  const smooth = view.smoothing > 0 ? dim(` ~${shortNumber(smoothed(curve, view.smoothing).values[index])}`) : ''
  return `step ${bold(String(step))}: ${bold(shortNumber(value))}${merged}${smooth}`
}

function scaleText(series: Series[]): string {
  const spans = series.flatMap(({ curve }) => curve.steps.map((_, index) => spanAt(curve, index)))
  if (!spans.some(({ high }) => high > 0)) return 'linear: no value is above 0'
  return spans.some(({ low }) => low <= 0) ? 'log, 0 or less on the floor' : 'log'
}

const VALUE_WIDTH = 7
const GAP = 2
const NARROWEST_COLUMN = 27
const SHORTEST_SPARKLINE = 5

/**
 * A name, a sparkline and the last value for every metric, in as few columns as fit them into `height` rows.
 * Also returns the row of the selected one, for when even the most columns need more rows.
 */
export function metricGrid(
  curves: Map<string, Curve>,
  selected: string | undefined,
  width: number,
  height: number,
): { lines: string[]; selectedRow: number } {
  const names = [...curves.keys()]
  const mostColumns = Math.max(1, Math.floor((width + GAP) / (NARROWEST_COLUMN + GAP)))
  const columns = Math.min(mostColumns, Math.ceil(names.length / Math.max(1, height)))
  const rows = Math.ceil(names.length / columns)
  const room = Math.floor((width + GAP) / columns) - GAP - VALUE_WIDTH - 2
  const nameWidth = Math.min(room - SHORTEST_SPARKLINE, Math.max(...names.map((name) => widthOf(name))))
  const sparkWidth = room - nameWidth

  const cells = Array.from(curves, ([name, curve]) => {
    // Names such as rewards/chosen and rewards/rejected differ at the end, so the start gives way.
    const label = fit(clip(oneLine(name), nameWidth, 'start'), nameWidth)
    const spark = fit(sparkline(resample(curve, sparkWidth), sparkWidth), sparkWidth)
    const value = shortNumber(curve.values.at(-1) ?? Number.NaN).padStart(VALUE_WIDTH)
    return name === selected ? `${inverse(label)} ${accent(spark)} ${bold(value)}` : `${label} ${dim(spark)} ${value}`
  })
  const lines = Array.from({ length: rows }, (_, row) =>
    cells.filter((_, index) => index % rows === row).join(' '.repeat(GAP)),
  )
  return { lines, selectedRow: Math.max(0, names.indexOf(selected ?? '')) % rows }
}
