import type { Curve } from '../../core/app/runs/logs/curve.ts'
import { nextSpike, type Point, pointAt } from '../charts/points.ts'
import { clamp } from '../kit/scroll.ts'

const SMOOTHINGS = [0, 0.6, 0.9, 0.99]
/** A coarse move is this share of the curve. */
const LEAP = 1 / 20

/** How curves are looked at. It stays as it is from one metric or run to the next. */
export class ChartView {
  /** The cursor's step, while it is shown. */
  cursor?: number
  smoothing = 0
  isLog = false

  get isPlain(): boolean {
    return this.cursor === undefined && this.smoothing === 0 && !this.isLog
  }

  pointOn(curve?: Curve): Point | undefined {
    return curve && this.cursor !== undefined ? pointAt(curve, this.cursor) : undefined
  }

  /** The first move shows the cursor, at the end that it moves away from. */
  move(curve: Curve, direction: 1 | -1, isCoarse: boolean): void {
    const { steps } = curve
    const point = this.pointOn(curve)
    if (!point) {
      this.cursor = steps.at(direction > 0 ? 0 : -1)
      return
    }
    const distance = isCoarse ? Math.max(2, Math.round(steps.length * LEAP)) : 1
    this.cursor = steps[clamp(point.index + direction * distance, 0, steps.length - 1)]
  }

  /** Returns whether there was one. */
  toSpike(curve: Curve, direction: 1 | -1): boolean {
    const spike = nextSpike(curve, this.pointOn(curve)?.step ?? -direction * Infinity, direction)
    this.cursor = spike ?? this.cursor
    return spike !== undefined
  }

  smoothMore(): void {
    this.smoothing = SMOOTHINGS[(SMOOTHINGS.indexOf(this.smoothing) + 1) % SMOOTHINGS.length]
  }
}
