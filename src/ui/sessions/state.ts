import { defaultPolicy } from '../../core/app/names/cast.ts'
import { CAST, configureEnvironment, defaultRole, sessionDataOption } from '../../core/app/names/environment.ts'
import { applyChanges, latestPatch, patchIn } from '../../core/app/sessions/changes.ts'
import type { Fork } from '../../core/app/sessions/fork.ts'
import { LiveSession } from '../../core/app/sessions/live.ts'
import { itemsIn } from '../../core/app/sessions/rate.ts'
import { titleOf } from '../../core/app/sessions/search.ts'
import { describeOptions, type Settings } from '../../core/base/options.ts'
import type { Environment, Turn } from '../../core/contracts/index.ts'
import { namesIn } from '../../core/data/names.ts'
import type { Vote } from '../../core/store/feedback.ts'
import type { RunSpec } from '../../core/store/runs/spec.ts'
import type { SessionRecord } from '../../core/store/sessions.ts'
import { defaultEnvironment } from '../forms/fields.ts'
import type { Form, Values } from '../forms/form.ts'
import { GridPage, gridIn } from '../grid/state.ts'
import { Editor } from '../kit/editor.ts'
import type { Move } from '../kit/scroll.ts'
import { TranscriptCursor } from '../kit/transcript-cursor.ts'
import { asPairs, decodingIn, settingsOf } from '../shell/settings.ts'
import type { Copied, Shell, Tab } from '../shell/shell.ts'
import { appliedText } from '../text/blocks.ts'
import { clip, oneLine } from '../text/lines.ts'
import type { Look } from '../text/transcript.ts'
import { SYSTEM, sessionForm } from './form.ts'
import { History } from './history.ts'
import { SessionList } from './list.ts'
import { SessionRatings } from './ratings.ts'

const TITLE_SHOWN = 30

/** What this window knows about a session that the store does not. */
interface Opened {
  live?: LiveSession
  /** When a message was last sent to it from this window. */
  sentAt?: number
  draft: Editor
  history: History
  cursor: TranscriptCursor
}

export class SessionsTab implements Tab {
  readonly list: SessionList
  readonly ratings: SessionRatings
  focus: Tab['focus'] = 'list'
  readonly look: Look = { isFolded: true }
  private version?: number
  private readonly opened = new Map<string, Opened>()

  /** `onReply` hears of each model that has replied. */
  constructor(
    readonly shell: Shell,
    private readonly onReply: (model: string) => void,
  ) {
    this.list = new SessionList(shell)
    this.ratings = new SessionRatings(shell, this)
  }

  get current(): (Opened & { record: SessionRecord }) | undefined {
    const record = this.list.selected
    return record && { ...this.openedAs(record.id), record }
  }

  /** The reply that a rating would go to. */
  get reply(): Turn | undefined {
    const { current } = this
    return current?.cursor.replyIn(current.record, this.environment?.roles)
  }

  /** The selected session's environment, if its plugin is loaded. */
  get environment(): Environment | undefined {
    const wanted = this.list.selected?.environment
    return this.shell.workbench.plugins.environments.find(({ name }) => name === wanted)
  }

  /** It stopped part of the way through an episode that takes no messages, and can be played on. */
  get isPaused(): boolean {
    const { record, live } = this.current ?? {}
    return Boolean(record && this.canReplay && !live && !record.ending && !this.environment?.interactive)
  }

  /** Another program's conversation is only read, rated and corrected here. */
  get canReplay(): boolean {
    return Boolean(this.environment && !this.environment.external)
  }

  get isReplying(): boolean {
    return this.current?.live?.state === 'working'
  }

  /** It is working on a message, and not merely starting or replaying its journal. */
  get isAnswering(): boolean {
    return this.isReplying && Boolean(this.current?.sentAt || this.current?.live?.partial)
  }

  /** An environment that a person talks to goes on after any ending. */
  get canContinue(): boolean {
    const { record, live } = this.current ?? {}
    if (live) return live.state !== 'ended' || live.error !== undefined
    return Boolean(record && !this.environment?.external && (!record.ending || this.environment?.interactive))
  }

