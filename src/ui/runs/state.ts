import type { Curve } from '../../core/app/runs/logs/curve.ts'
import { type RunView, stateOf } from '../../core/app/runs/logs/watch.ts'
import { type Gpu, readGpus } from '../../core/compute/setup/gpus.ts'
import { FEEDBACK } from '../../core/data/names.ts'
import { meanCurve } from '../charts/series.ts'
import type { Form, Values } from '../forms/form.ts'
import { clamp, distanceOf, type Move, Scroll } from '../kit/scroll.ts'
import { Selection } from '../kit/selection.ts'
import type { Copied, Shell, Tab } from '../shell/shell.ts'
import { differencesText } from '../text/settings.ts'
import { ChartView } from './chart.ts'
import { Overlay } from './overlay.ts'
import { trainForm } from './train-form.ts'
import { RunWatchers } from './watchers.ts'

const POLL_MILLISECONDS = 400
/** Checking more feedback than this as the form opens would hold up the keys. It is still checked on Enter. */
const MOST_CHECKED_AHEAD = 2000

export class RunsTab implements Tab {
  readonly list = new Selection<RunView>(
    ({ name }) => name,
    (run) => `${run.name} ${stateOf(run)} ${run.spec.trainer} ${run.spec.group?.name ?? ''}`,
  )
  readonly overlay = new Overlay(this.list)
  readonly watchers: RunWatchers
  readonly chart = new ChartView()
  readonly gpuWatch = new GpuWatch(() => this.shell.host.changed())
  readonly metricScroll = new Scroll()
  focus: Tab['focus'] = 'list'
  /** There while the heat map has the pane to itself. */
  learnedScroll?: Scroll
  private chosenMetric?: string
  /** Kept until its run starts, so that going off to cast more votes loses nothing. */
  private form?: Form
  private readonly timer = setInterval(() => this.poll(), POLL_MILLISECONDS)

  constructor(readonly shell: Shell) {
    this.watchers = new RunWatchers(shell, this)
  }

  get metrics(): string[] {
    const { overlay, list } = this
    const charted = overlay.mode === 'alone' ? [list.selected ?? []].flat() : overlay.runs
    return [...new Set(charted.flatMap(({ curves }) => [...curves.keys()]))]
  }

  /** The metric that is charted. */
  get metric(): string | undefined {
    return this.metrics.find((name) => name === this.chosenMetric) ?? this.metrics[0]
  }

  /** The charted curve that the cursor moves along: the selected run's, or its trainer's mean. */
  get curve(): Curve | undefined {
    const { metric = '', overlay, list } = this
    if (overlay.mode !== 'means') return list.selected?.curves.get(metric)
    const own = overlay.runs.filter(({ spec }) => spec.trainer === list.selected?.spec.trainer)
    const mean = meanCurve(own.flatMap(({ curves }) => curves.get(metric) ?? []))
    return mean?.steps.length ? mean : undefined
  }

  get running(): number {
    return this.list.items.filter((run) => stateOf(run) === 'running').length
  }

  get queued(): number {
    return this.list.items.filter(({ queued }) => queued).length
  }

  get copied(): Copied {
    return ["the run's name", this.list.selected?.name]
  }

  /** What a run's name stands for once it has a checkpoint. */
  productOf({ spec }: RunView): 'reward' | 'model' | 'policy' | undefined {
    const trainer = this.shell.workbench.plugins.trainerOf(spec)
    if (trainer?.reward) return 'reward'
    if (spec.model) return 'model'
    return trainer?.policy && 'policy'
  }

  enter(): void {
    this.watchers.refresh()
  }

  moveInDetail(move: Move): void {
    const { heatMap, diff } = this.list.selected ?? {}
    if (this.learnedScroll && (heatMap || diff)) this.learnedScroll.move(move)
    else this.stepMetric(distanceOf(move, this.metricScroll.height))
  }

  toggleLearned(): void {
    this.learnedScroll = this.learnedScroll ? undefined : new Scroll()
    this.focus = this.learnedScroll ? 'detail' : 'list'
  }

  stepMetric(by: number): void {
    const { metrics, metric = '' } = this
    this.chosenMetric = metrics[clamp(metrics.indexOf(metric) + by, 0, metrics.length - 1)]
  }

  async openForm(given?: Values): Promise<void> {
    void this.gpuWatch.pollIfDue()
    const { shell } = this
    if (given || !this.form) {
      const spec = trainForm(
        shell,
        () => this.gpuWatch.gpus,
        (name) => this.started(name),
      )
      // The trainer that was last used may not suit the data that is given.
      this.form = shell.openForm({ ...spec, remembers: given?.data === undefined }, given)
    }
    const { form } = this
    // It reopens at its first field, where letters only filter, in case the t that opened it was the start of a word.
    form.step(-form.index)
    shell.mode = form
    await form.look()
    const isQuick =
      shell.workbench.workspace.feedback.size <= MOST_CHECKED_AHEAD &&
      [undefined, '', FEEDBACK].includes(form.values.data)
    if (!form.busy && isQuick) await form.check()
  }

  /** The form lists what the config has, so it is made anew once that has changed. */
  forgetForm(): void {
    this.form = undefined
  }

  compareOptions(): void {
    const specs = this.overlay.runs.map(({ spec }) => spec)
    this.shell.showResults('Options that differ', (width) => differencesText(specs, width))
  }

  close(): void {
    clearInterval(this.timer)
  }

  private started(name: string): void {
    this.form = undefined
    this.shell.show('runs')
    this.list.select(this.list.items.find(({ spec }) => spec.group?.name === name)?.name ?? name)
    this.shell.say(`Started ${name}. It keeps going if you quit.`)
  }

  private poll(): void {
    if (this.shell.tabName === 'runs') void this.gpuWatch.pollIfDue()
    const { shell } = this
    shell.attempt(() => (this.watchers.refresh() || !shell.backlog.hasStores) && shell.host.changed())
  }
}

const POLL_MS = 2000
/** Where there was no answer, there is most likely no GPU. */
const RETRY_MS = 60_000

/** The latest that nvidia-smi said. Nothing waits for it, and only one call is out at a time. */
class GpuWatch {
  gpus: Gpu[] = []
  private dueAt = 0

  constructor(private readonly onChange: () => void) {}

  async pollIfDue(): Promise<void> {
    if (Date.now() < this.dueAt) return
    this.dueAt = Infinity
    const before = this.gpus
    this.gpus = await readGpus()
    const hasAnswered = before.length + this.gpus.length > 0
    this.dueAt = Date.now() + (hasAnswered ? POLL_MS : RETRY_MS)
    if (hasAnswered) this.onChange()
  }
}
