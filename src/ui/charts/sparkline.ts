import { resample, scale } from './series.ts'
import { drawWidget } from './widgets.ts'

const TALLEST = 7

/** The whole of a series in at most `width` characters. */
export function sparkline(values: number[], width: number): string {
  const finite = values.filter(Number.isFinite)
  if (finite.length === 0 || width < 1) return ''
  const points = resample({ steps: finite.map((_, step) => step), values: finite }, Math.min(width, finite.length))
  // The widget draws differences below 1 flat, so it is given the bars' heights.
  const heights = scale(points, Math.min(...points), Math.max(...points), TALLEST)
  let content = ''
  const widget = { options: { style: {} }, width: width + 2, setContent: (text: string) => (content = text) }
  drawWidget('sparkline', widget, [''], [heights])
  return content.trim().split('\r\n')[1]
}