  get takesSystem(): boolean {
    return describeOptions(this.environment?.options).some(({ name }) => name === SYSTEM)
  }

  /** The selected session's system prompt, where its environment takes one. */
  get system(): string {
    const { environment = '', settings } = this.list.selected ?? {}
    return String(
      settings?.[`${environment}.${SYSTEM}`] ?? this.shell.workbench.config.options[environment]?.[SYSTEM] ?? '',
    )
  }

  get copied(): Copied {
    const entry = this.current?.record.journal.find(({ id }) => id === this.reply?.id)
    const diff =
      entry &&
      patchIn(entry)
        ?.files.map((file) => file.diff)
        .join('')
    return diff ? ['the diff', diff] : ['the reply', this.reply?.message.content]
  }

  enter(): void {
    this.list.refresh([...this.opened.values()].flatMap(({ live }) => live?.record ?? []))
  }

  /** Shows what other processes have written, such as a server that records. */
  follow(): void {
    const { version } = this.shell.workbench.workspace.sessions
    if (version === this.version) return
    this.version = version
    this.enter()
    this.shell.host.changed()
  }

  moveInDetail(move: Move): void {
    this.current?.cursor.move(move)
  }

  /** An arrow in the message box. */
  moveInBox(move: 'up' | 'down', isWheel = false): void {
    const { current } = this
    if (!current) return
    const { draft, history, cursor, record } = current
    if (isWheel) cursor.roll(move === 'up' ? -1 : 1)
    else if (move === 'up' && draft.lineStart > 0) draft.moveTo(draft.above)
    else if (move === 'down' && draft.lineEnd < draft.text.length) draft.moveTo(draft.below)
    else if (move === 'up') history.older(() => [record, ...this.list.items])
    else history.newer()
  }

  openForm(given?: Values): Form {
    return this.shell.openForm(
      sessionForm(this.shell.workbench, (...start) => this.start(...start)),
      given,
    )
  }

  /** What was said was said under the old prompt, so a new one needs a new session. */
  openSystem(): void {
    const { environment = '', policy: model = '' } = this.list.selected ?? {}
    const name = `${environment}.${SYSTEM}`
    this.openForm({ model, environment, [name]: this.system }).focus(name)
  }

  openRename(): void {
    const { selected } = this.list
    if (!selected) return
    const field = {
      name: 'title',
      help: 'Left empty, it is named after its first message.',
      initial: selected.title ?? '',
    }
    const submit = ({ title }: Values) => {
      this.shell.workbench.workspace.sessions.rename(selected.id, title)
      selected.title = title
      this.enter()
    }
    this.shell.openForm({ title: 'Rename the session', verb: 'rename', fields: () => [field], submit })
  }

  askToDelete(): void {
    const { shell, list } = this
    const { sessions } = shell.workbench.workspace
    const id = list.selected?.id ?? ''
    const title = clip(oneLine((list.selected && titleOf(list.selected)) || 'New session'), TITLE_SHOWN)
    const next = list.visible[list.index + 1] ?? list.visible[list.index - 1]
    shell.ask(`Delete "${title}" for good? Its ratings and votes stay, with what they are about.`, 'delete', () => {
      this.opened.get(id)?.live?.close()
      this.opened.delete(id)
      if (sessions.find(id)) sessions.delete(id)
      list.forget()
      this.enter()
      if (next) list.select(next.id)
    })
  }

  openGrid(): void {
    const live = this.current?.live
    if (live) this.shell.pages.push(new GridPage(this.shell, live))
  }

  askToApply(): void {
    const { shell, current } = this
    const patch = current && latestPatch(current.record)
    if (!patch) return
    const what = patch.files.length === 1 ? patch.files[0].path : `${patch.files.length} files`
    shell.ask(`Change ${what} in ${patch.folder}?`, 'apply', async () =>
      shell.say(appliedText(await applyChanges(current.record))),
    )
  }

