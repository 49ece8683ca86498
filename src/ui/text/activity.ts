import type { Activity } from '../../core/base/activity.ts'
import { percent } from '../../core/base/figures.ts'
import { duration, progressBar } from './format.ts'
import { clip, oneLine, widthOf } from './lines.ts'
import { dim } from './style.ts'

/** Slow work on one line: a bar where its share is known, and otherwise how long it has taken. */
export function activityLine(
  { text, done = 0, total, unit, since }: Activity & { since?: number },
  width: number,
): string {
  if (!total || (!unit && total === 1)) {
    const seconds = Math.floor((Date.now() - (since ?? Infinity)) / 1000)
    const waited = seconds >= 1 ? ` ${duration(seconds)}` : ''
    return clip(`${oneLine(text)}…`, width - waited.length) + dim(waited)
  }
  const megabytes = (bytes: number) => Math.round(bytes / 1e6)
  const amount = unit === 'bytes' && total > 1e6 ? `${megabytes(done)}/${megabytes(total)} MB` : percent(done / total)
  const label = clip(oneLine(text), width - 28)
  return `${label} ${progressBar(done / total, Math.min(40, width - widthOf(label) - 16))} ${amount}`
}
