import type { Frame } from './timed-terminal.ts'

export interface Figure {
  name: string
  value: number
  unit: 's' | 'ms' | 'B' | 'MB'
  /** The target, where there is one. */
  most?: number
  detail: string
}

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1]
}

export function keyToFrame(where: string, frames: Frame[]): Figure {
  const times = frames.map(({ ms }) => ms)
  const [median, slowest] = [0.5, 1].map((share) => Math.round(percentile(times, share)))
  const detail = `${times.length} keys, median ${median}, slowest ${slowest}`
  return { name: `${where}: key to frame, p95`, value: percentile(times, 0.95), unit: 'ms', most: 50, detail }
}