  /**
   * What the Train form starts from, to train a numeric role with the settings that it has here: the one whose choice is
   * selected, or else the main one, unless that leads a team whose members are trained apart.
   */
  get choiceTraining(): Values | undefined {
    const { environment, reply, current } = this
    if (!environment || !current || !reply) return undefined
    const [selected, main] = [reply.role, defaultRole(environment)].map((name) => environment.roles[name])
    const role = selected?.kind === 'numeric' ? selected : main
    if (role.kind !== 'numeric' || (role !== selected && role.isRated)) return undefined
    const trainer = this.shell.workbench.plugins.trainers.find(
      ({ name, learnsFromSessions, takesRole }) => learnsFromSessions && environment.suits?.[name] && takesRole?.(role),
    )
    const isKept = (key: string) => key.startsWith(`${role.isRated ? CAST : environment.name}.`)
    const kept = Object.entries(current.record.settings ?? {}).filter(([key, value]) => isKept(key) && value !== '')
    return (
      trainer && {
        trainer: trainer.name,
        environment: environment.name,
        data: '',
        settings: asPairs(Object.fromEntries(kept)).join('; '),
      }
    )
  }

  /** Whether it lists what a role chose among, so that more can be searched for. */
  get hasItems(): boolean {
    return this.current?.record.journal.some((entry) => entry.kind === 'note' && itemsIn(entry).length > 0) ?? false
  }

  /** Puts a run's policy in the role that it was trained for, with the data that it had. */
  startWith(run: string, spec: RunSpec): void {
    const { workbench } = this.shell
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

  start(policy: string, environment = defaultEnvironment(this.shell.workbench.plugins), settings?: Settings): void {
    const all = { ...decodingIn(this.shell.settings), ...settingsOf(this.shell, [environment]), ...settings }
    const live = this.watch(LiveSession.start(this.shell.workbench, { environment, policy, settings: all }))
    this.shell.show('sessions')
    this.list.select(live.record.id)
    this.focus = 'detail'
    if (this.shell.workbench.plugins.environment(environment).interactive) this.type()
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
    if (!isPaused) this.shell.mode = { kind: 'message', editor: current.draft }
  }

  /** The box keeps the keys, whatever becomes of the reply or the session, so that what is typed next is no command. */
  send(): void {
    const { current } = this
    if (!current?.live) return
    current.live.send(current.draft.text)
    this.openedAs(current.record.id).sentAt = Date.now()
    current.history.finish()
    current.cursor.follow()
  }

  /** Shows one side of a fork. A branch that is shown goes on, so that a tool that its reply calls is run. */
  readonly forked = (fork: Fork, vote?: Vote, toBranch = false): void => {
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
    if (current && !current.live && !this.environment?.external)
      this.watch(LiveSession.resume(this.shell.workbench, current.record.id))
  }

  private watch(live: LiveSession): LiveSession {
    this.openedAs(live.record.id).live = live
    let { record, choice } = live
    let hasOpened = false
    live.subscribe(() => {
      if (!hasOpened && live.state === 'waiting' && gridIn(live)) {
        hasOpened = true
        if (this.shell.place === 'sessions' && !this.shell.mode && this.current?.live === live) this.openGrid()
      }
      if (live.error) this.shell.activity = undefined
      if (live.record !== record) {
        record = live.record
        this.shell.attempt(() => this.advanced(record))
      }
      if (live.choice !== choice) {
        choice = live.choice
        if (choice) this.keepChoosing(live)
      }
      this.shell.host.changed()
    })
    return live
  }

  /** Where one choice follows another with nothing to rate between, the person need not ask for each. */
  private keepChoosing(live: LiveSession): void {
    const last = live.record.journal.findLast(({ kind }) => kind !== 'reward')
    const isInView = this.shell.tab === this && this.current?.live === live
    if (last?.kind === 'action' && isInView) this.shell.mode ??= { kind: 'choice' }
  }

  private advanced({ journal, policy }: SessionRecord): void {
    this.enter()
    const last = journal.at(-1)
    if (last?.kind === 'turn' && last.finish !== 'cancelled') this.onReply(policy)
  }

  private openedAs(id: string): Opened {
    const draft = new Editor(true)
    const opened = this.opened.get(id) ?? { draft, history: new History(draft), cursor: new TranscriptCursor() }
    this.opened.set(id, opened)
    return opened
  }
}
