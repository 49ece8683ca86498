export type Move = 'up' | 'down' | 'pageUp' | 'pageDown' | 'first' | 'last'

/** How many rows a move goes, in something that shows `page` rows at a time. */
export function distanceOf(move: Move, page: number): number {
  const leap = Math.max(1, page - 1)
  return { up: -1, down: 1, pageUp: -leap, pageDown: leap, first: -Infinity, last: Infinity }[move]
}

export function clamp(value: number, low: number, high: number): number {
  return Math.max(low, Math.min(high, value))
}

/** A window onto rows. It learns its size from `window`, so keys move it by what is really on screen. */
export class Scroll {
  top = 0
  height = 1
  private length = 0

  /** The rows in view, scrolled as little as will show the row `keep`. */
  window<Row>(rows: Row[], height: number, keep?: number): Row[] {
    this.length = rows.length
    this.height = Math.max(1, height)
    if (keep !== undefined) this.reveal(keep)
    this.by(0)
    return rows.slice(this.top, this.top + this.height)
  }

  move(move: Move): void {
    this.by(distanceOf(move, this.height))
  }

  by(rows: number): void {
    this.top = clamp(this.top + rows, 0, this.length - this.height)
  }

  reveal(row: number): void {
    this.top = clamp(this.top, row - this.height + 1, row)
  }

  /** Puts a row that is out of view in the middle. */
  leapTo(row: number): void {
    if (row < this.top || row > this.bottom) this.top = row - Math.floor(this.height / 2)
  }

  get bottom(): number {
    return this.top + this.height - 1
  }

  get atEnd(): boolean {
    return this.bottom >= this.length - 1
  }

  /** Says which way there is more to see, for a pane's border. */
  get more(): string {
    const arrows = (this.top > 0 ? '↑' : '') + (this.atEnd ? '' : '↓')
    return arrows && `${arrows} more`
  }
}
