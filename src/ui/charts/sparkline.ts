import { resample, scale } from './series.ts'
import { drawWidget } from './widgets.ts'

/** The widget has bars from 0 to 7. The tallest two would touch the line above, and rows would merge into a block. */
const BARS = { tallest: 5, widget: 7 }

/** The whole of a series in at most `width` characters. */
export function sparkline(values: number[], width: number): string {
  const finite = values.filter(Number.isFinite)
  if (finite.length === 0 || width < 1) return ''
  const points = resample({ steps: finite.map((_, step) => step), values: finite }, Math.min(width, finite.length))
  // The widget draws differences below 1 flat, so it is given the bars' heights, after two that set its scale.
  const heights = scale(points, Math.min(...points), Math.max(...points), BARS.tallest)
  let content = ''
  const widget = { options: { style: {} }, width: width + 4, setContent: (text: string) => (content = text) }
  drawWidget('sparkline', widget, [''], [[0, BARS.widget, ...heights]])
  return content.trim().split('\r\n')[1].slice(2)
}
