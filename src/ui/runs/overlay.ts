import { byPlaceInGroup, byTrainer } from '../../core/app/runs/group.ts'
import type { RunView } from '../../core/app/runs/logs/watch.ts'

/** A curve for each run, one for the mean of each trainer's runs, or the selected run by itself. */
export type OverlayMode = 'runs' | 'means' | 'alone'

/** Which runs share the chart with the selected one: those that are marked, or failing that the rest of its group. */
export class Overlay {
  readonly marked = new Set<string>()
  private wanted: OverlayMode = 'runs'

  constructor(private readonly list: { items: RunView[]; selected?: RunView }) {}

  /** With the selected run, and whatever the mode. */
  get runs(): RunView[] {
    const { items, selected } = this.list
    if (!selected) return []
    if (this.marked.size > 0) return items.filter((run) => run === selected || this.marked.has(run.name))
    const group = selected.spec.group?.name
    if (group === undefined) return [selected]
    return items.filter(({ spec }) => spec.group?.name === group).sort((a, b) => byPlaceInGroup(a.spec, b.spec))
  }

  get modes(): OverlayMode[] {
    const { runs } = this
    if (runs.length < 2) return ['alone']
    return byTrainer(runs).size < runs.length ? ['runs', 'means', 'alone'] : ['runs', 'alone']
  }

  get mode(): OverlayMode {
    return this.modes.find((mode) => mode === this.wanted) ?? this.modes[0]
  }

  get nextMode(): OverlayMode {
    const { modes, mode } = this
    return modes[(modes.indexOf(mode) + 1) % modes.length]
  }

  cycle(): void {
    this.wanted = this.nextMode
  }

  toggleMark({ name }: RunView): void {
    if (!this.marked.delete(name)) this.marked.add(name)
    if (this.wanted === 'alone') this.wanted = 'runs'
  }
}
