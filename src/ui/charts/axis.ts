import { shortNumber } from './series.ts'

/** The range that a chart shows, and the label of each row that has one. Row 0 is the top. */
interface Axis {
  low: number
  high: number
  labels: Map<number, string>
}

const ROUND = [1, 2, 5, 10]
const MOST_GAPS = 8
const WIDEST_LABEL = 7

/** Its ticks are round numbers. With `log`, the values are powers of ten, over a `floor` for those that have none. */
export function axisOf(least: number, most: number, rows: number, log?: { floor?: number }): Axis {
  const valueAt = (level: number) => (log ? 10 ** level : level)
  if (most - least <= Math.max(Math.abs(most) * 1e-9, 1e-300))
    return { low: least, high: most, labels: new Map([[Math.floor((rows - 1) / 2), labelOf(valueAt(most))]]) }
  const gaps = Math.min(MOST_GAPS, Math.max(2, Math.floor((rows - 1) / 2)))
  const isWide = log && most - least >= 1
  const ticks = isWide ? powersBetween(least, most, gaps) : ticksAround(valueAt(least), valueAt(most), gaps)
  const levels = ticks.map((tick) => (log ? Math.log10(tick) : tick)).filter(Number.isFinite)
  const [low, high] = [log?.floor ?? Math.min(least, ...levels), Math.max(most, ...levels)]
  // A row is four dots high.
  const rowOf = (level: number) =>
    rows - 1 - Math.floor(Math.round(((level - low) / (high - low)) * (rows * 4 - 1)) / 4)
  const labels = new Map(levels.map((level) => [rowOf(level), labelOf(valueAt(level))]))
  if (log?.floor !== undefined) labels.set(rows - 1, '<=0')
  return { low, high, labels }
}

/** Multiples of 1, 2 or 5 times a power of ten, from below `least` to above `most`. */
function ticksAround(least: number, most: number, gaps: number): number[] {
  const rough = (most - least) / gaps
  const power = 10 ** Math.floor(Math.log10(rough))
  const step = power * (ROUND.find((each) => each * power >= rough * 0.75) ?? 10)
  const [first, last] = [Math.floor(least / step + 1e-9), Math.ceil(most / step - 1e-9)]
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step)
}

function powersBetween(least: number, most: number, gaps: number): number[] {
  const [top, stride] = [Math.ceil(most - 1e-9), Math.ceil((most - least) / gaps)]
  return Array.from(
    { length: Math.ceil((top - least) / stride - 1e-9) + 1 },
    (_, index) => 10 ** (top - index * stride),
  )
}

function labelOf(value: number): string {
  const text = String(Number(value.toPrecision(6)))
  return text.length <= WIDEST_LABEL && !/e|0\.000/.test(text) ? text : shortNumber(value)
}
