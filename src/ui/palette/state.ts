import fuzzysort from 'fuzzysort'
import { Editor } from '../kit/editor.ts'
import { clamp, distanceOf, type Move, Scroll } from '../kit/scroll.ts'

export interface Action {
  /** Where it is done, such as Runs. */
  section: string
  help: string
  /** Its short name on the last row, by which it is found too. */
  hint?: string
  key: string
  /** The commands of the command line that it stands for, by which it is found too. */
  cli: string[]
  /** Why it cannot run now. */
  blocked?: string
  run(): unknown
}

/** Of two that match about as well, the one that can run comes first. */
const BLOCKED_WEIGHT = 0.9
/** And so do those of the screen in view, which are listed first. */
const ELSEWHERE_WEIGHT = 0.85
/** Of the best score. Below it, a match is letters scattered by chance. */
const WEAKEST_SHARE = 0.6

/** Every action, found by a few letters of it. */
export class Palette {
  readonly kind = 'palette'
  readonly editor = new Editor()
  readonly window = new Scroll()
  private shown?: { query: string; actions: Action[]; index: number }

  constructor(private readonly actions: Action[]) {}

  get found(): { actions: Action[]; index: number } {
    const query = this.editor.text.trim()
    if (this.shown?.query !== query) this.shown = { query, actions: this.matching(query), index: 0 }
    return this.shown
  }

  get selected(): Action | undefined {
    return this.found.actions[this.found.index]
  }

  move(move: Move): void {
    const { found } = this
    found.index = clamp(found.index + distanceOf(move, this.window.height), 0, found.actions.length - 1)
  }

  private matching(query: string): Action[] {
    if (!query) return this.actions.toSorted((a, b) => Number(Boolean(a.blocked)) - Number(Boolean(b.blocked)))
    const results = fuzzysort.go(query, this.actions, {
      keys: ['help', 'hint', 'section', ({ cli }) => cli.join(' ')],
      limit: 0,
      threshold: 0,
      scoreFn: ({ score, obj }) =>
        score * (obj.blocked ? BLOCKED_WEIGHT : 1) * (obj.section === this.actions[0].section ? 1 : ELSEWHERE_WEIGHT),
    })
    return results.flatMap(({ obj, score }) => (score >= results[0].score * WEAKEST_SHARE ? obj : []))
  }
}
