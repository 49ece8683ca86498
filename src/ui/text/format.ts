import { accent, dim, type Style } from './style.ts'

export function progressBar(share: number, width = 20, paint: Style = accent): string {
  const cells = Math.max(0, width)
  const filled = Math.round(Math.min(1, Math.max(0, share || 0)) * cells)
  return paint('━'.repeat(filled)) + dim('─'.repeat(cells - filled))
}

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`
}

export function duration(seconds: number): string {
  const whole = Math.round(seconds)
  if (whole < 60) return `${whole}s`
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${whole % 60}s`
  return `${Math.floor(whole / 3600)}h ${Math.floor((whole % 3600) / 60)}m`
}

/** The time of day for today, and the date for any other. */
export function timeOrDate(timestamp: string | number): string {
  const date = new Date(timestamp)
  return date.toDateString() === new Date().toDateString()
    ? date.toTimeString().slice(0, 5)
    : date.toDateString().slice(4, 10)
}

/** A hub id or a folder by its last part, which is enough where room is short. */
export function shortName(model: string): string {
  return model.split('/').findLast((part) => part !== '') ?? model
}

export function gigabytes(bytes: number): string {
  return `${Number((bytes / 1e9).toPrecision(2))} GB`
}
