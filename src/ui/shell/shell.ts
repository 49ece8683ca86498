import type { Workbench } from '../../core/app/workbench.ts'
import type { Activity } from '../../core/base/activity.ts'
import { messageOf } from '../../core/base/errors.ts'
import type { Settings } from '../../core/base/options.ts'
import type { RunSpec } from '../../core/store/runs/spec.ts'
import { Form, type FormSpec, type Values } from '../forms/form.ts'
import { recall, remember } from '../forms/memory.ts'
import type { Editor } from '../kit/editor.ts'
import { type Move, Scroll } from '../kit/scroll.ts'
import type { AnySelection } from '../kit/selection.ts'
import { printableWithTabs } from '../text/printable.ts'
import type { Backlog } from './backlog.ts'
import type { ConfigFile } from './config-file.ts'
import { Jobs } from './jobs.ts'

export const TABS = ['sessions', 'review', 'runs', 'models', 'plugins', 'data'] as const
export type TabName = (typeof TABS)[number]

export type Copied = [what: string, text: string | undefined]

export interface Tab {
  list?: AnySelection
  /** Which pane has the keys, where there are two. */
  focus?: 'list' | 'detail'
  /** What `y` copies. */
  readonly copied: Copied
  /** Called each time that the tab comes into view, and when what it lists may have changed. */
  enter?(): void
  /** For a tab whose other pane is more than lines to scroll through. */
  moveInDetail?(move: Move): void
  close?(): void
}

/** Opened over a tab, it takes the tab's place for every key until it is closed or another tab is shown. */
export interface Page extends Tab {
  readonly place: 'samples' | 'lineage' | 'jobs' | 'grid'
}

/** Whatever has taken the keyboard from the tab. */
export type Mode =
  | Form
  | { kind: 'fork' | 'tokens'; scroll: Scroll; close(): void }
  | { kind: 'message' | 'palette'; editor: Editor }
  | { kind: 'filter'; editor: Editor; examples?: string }
  | { kind: 'note'; editor: Editor; onLastVote: boolean }
  | { kind: 'score'; onScore(value: number): void }
  | { kind: 'choice' }
  | { kind: 'question'; text: string; verb: string; onYes(): unknown }
  | { kind: 'help'; scroll: Scroll; over?: Mode }
  | { kind: 'results'; scroll: Scroll; title: string; text(width: number): string | string[] }

export interface Host {
  /** Something changed by itself, not by a key, and the screen is out of date. */
  changed(): void
  /** Has the user change a text in their own editor. */
  edit(text: string, extension?: string): string
  /** Puts a text on the user's clipboard. */
  copy(text: string): void
  /** Gets the attention of a user who is looking elsewhere. */
  notify(text: string): void
  quit(): void
}

/** Something slow that is going on, and since when. */
export type Wait = Activity & { since: number }

/**
 * What the features share: the keyboard's mode, the status line, forms and jobs. It is all that they know of each
 * other. It lives outside React so that each of several keys that arrive together sees what the one before it did.
 */
export abstract class Shell {
  abstract readonly backlog: Backlog
  abstract readonly configFile: ConfigFile
  readonly jobs = new Jobs(this)
  tabName: TabName = 'sessions'
  readonly pages: Page[] = []
  mode?: Mode
  /** News, shown until the next key. */
  notice?: { text: string; isError?: boolean }
  /** Progress that can be measured, and the stage that it is part of. */
  activity?: Wait
  stage?: Wait
  /** What was typed where no text box had the keys. While it is there, no key is a command. */
  stray?: Editor
  /** An error that nothing caught. It may come while the user types, so it stays until Enter or Esc. */
  fault?: string
  /** One that was closed by mistake reopens with what was typed in it. */
  private lastForm?: { key: string; form: Form }

  /** `settings` are those of `--set`. */
  constructor(
    readonly workbench: Workbench,
    readonly host: Host,
    readonly settings: Settings = {},
  ) {}

  /** The tab in view, or the page that is over it. */
  abstract get tab(): Tab
  /** With `spec`, the policy is that run's. */
  abstract chatWith(policy: string, spec?: RunSpec): void
  abstract voteOn(model: string, against: string): void
  /** With `step`, the chart's cursor goes there. */
  abstract showRun(name: string, step?: number): void
  abstract train(given?: Values): Promise<void>

  get page(): Page | undefined {
    return this.pages.at(-1)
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

  complain(error: unknown): void {
    this.notice = { text: messageOf(error), isError: true }
  }

  /** Shows what core reports: progress as a bar, work of one piece by its name, and anything else as a notice. */
  report(activity: Activity): void {
    const { text, done = 0, total, unit } = activity
    const wait = total !== undefined && done < total ? { ...activity, since: Date.now() } : undefined
    if (total === undefined) this.say(text)
    else if (total === 1 && !unit) this.stage = wait
    else this.activity = wait
    this.host.changed()
  }

  /** Names slow work for as long as it goes on. */
  async announce<T>(text: string, work: () => Promise<T>): Promise<T> {
    this.stage = { text, since: Date.now() }
    try {
      return await work()
    } finally {
      this.stage = this.activity = undefined
    }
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

  /** `given` values go over those that it remembers. */
  openForm(spec: FormSpec, given: Values = {}): Form {
    const { workspace } = this.workbench
    const key = JSON.stringify([spec.title, given, spec.fields(given).map(({ initial }) => initial)])
    const accept = (chosen: Values) => {
      this.lastForm = undefined
      const own = Object.entries(chosen).filter(([name, value]) => value !== given[name])
      if (spec.remembers) remember(workspace, spec, Object.fromEntries(own))
    }
    const left = this.lastForm?.key === key ? this.lastForm.form.changed : undefined
    const changed = left ?? { ...(spec.remembers && recall(workspace, spec)), ...given }
    this.mode = new Form(spec, changed, { change: this.host.changed, accept })
    this.lastForm = { key, form: this.mode }
    if (left) void this.mode.look()
    return this.mode
  }

  /** A list is taken as lines that are already styled and broken. */
  showResults(title: string, text: (width: number) => string | string[]): void {
    this.mode = { kind: 'results', scroll: new Scroll(), title, text }
  }

  ask(text: string, verb: string, onYes: () => unknown): void {
    this.mode = { kind: 'question', text, verb, onYes }
  }

  copy([what, text = '']: Copied): void {
    // What is copied gets pasted into a terminal, so it must be as harmless as what is drawn.
    this.host.copy(printableWithTabs(text))
    this.say(`Sent ${what} to your terminal's clipboard.`)
  }

  /** Changes whichever text is being typed. */
  edit(change: (editor: Editor) => void, typing = false): void {
    if (this.stray) change(this.stray)
    else if (this.mode?.kind === 'form') this.mode.edit(change, typing)
    else if (this.mode && 'editor' in this.mode) change(this.mode.editor)
  }
}
