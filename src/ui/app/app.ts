import type { Workbench } from '../../core/app/workbench.ts'
import type { Activity } from '../../core/base/activity.ts'
import { messageOf } from '../../core/base/errors.ts'
import { Account } from '../../core/store/account.ts'
import type { ForkMode } from '../fork/state.ts'
import { Form, type FormSpec } from '../forms/form.ts'
import { Backlog } from '../kit/backlog.ts'
import type { Editor } from '../kit/editor.ts'
import { type Move, Scroll } from '../kit/scroll.ts'
import type { AnySelection } from '../kit/selection.ts'
import type { LineagePage } from '../lineage/state.ts'
import { ModelsTab, PluginsTab } from '../plugins/state.ts'
import { ReviewTab } from '../review/state.ts'
import { RunsTab } from '../runs/state.ts'
import type { SamplesPage } from '../samples/state.ts'
import { SessionsTab } from '../sessions/state.ts'
import type { TokensMode } from '../tokens/state.ts'

export const TABS = ['sessions', 'review', 'runs', 'models', 'plugins'] as const
export type TabName = (typeof TABS)[number]

export interface Tab {
  list?: AnySelection
  /** Which pane has the keys, where there are two. */
  focus?: 'list' | 'detail'
  /** Called each time that the tab comes into view. */
  enter?(): void
  /** For a tab whose other pane is more than lines to scroll through. */
  moveInDetail?(move: Move): void
  close?(): void
}

/** Opened over a tab, it takes the tab's place for every key until it is closed or another tab is shown. */
export type Page = SamplesPage | LineagePage

/** Whatever has taken the keyboard from the tab. */
export type Mode =
  | Form
  | ForkMode
  | TokensMode
  | { kind: 'message' | 'filter'; editor: Editor }
  | { kind: 'note'; editor: Editor; onLastVote: boolean }
  | { kind: 'score' }
  | { kind: 'choice' }
  | { kind: 'question'; text: string; verb: string; onYes(): void }
  | { kind: 'help'; scroll: Scroll; over?: ForkMode | TokensMode }
  | { kind: 'results'; scroll: Scroll; title: string; text(width: number): string }

export interface Host {
  /** Something changed by itself, not by a key, and the screen is out of date. */
  changed(): void
  /** Has the user change a text in their own editor. */
  edit(text: string): string
  /** Puts a text on the user's clipboard. */
  copy(text: string): void
  quit(): void
}

/**
 * All that the screens show. It lives outside React so that each of several keys that arrive
 * together sees what the one before it did.
 */
export class App {
  readonly sessions: SessionsTab
  readonly review: ReviewTab
  readonly runs: RunsTab
  readonly models: ModelsTab
  readonly plugins: PluginsTab
  readonly backlog = new Backlog(this)
  tabName: TabName = 'sessions'
  readonly pages: Page[] = []
  mode?: Mode
  /** One line of news, shown until the next key. */
  notice?: { text: string; isError?: boolean }
  activity?: Activity
  /** What was typed where no text box had the keys. While it is there, no key is a command. */
  stray?: Editor
  /** An error that nothing caught. It may come while the user types, so it stays until Enter or Esc. */
  fault?: string

  constructor(
    readonly workbench: Workbench,
    readonly host: Host,
  ) {
    // The flag caps all that is started here, in whichever process.
    if (workbench.maxCost !== undefined) workbench.meter.share(new Account(workbench.workspace))
    this.sessions = new SessionsTab(this)
    this.review = new ReviewTab(this)
    this.runs = new RunsTab(this)
    this.models = new ModelsTab(this)
    this.plugins = new PluginsTab(this)
    this.attempt(() => this.backlog.work())
    this.attempt(() => this.show('sessions'))
  }

  get page(): Page | undefined {
    return this.pages.at(-1)
  }

  /** The tab in view, or the page that is over it. */
  get tab(): Tab {
    return this.page ?? this[this.tabName]
  }

  get place(): TabName | Page['place'] {
    return this.page?.place ?? this.tabName
  }

  show(name: TabName): void {
    this.tabName = name
    this.pages.length = 0
    this.tab.enter?.()
  }

  /** Moves in whichever pane has the keys. */
  move(move: Move): void {
    const { mode, tab } = this
    if (mode && 'scroll' in mode) mode.scroll.move(move)
    else if (tab.list && tab.focus !== 'detail') tab.list.move(move)
    else if (tab.moveInDetail) tab.moveInDetail(move)
    else tab.list?.detailScroll.move(move)
  }

  say(text: string): void {
    this.notice = { text }
  }

  /** Shows what core reports: progress as a bar, and anything else as a notice. */
  report(activity: Activity): void {
    const { text, done = 0, total } = activity
    if (total === undefined) this.say(text)
    else this.activity = done < total ? activity : undefined
    this.host.changed()
  }

  /** Shows that slow work is going on, whenever it has no progress to show. A notice would hide that progress. */
  async announce<T>(text: string, work: (workbench: Workbench) => Promise<T>): Promise<T> {
    const onActivity = (activity: Activity) => {
      this.report(activity)
      this.activity ??= { text }
    }
    this.activity = { text }
    try {
      return await work({ ...this.workbench, onActivity })
    } finally {
      this.activity = undefined
    }
  }

  complain(error: unknown): void {
    this.notice = { text: messageOf(error), isError: true }
  }

  survive(error: unknown): void {
    const fault = `An error was not caught, most likely in a plugin: ${messageOf(error)}`
    // A timer that keeps throwing must not hide all other news.
    if (fault === this.fault) return
    this.fault = fault
    this.notice = undefined
    this.host.changed()
  }

  /** Runs an action, at once if it can. Whatever it throws becomes a notice. */
  attempt(action: () => unknown): void {
    try {
      const result = action()
      if (result instanceof Promise) result.catch((error) => this.complain(error)).finally(this.host.changed)
    } catch (error) {
      this.complain(error)
    }
  }

  openForm(spec: FormSpec): Form {
    this.mode = new Form(spec, this.host.changed)
    return this.mode
  }

  showResults(title: string, text: (width: number) => string): void {
    this.mode = { kind: 'results', scroll: new Scroll(), title, text }
  }

  /** Changes whichever text is being typed. */
  edit(change: (editor: Editor) => void, typing = false): void {
    if (this.stray) change(this.stray)
    else if (this.mode?.kind === 'form') this.mode.edit(change, typing)
    else if (this.mode && 'editor' in this.mode) change(this.mode.editor)
  }

  close(): void {
    this.backlog.close()
    const mode = this.mode?.kind === 'help' ? this.mode.over : this.mode
    if (mode && 'close' in mode) mode.close()
    for (const name of TABS) (this[name] as Tab).close?.()
  }
}
