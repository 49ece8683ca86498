import { createContext, memo, type ReactNode, useContext } from 'react'

/** A key is held down in a list. See `Skim`. */
export const Skimming = createContext(false)

const Frozen = memo(
  ({ children }: { children: ReactNode; isStale: boolean }) => children,
  (_, { isStale }) => isStale,
)

/** All about a list's selected item. It stays as it was until the cursor rests. */
export function Detail({ children }: { children: ReactNode }) {
  return <Frozen isStale={useContext(Skimming)}>{children}</Frozen>
}

/** A held key repeats faster than this, and a finger taps more slowly. */
export const REST_MILLISECONDS = 100

/**
 * Tells a held key from a single move in a list. While it is held only the list is drawn, so that a slow link is not
 * flooded with panes that nobody can read.
 */
export class Skim {
  isOn = false
  private untilRest?: NodeJS.Timeout

  constructor(private readonly draw: () => void) {}

  /** Has `press` handle the keys that arrived together, and draws. */
  follow(app: { tab: { list?: { index: number } }; mode?: unknown }, press: () => void): void {
    const [tab, index] = [app.tab, app.tab.list?.index]
    press()
    const isStep = app.tab === tab && !app.mode && tab.list?.index !== index
    this.isOn = isStep && this.untilRest !== undefined
    clearTimeout(this.untilRest)
    // The wait starts after the frame, so that a slow frame is not taken for a rest.
    this.draw()
    this.untilRest = isStep ? setTimeout(() => this.rest(), REST_MILLISECONDS).unref() : undefined
  }

  private rest(): void {
    const wasOn = this.isOn
    this.isOn = false
    this.untilRest = undefined
    if (wasOn) this.draw()
  }
}
