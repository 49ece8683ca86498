import type { LiveSession } from '../../core/app/sessions/live.ts'
import { choiceOf, rateTurn } from '../../core/app/sessions/rate.ts'
import type { Grid } from '../../core/contracts/index.ts'
import type { Scale } from '../../core/store/feedback.ts'
import type { Move } from '../kit/scroll.ts'
import type { Copied, Page, Shell } from '../shell/shell.ts'
import { wrap } from '../text/lines.ts'

export const gridIn = (live?: LiveSession): Grid | undefined => live?.blocks.find((block) => block.kind === 'grid')

/** A session's plan, with a cursor on one of its cells. */
export class GridPage implements Page {
  readonly place = 'grid'
  readonly focus = 'detail'
  row = 0
  column = 0
  /** The row that was chosen first for a swap. */
  swapping?: number
  /** How many rows are in view. */
  page = 1
  /** The ratings that were given here, each with how many changes stood then. */
  private readonly given: { id: string; after: number }[] = []

  constructor(
    readonly shell: Shell,
    readonly live: LiveSession,
  ) {}

  get grid(): Grid {
    return gridIn(this.live) ?? { kind: 'grid', role: '', columns: [], rows: [], changes: 0 }
  }

  get cell(): Grid['rows'][number]['cells'][number] | undefined {
    return this.grid.rows[this.row]?.cells[this.column]
  }

  get copied(): Copied {
    return ['the meeting', this.cell?.detail]
  }

  moveInDetail(move: Move): void {
    const by = { up: -1, down: 1, pageUp: -this.page, pageDown: this.page, first: -Infinity, last: Infinity }[move]
    this.row = Math.max(0, Math.min(this.grid.rows.length - 1, this.row + by))
  }

  moveAcross(by: number): void {
    this.swapping = undefined
    this.column = Math.max(0, Math.min(this.grid.columns.length - 1, this.column + by))
  }

  command(verb: 'pin' | 'ban' | 'swap', rows = [this.row]): void {
    this.live.send([`${verb} ${this.column + 1}`, ...rows.map((row) => this.grid.rows[row].label)].join('\t'))
  }

  swap(): void {
    const { swapping, row } = this
    this.swapping = swapping === undefined ? row : undefined
    if (swapping !== undefined) this.command('swap', [swapping, row])
  }

  rate(scale: Scale, value: number): void {
    const { cell, grid, live } = this
    if (!cell?.rated) return
    const turn = choiceOf(live.record, cell.rated.key, grid.role, cell.rated.about, cell.detail ?? cell.text)
    const { id } = rateTurn(this.shell.workbench.workspace, live.record, turn, scale, value)
    this.given.push({ id, after: this.grid.changes })
  }

  /** Takes back the last rating or change, whichever came later. */
  undo(): void {
    const rating = this.given.at(-1)?.after === this.grid.changes ? this.given.pop() : undefined
    if (!rating) this.live.send('undo')
    else {
      this.shell.workbench.workspace.feedback.undo(rating.id)
      this.shell.say('Your last rating is undone.')
    }
  }

  /** All that the session says of the plan, which may not fit under the grid. */
  showDetails(): void {
    const texts = this.live.blocks.flatMap((block) => (block.kind === 'text' ? block.text : []))
    const all = [this.cell?.detail, this.grid.news, ...texts].filter(Boolean)
    this.shell.showResults('The plan and its changes', (width) => wrap(all.join('\n\n'), width))
  }
}
