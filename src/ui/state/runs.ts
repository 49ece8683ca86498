import { money } from '../../core/cost/spend.ts'
import { evaluateInBackground } from '../../core/evaluation/background.ts'
import type { EvaluationRequest } from '../../core/evaluation/evaluate.ts'
import type { SavedEvaluation } from '../../core/evaluation/saved.ts'
import { higherCap, isStillCapped } from '../../core/runs/budget.ts'
import { deleteRun, resumeRun, stopRun, stopRuns } from '../../core/runs/manage.ts'
import { listRuns, type RunView, RunWatcher, stateOf } from '../../core/runs/watch.ts'
import { type Curve, meanCurve } from '../charts/series.ts'
import { evaluationText } from '../drawing/evaluation.ts'
import { differencesText } from '../drawing/settings.ts'
import type { App, Mode, Tab } from './app.ts'
import { ChartView } from './chart.ts'
import { evaluationForm } from './evaluation-form.ts'
import type { Form } from './form.ts'
import { GpuWatch } from './gpu-watch.ts'
import { Overlay } from './overlay.ts'
import { clamp, distanceOf, type Move, Scroll } from './scroll.ts'
import { Selection } from './selection.ts'
import { trainForm } from './train-form.ts'

const POLL_MILLISECONDS = 400
/** Checking more feedback than this as the form opens would hold up the keys. It is still checked on Enter. */
const MOST_CHECKED_AHEAD = 2000

export class RunsTab implements Tab {
  readonly list = new Selection<RunView>(
    ({ name }) => name,
    (run) => `${run.name} ${stateOf(run)} ${run.spec.trainer} ${run.spec.group?.name ?? ''}`,
  )
  readonly overlay = new Overlay(this.list)
  readonly chart = new ChartView()
  readonly gpuWatch = new GpuWatch(() => this.app.host.changed())
  readonly metricScroll = new Scroll()
  focus: Tab['focus'] = 'list'
  /** There while the heat map has the pane to itself. */
  pictureScroll?: Scroll
  private chosenMetric?: string
  /** Kept until its run starts, so that going off to cast more votes loses nothing. */
  private form?: Form
  private readonly watchers = new Map<string, RunWatcher>()
  /** A damaged run is reported once, and the others are still shown. */
  private readonly unreadable = new Set<string>()
  private readonly timer = setInterval(() => this.poll(), POLL_MILLISECONDS)

  constructor(private readonly app: App) {}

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

  /** What a run's name stands for once it has a checkpoint. */
  productOf({ spec }: RunView): 'reward' | 'model' | 'policy' | undefined {
    const trainer = this.app.workbench.plugins.trainerOf(spec)
    if (trainer?.reward) return 'reward'
    if (spec.model) return 'model'
    return trainer?.policy && 'policy'
  }

  enter(): void {
    this.refresh()
  }

  move(move: Move): void {
    if (this.focus === 'list') this.list.move(move)
    else if (this.pictureScroll && this.list.selected?.picture) this.pictureScroll.move(move)
    else this.stepMetric(distanceOf(move, this.metricScroll.height))
  }

  togglePicture(): void {
    this.pictureScroll = this.pictureScroll ? undefined : new Scroll()
    this.focus = this.pictureScroll ? 'detail' : 'list'
  }

  stepMetric(by: number): void {
    const { metrics, metric = '' } = this
    this.chosenMetric = metrics[clamp(metrics.indexOf(metric) + by, 0, metrics.length - 1)]
  }

  async openForm(): Promise<void> {
    void this.gpuWatch.pollIfDue()
    this.form ??= this.app.openForm(trainForm(this.app.workbench, this.gpuWatch, (name) => this.started(name)))
    this.app.mode = this.form
    const { backlog, workbench } = this.app
    if (backlog.hasStores && workbench.workspace.feedback.size <= MOST_CHECKED_AHEAD) await this.form.check()
  }

  openEvaluationForm(run: RunView): void {
    this.app.openForm(
      evaluationForm(this.app.workbench, run, (policies, request) =>
        this.app.attempt(() => this.evaluate(run, policies, request)),
      ),
    )
  }

  async showEvaluation({ name }: RunView): Promise<void> {
    const { latestEvaluation } = await import('../../core/evaluation/saved.ts')
    const evaluation = latestEvaluation(this.app.workbench.workspace, name)
    if (evaluation) this.app.mode = resultsOf(evaluation)
    else this.app.say(`${name} has not been evaluated. Press v to do that.`)
  }

  compareOptions(): void {
    const specs = this.overlay.runs.map(({ spec }) => spec)
    const text = (width: number) => differencesText(specs, width)
    this.app.mode = { kind: 'results', scroll: new Scroll(), title: 'Options that differ', text }
  }

