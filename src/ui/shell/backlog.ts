import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Rating } from '../../core/store/feedback.ts'
import { counted } from '../text/format.ts'
import type { Shell } from './shell.ts'

/** Reads a large workspace and long logs a slice at a time between keys, first what the tab in view needs. */
export class Backlog {
  /** The share of the sessions and the feedback that has been read. */
  share = 0
  private onStores?: () => void
  /** Resolves once `hasStores` holds. */
  readonly stores = new Promise<void>((resolve) => {
    this.onStores = resolve
  })
  private isWorking = false
  private isClosed = false

  /** `readLogs` reads a slice of them, and returns whether there was one. */
  constructor(
    private readonly shell: Shell,
    private readonly features: { readLogs(): boolean; onStores(): void },
  ) {}

  /** Until then, drawing must not ask the stores anything, since they would read all the rest to answer. */
  get hasStores(): boolean {
    return this.share === 1
  }

  /** Finds the ratings of a session's turns by their ids, once the feedback has been read. */
  ratingsIn({ id }: { id: string }): ((turn: string) => Rating | undefined) | undefined {
    return this.hasStores ? this.shell.workbench.workspace.feedback.ratingsIn(id) : undefined
  }

  /** The first slice is read at once, which is the whole of a small workspace. */
  async work(): Promise<void> {
    if (this.isWorking) return
    this.isWorking = true
    try {
      while (!this.isClosed && this.readSlice()) await nextTurn()
    } finally {
      this.isWorking = false
    }
  }

  close(): void {
    this.isClosed = true
  }

  /** Returns whether there was anything to read. */
  private readSlice(): boolean {
    const { readLogs } = this.features
    return this.shell.tabName === 'runs' ? readLogs() || this.readStores() : this.readStores() || readLogs()
  }

  private readStores(): boolean {
    if (this.hasStores) return false
    const { workbench, host } = this.shell
    // A store that cannot be read is not tried again here.
    this.share = 1
    this.share = workbench.workspace.readSlice()
    if (this.hasStores) {
      this.onStores?.()
      this.features.onStores()
      this.reportDamage()
      host.changed()
    }
    return true
  }

  private reportDamage(): void {
    const [first, ...others] = this.shell.workbench.workspace.problems()
    if (!first) return
    const rest = others.length > 0 ? ` Besides it, ${counted(others.length, 'line')} could not be read.` : ''
    this.shell.complain(first + rest)
  }
}
