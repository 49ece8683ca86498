import type { Interval } from './statistics.ts'

/** A number to about three digits. */
export function figure(value: number): string {
  if (!Number.isFinite(value)) return '?'
  if (value !== 0 && Math.abs(value) < 0.001) return value.toExponential(1)
  return Math.abs(value) >= 100
    ? value.toFixed(0)
    : value.toFixed(Math.abs(value) >= 10 ? 1 : Math.abs(value) >= 1 ? 2 : 3)
}

export function interval({ mean, low, high }: Interval, signed = false): string {
  // Gains and losses that cancel leave a rounding error.
  const centre = Math.abs(mean) < 1e-12 * (high - low) ? 0 : mean
  return `${signed && centre > 0 ? '+' : ''}${figure(centre)} [${figure(low)}, ${figure(high)}]`
}

export function percent(share: number): string {
  return Number.isFinite(share) ? `${Math.round(share * 100)}%` : '?'
}