  askToStop({ name, queued }: RunView): void {
    const text = `Stop ${name}? It ${queued ? 'leaves the queue' : 'saves a checkpoint first'}, and can be resumed.`
    this.ask(text, 'stop', () => stopRun(this.app.workbench, name))
  }

  askToStopAll(): void {
    const names = this.overlay.runs.filter(({ status }) => status === 'running').map(({ name }) => name)
    this.ask(`Stop ${names.join(', ')}? They can be resumed.`, 'stop', () => stopRuns(this.app.workbench, names))
  }

  askToDelete({ name }: RunView): void {
    this.ask(`Delete ${name} and its checkpoints for good?`, 'delete', () => deleteRun(this.app.workbench, name))
  }

  async resume(run: RunView, workbench = this.app.workbench): Promise<void> {
    if (isStillCapped(workbench, run)) {
      const maxCost = higherCap(run.cappedAt ?? 0)
      const resume = () => this.app.attempt(() => this.resume(run, { ...workbench, maxCost }))
      return this.ask(`Raise the cap of ${run.name} to ${money(maxCost)}, and resume it?`, 'raise it', resume)
    }
    await resumeRun(workbench, run.name)
    this.refresh()
  }

  /** Reads a little more of a long log, the selected run's first, and returns whether there was one. */
  readSlice(): boolean {
    const { selected, items } = this.list
    const run = [selected, ...items].find((each) => each && this.isBehind(each.name))
    if (run) this.tryToFollow(run.name)
    return run !== undefined
  }

  close(): void {
    clearInterval(this.timer)
  }

  private async evaluate(run: RunView, policies: string[], request: EvaluationRequest): Promise<void> {
    const { app } = this
    const news = `Evaluating ${run.name}. It goes on if you quit.`
    const evaluation = await app.announce(news, (workbench) => evaluateInBackground(workbench, policies, request))
    // The results must not take the keys from someone who is typing or voting.
    if (app.place === 'runs' && !app.mode) app.mode = resultsOf(evaluation)
    else app.say(`${run.name} is evaluated. Press V on it in Runs.`)
  }

  private ask(text: string, verb: string, action: () => void): void {
    const onYes = () => {
      action()
      this.refresh()
    }
    this.app.mode = { kind: 'question', text, verb, onYes }
  }

  private started(name: string): void {
    this.form = undefined
    this.app.show('runs')
    this.list.select(name)
    this.app.say(`Started ${name}. It keeps going if you quit.`)
  }

  private poll(): void {
    if (this.app.tabName === 'runs') void this.gpuWatch.pollIfDue()
    const { app } = this
    app.attempt(() => (this.refresh() || !app.backlog.hasStores) && app.host.changed())
  }

  /** Reads what the runs have written since last time, and returns whether there was anything. */
  private refresh(): boolean {
    const { workspace } = this.app.workbench
    const names = listRuns(workspace)
    let changed = false
    for (const name of this.watchers.keys()) if (!names.includes(name)) changed = this.watchers.delete(name)
    for (const name of this.overlay.marked) if (!names.includes(name)) this.overlay.marked.delete(name)
    for (const name of names) if (this.isBehind(name) || this.tryToFollow(name)) changed = true
    this.list.items = names.flatMap((name) => this.watchers.get(name)?.view ?? [])
    if (names.some((name) => this.isBehind(name))) this.app.attempt(() => this.app.backlog.work())
    return changed
  }

  private isBehind(name: string): boolean {
    return Boolean(this.watchers.get(name)?.isBehind) && !this.unreadable.has(name)
  }

  private tryToFollow(name: string): boolean {
    try {
      const changed = this.follow(name)
      this.unreadable.delete(name)
      return changed
    } catch (error) {
      if (this.unreadable.has(name)) return false
      this.unreadable.add(name)
      this.app.complain(error)
      return true
    }
  }

  private follow(name: string): boolean {
    const watcher = this.watchers.get(name)
    if (!watcher) {
      this.watchers.set(name, new RunWatcher(this.app.workbench.workspace, name, { light: true }))
      return true
    }
    const wasRunning = watcher.view.status === 'running' && watcher.view.reading === undefined
    const changed = watcher.refresh()
    if (wasRunning && watcher.view.status !== 'running') this.announce(watcher.view)
    return changed
  }

  private announce({ name, status }: RunView): void {
    if (this.app.tabName === 'models') this.app.models.enter()
    const where = this.app.tabName === 'runs' ? '' : ' Press 3 to see it.'
    this.app.say(`The run ${name} has ended: ${status}.${where}`)
  }
}

function resultsOf(evaluation: SavedEvaluation): Mode {
  return {
    kind: 'results',
    scroll: new Scroll(),
    title: 'Evaluation',
    text: (width) => evaluationText(evaluation, width),
  }
}
