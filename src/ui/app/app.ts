import type { Workbench } from '../../core/app/workbench.ts'
import { UserError } from '../../core/base/errors.ts'
import type { Settings } from '../../core/base/options.ts'
import { Account } from '../../core/store/account.ts'
import type { RunSpec } from '../../core/store/runs/spec.ts'
import { DataTab } from '../data/state.ts'
import type { Values } from '../forms/form.ts'
import { ModelsTab } from '../models/state.ts'
import { PluginsTab } from '../plugins/state.ts'
import { ReviewTab } from '../review/state.ts'
import { RunsTab } from '../runs/state.ts'
import { SessionsTab } from '../sessions/state.ts'
import { Backlog } from '../shell/backlog.ts'
import { ConfigFile } from '../shell/config-file.ts'
import { applySettings } from '../shell/settings.ts'
import { type Host, Shell, TABS, type Tab } from '../shell/shell.ts'
import { rebind } from './bindings.ts'

const TICK_MILLISECONDS = 1000

/** Puts the features together. Only the table of keys and the frame of the screen are given it. */
export class App extends Shell {
  readonly sessions: SessionsTab
  readonly review: ReviewTab
  readonly runs: RunsTab
  readonly models: ModelsTab
  readonly plugins: PluginsTab
  readonly data: DataTab
  readonly backlog: Backlog
  readonly configFile = new ConfigFile(this, () => this.takeConfig())
  private readonly clock: NodeJS.Timeout

  constructor(workbench: Workbench, host: Host, settings?: Settings) {
    super(workbench, host, settings)
    const [unknown] = applySettings(workbench, this.settings)
    if (unknown)
      throw new UserError(`Nothing has the option "${unknown}". Write a plugin's as name.key, such as chat.system.`)
    // The flag caps all that is started here, in whichever process.
    if (workbench.maxCost !== undefined) workbench.meter.share(new Account(workbench.workspace))
    this.sessions = new SessionsTab(this, (model) => this.review.sampleAheadIfUsing(model))
    this.review = new ReviewTab(this)
    this.runs = new RunsTab(this)
    this.models = new ModelsTab(this)
    this.plugins = new PluginsTab(this)
    this.data = new DataTab(this)
    this.backlog = new Backlog(this, {
      readLogs: () => this.runs.watchers.readSlice(),
      onStores: () => this.sessions.enter(),
    })
    this.clock = setInterval(() => this.tick(), TICK_MILLISECONDS).unref()
    this.attempt(() => rebind(workbench.config.keys))
    this.attempt(() => this.backlog.work())
    this.attempt(() => this.show('sessions'))
  }

  get tab(): Tab {
    return this.page ?? this[this.tabName]
  }

  chatWith(policy: string, spec?: RunSpec): void {
    if (spec) this.sessions.startWith(policy, spec)
    else this.sessions.start(policy)
  }

  voteOn(model: string, against: string): void {
    this.review.compare(model, against)
  }

  showRun(name: string, step?: number): void {
    this.show('runs')
    this.runs.list.select(name)
    this.runs.chart.cursor = step
  }

  train(given?: Values): Promise<void> {
    return this.runs.openForm(given)
  }

  close(): void {
    clearInterval(this.clock)
    this.backlog.close()
    const mode = this.mode?.kind === 'help' ? this.mode.over : this.mode
    if (mode && 'close' in mode) mode.close()
    for (const name of TABS) (this[name] as Tab).close?.()
  }

  private takeConfig(): void {
    this.runs.forgetForm()
    this.tab.enter?.()
    applySettings(this.workbench, this.settings)
    rebind(this.workbench.config.keys)
  }

  /** A wait shows how long it has been. */
  private tick(): void {
    if (this.configFile.isStale) this.attempt(() => this.configFile.follow())
    if (this.tab === this.sessions && this.backlog.hasStores) this.attempt(() => this.sessions.follow())
    if (this.stage || this.jobs.running.length > 0 || this.runs.list.selected?.stage || this.sessions.isReplying)
      this.host.changed()
  }
}
