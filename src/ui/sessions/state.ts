import { defaultPolicy } from '../../core/app/names/cast.ts'
import { CAST, configureEnvironment, defaultRole, sessionDataOption } from '../../core/app/names/environment.ts'
import type { Fork } from '../../core/app/sessions/fork.ts'
import { LiveSession } from '../../core/app/sessions/live.ts'
import type { Settings } from '../../core/base/options.ts'
import type { Environment, Turn } from '../../core/contracts/index.ts'
import { namesIn } from '../../core/data/names.ts'
import type { Vote } from '../../core/store/feedback.ts'
import type { RunSpec } from '../../core/store/runs/spec.ts'
import type { SessionRecord } from '../../core/store/sessions.ts'
import type { App, Tab } from '../app/app.ts'
import { defaultEnvironment } from '../forms/fields.ts'
import { Editor } from '../kit/editor.ts'
import type { Move } from '../kit/scroll.ts'
import { TranscriptCursor } from '../kit/transcript-cursor.ts'
import { sessionForm } from './form.ts'
import { SessionList } from './list.ts'
import { SessionRatings } from './ratings.ts'

/** What this window knows about a session that the store does not. */
interface Opened {
  live?: LiveSession
  /** A message has been sent to it from this window. */
  wasSent?: boolean
  draft: Editor
  cursor: TranscriptCursor
}

export class SessionsTab implements Tab {
  readonly list: SessionList
  readonly ratings: SessionRatings
  focus: Tab['focus'] = 'list'
  private readonly opened = new Map<string, Opened>()

  constructor(private readonly app: App) {
    this.list = new SessionList(app)
    this.ratings = new SessionRatings(app)
  }

  get current(): (Opened & { record: SessionRecord }) | undefined {
    const record = this.list.selected
    return record && { ...this.openedAs(record.id), record }
  }

  /** The reply that a rating would go to. */
  get reply(): Turn | undefined {
    const { current } = this
    return current?.cursor.replyIn(current.record)
  }

  /** The selected session's environment, if its plugin is loaded. */
  get environment(): Environment | undefined {
    const wanted = this.list.selected?.environment
    return this.app.workbench.plugins.environments.find(({ name }) => name === wanted)
  }

  /** It stopped part of the way through an episode that takes no messages, and can be played on. */
  get isPaused(): boolean {
    const { record, live } = this.current ?? {}
    return Boolean(record && this.environment && !live && !record.ending && !this.environment.interactive)
  }

  get isReplying(): boolean {
    return this.current?.live?.state === 'working'
  }

  /** It is working on a message, and not merely starting or replaying its journal. */
  get isAnswering(): boolean {
    return this.isReplying && Boolean(this.current?.wasSent || this.current?.live?.partial)
  }

  /** An environment that a person talks to goes on after any ending. */
  get canContinue(): boolean {
    const { record, live } = this.current ?? {}
    if (live) return live.state !== 'ended' || live.error !== undefined
    return Boolean(record && (!record.ending || this.environment?.interactive))
  }

  enter(): void {
    this.list.refresh([...this.opened.values()].flatMap(({ live }) => live?.record ?? []))
  }

  moveInDetail(move: Move): void {
    this.current?.cursor.move(move)
  }

  openForm(): void {
    this.app.openForm(sessionForm(this.app.workbench, (...start) => this.start(...start)))
  }

  /** Puts a run's policy in the role that it was trained for, with the data that it had. */
  startWith(run: string, spec: RunSpec): void {
    const { workbench } = this.app
    const { environment = defaultEnvironment(workbench.plugins), role, data, settings } = spec
    const configured = configureEnvironment(workbench, environment)
    const main = defaultRole(configured.environment)
    const option = sessionDataOption(configured.environment)
    const source = `${environment}.${option?.name}`
    const named = settings[source] ?? (option?.names === 'dataset' ? namesIn(data)[0] : undefined)
    const own = named ? { [source]: named } : {}
    if (!role || role === main || !(role in configured.environment.roles)) this.start(run, environment, own)
    else
      this.start(defaultPolicy(workbench.config, configured, main), environment, { ...own, [`${CAST}.${role}`]: run })
  }

  start(policy: string, environment = defaultEnvironment(this.app.workbench.plugins), settings?: Settings): void {
    const live = this.watch(LiveSession.start(this.app.workbench, { environment, policy, settings }))
    this.app.show('sessions')
    this.list.select(live.record.id)
    this.focus = 'detail'
    if (this.app.workbench.plugins.environment(environment).interactive) this.type()
  }

  /** Moves to the transcript. What an environment shows is not stored, so a finished episode is replayed for it. */
  open(): void {
    this.focus = 'detail'
    if (this.current?.record.ending) this.resume()
  }

  type(pasted = ''): void {
    const { current, isPaused } = this
    if (!current) return
    current.draft.insert(pasted)
    this.resume()
    this.focus = 'detail'
    if (!isPaused) this.app.mode = { kind: 'message', editor: current.draft }
  }

  /** The box keeps the keys, whatever becomes of the reply or the session, so that what is typed next is no command. */
  send(): void {
    const { current } = this
    if (!current?.live) return
    current.live.send(current.draft.text)
    this.openedAs(current.record.id).wasSent = true
    current.draft.set('')
    current.cursor.follow()
  }

  /** Shows one side of a fork. A branch that is shown goes on, so that a tool that its reply calls is run. */
  forked(fork: Fork, vote?: Vote, toBranch = false): void {
    const { parent, branch } = fork
    if (vote) this.ratings.remember(fork, vote)
    this.enter()
    this.list.select(toBranch ? branch.id : parent.id)
    this.focus = 'detail'
    if (toBranch) this.resume()
  }

  close(): void {
    this.list.close()
    for (const { live } of this.opened.values()) live?.close()
  }

  private resume(): void {
    const { current } = this
    if (current && !current.live) this.watch(LiveSession.resume(this.app.workbench, current.record.id))
  }

  private watch(live: LiveSession): LiveSession {
    this.openedAs(live.record.id).live = live
    let { record, choice } = live
    live.subscribe(() => {
      if (live.error) this.app.activity = undefined
      if (live.record !== record) {
        record = live.record
        this.app.attempt(() => this.advanced(record))
      }
      if (live.choice !== choice) {
        choice = live.choice
        if (choice) this.keepChoosing(live)
      }
      this.app.host.changed()
    })
    return live
  }

  /** Where one choice follows another with nothing to rate between, the person need not ask for each. */
  private keepChoosing(live: LiveSession): void {
    const last = live.record.journal.findLast(({ kind }) => kind !== 'reward')
    const isInView = this.app.tab === this && this.current?.live === live
    if (last?.kind === 'action' && isInView) this.app.mode ??= { kind: 'choice' }
  }

  private advanced({ journal, policy }: SessionRecord): void {
    this.enter()
    const last = journal.at(-1)
    if (last?.kind === 'turn' && last.finish !== 'cancelled') this.app.review.sampleAheadIfUsing(policy)
  }

  private openedAs(id: string): Opened {
    const opened = this.opened.get(id) ?? { draft: new Editor(true), cursor: new TranscriptCursor() }
    this.opened.set(id, opened)
    return opened
  }
}
