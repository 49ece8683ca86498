import { randomInt } from 'node:crypto'
import { Failure, messageOf, UserError } from '../../base/errors.ts'
import { parseOptions } from '../../base/options.ts'
import { withoutSecrets } from '../../base/secrets.ts'
import { Watched } from '../../base/watched.ts'
import type { ActRequest, Block, Decoding, Ending, Entry, Task } from '../../contracts/index.ts'
import { type ConfiguredEnvironment, type Play, playEpisode } from '../../episodes/play.ts'
import { PERSON } from '../../store/feedback.ts'
import { type Ledger, ledgerFrom, Meter } from '../../store/meter.ts'
import { newSession, type SessionRecord } from '../../store/sessions.ts'
import { costOf, type Spend } from '../../store/spend.ts'
import { defaultPolicy, makeCast } from '../names/cast.ts'
import { configureEnvironment, DECODING_OPTIONS, DEFAULT_DECODING, defaultRole } from '../names/environment.ts'
import type { Resolver } from '../names/resolver.ts'
import { withTrainedSettings } from '../playing/inherit.ts'
import { listTasks } from '../playing/tasks.ts'
import type { Workbench } from '../workbench.ts'
import { type Choice, cancellable, choiceFor, sinceLastInput } from './policies.ts'

export const SESSION_DECODING = { ...DEFAULT_DECODING, maxTokens: 512 }

/** A session's settings may have its own temperature, top-p and longest reply. */
export function decodingOf({ settings = {} }: Pick<SessionRecord, 'settings'>): Decoding {
  const own = Object.entries(settings).filter(([key]) => key in SESSION_DECODING)
  return parseOptions('decoding', DECODING_OPTIONS, { ...SESSION_DECODING, ...Object.fromEntries(own) })
}

const TASKS_TO_DRAW_FROM = 1000
const NO_TASK: Task = { id: 'session', prompt: '' }

/** An episode played with the person at the keyboard. Each step is on disk before it is shown. */
export class LiveSession extends Watched {
  /** A failure also ends it, with `error` set, until `retry`. */
  state: 'waiting' | 'working' | 'ended' = 'working'
  /** The reply that is arriving. */
  partial?: { role: string; content: string; reasoning?: string }
  /** The action that the person has to choose, while they fill a numeric role. */
  choice?: Choice
  /** The call that waits for the person's yes. */
  request?: { tool: string; input: unknown; answer(text: string): void }
  blocks: Block[] = []
  error?: string

  /** Its calls to endpoints count towards this session. */
  private readonly resolver: Resolver
  private readonly configured: ConfiguredEnvironment
  private attempt = new AbortController()
  private reply = new AbortController()
  /** What was typed and is not in the journal yet. */
  private readonly typed: string[] = []
  private onTyped?: () => void
  private wasStored = false

  static start(workbench: Workbench, start: Pick<SessionRecord, 'environment' | 'policy' | 'settings'>): LiveSession {
    const environment = workbench.plugins.environment(start.environment)
    const all = withTrainedSettings(workbench.workspace, environment, [start.policy], start.settings)
    decodingOf(start)
    const maxTokens = environment.maxTokens?.(configureEnvironment(workbench, start.environment, all).options, NO_TASK)
    if (maxTokens) all.maxTokens ??= maxTokens
    const settings = Object.keys(all).length > 0 ? all : undefined
    return new LiveSession(workbench, newSession({ ...start, settings, task: NO_TASK, seed: randomInt(2 ** 32) }))
  }

  static resume(workbench: Workbench, id: string): LiveSession {
    const record = workbench.workspace.sessions.find(id)
    if (!record) throw new UserError(`There is no session "${id}" in ${workbench.workspace.root}.`)
    if (workbench.plugins.environment(record.environment).external)
      throw new UserError(
        'Another program held this conversation, so only it can go on. Rate, fork or correct it here.',
      )
    return new LiveSession(workbench, record)
  }

  private constructor(
    workbench: Workbench,
    public record: SessionRecord,
  ) {
    super()
    this.resolver = { ...workbench, meter: sessionMeter(workbench, record.id) }
    this.configured = configureEnvironment(this.resolver, record.environment, record.settings)
    this.retry()
  }

  get spent(): Spend {
    return this.resolver.meter.spent
  }

  /** Text sent during a reply waits for its turn. A key in it is blanked, as on the screen and on disk. */
  send(text: string): void {
    if (this.request) {
      this.request.answer(withoutSecrets(text))
      return
    }
    this.typed.push(withoutSecrets(text))
    if (this.error) this.retry()
    else this.onTyped?.()
  }

  /** Ends the reply that is arriving and keeps what it has said. The session goes on. */
  cancelReply(): void {
    this.reply.abort()
    this.reply = new AbortController()
  }

  /** Replays the journal and goes on from its end, so that only the step that failed is done again. */
  retry(): void {
    this.close()
    this.attempt = new AbortController()
    const { signal } = this.attempt
    this.enter('working')
    this.play(signal).catch((error) => {
      if (!signal.aborted) this.enter('ended', messageOf(error))
    })
  }

  close(): void {
    this.attempt.abort()
    this.request?.answer('')
    this.onTyped?.()
  }

  private async play(signal: AbortSignal): Promise<void> {
    const latest = this.stored() ?? this.record
    this.record = { ...latest, journal: [...latest.journal] }
    if (latest.task === NO_TASK && !this.configured.environment.interactive) this.record.task = await this.drawTask()
    const { task, seed, journal } = this.record
    const { ending } = await playEpisode({
      ...this.configured,
      task,
      seed,
      journal,
      signal,
      decoding: decodingOf(this.record),
      cast: this.startCasting(signal),
      ask: () => this.ask(signal),
      confirm: (tool, input) => this.confirm(tool, input),
      onEntry: (entry) => {
        signal.throwIfAborted()
        this.keep(entry)
      },
      onText: (role, partial) => {
        this.partial = { role, ...partial }
        this.changed()
      },
      onShow: (blocks) => {
        this.blocks = blocks
        this.changed()
      },
    })
    if (!signal.aborted) this.finish(ending)
  }

  private async drawTask(): Promise<Task> {
    const tasks = await listTasks(this.resolver, this.configured, {
      split: 'train',
      limit: TASKS_TO_DRAW_FROM,
      policy: this.record.policy,
    })
    if (tasks.length === 0) throw new UserError(`${this.record.environment} has no tasks. Choose another environment.`)
    return tasks[randomInt(tasks.length)]
  }

  /** The model starts loading now, while the person types. */
  private startCasting(signal: AbortSignal): Play['cast'] {
    const { environment } = this.configured
    const mainRole = defaultRole(environment)
    const cast = makeCast(this.resolver, this.configured, mainRole, this.record.policy, {
      name: PERSON,
      act: (request) => this.askForAction(mainRole, request),
    })
    const load = async (role: string) => cast(role, this.record.task)
    if (!this.record.ending) {
      const speaker = Object.keys(environment.roles).find((role) => environment.roles[role].kind === 'chat')
      for (const role of new Set([mainRole, speaker ?? mainRole]))
        load(role).catch((error) => {
          if (!signal.aborted && this.state === 'waiting') this.enter('waiting', messageOf(error), this.request)
        })
    }
    return (role) => {
      if (environment.roles[role].kind !== 'chat')
        return load(role).then((policy) => sinceLastInput(policy, role, this.record))
      if (role !== mainRole) this.partial = { role, content: '' }
      const name = role === mainRole ? this.record.policy : defaultPolicy(this.resolver.config, this.configured, role)
      return cancellable(name, load(role), this.reply.signal)
    }
  }

  private askForAction(role: string, request: ActRequest): Promise<number[]> {
    return new Promise((resolve) => {
      const choice = choiceFor(this.configured.environment, role, request, (action) => resolve([action]))
      this.enter('waiting')
      this.choice = choice
      this.changed()
    })
  }

  /** Only what is typed once the question is shown can answer it. */
  private confirm(tool: string, input: unknown): Promise<string | undefined> {
    return new Promise((resolve) => {
      const answer = (text: string) => {
        this.enter('working')
        resolve(/^y(es)?$/i.test(text.trim()) ? undefined : text)
      }
      this.enter('waiting', undefined, { tool, input, answer })
    })
  }

  private async ask(signal: AbortSignal): Promise<string | null> {
    if (this.typed.length === 0 && !signal.aborted) {
      await new Promise<void>((resolve) => {
        this.onTyped = resolve
        this.enter('waiting')
      })
    }
    return signal.aborted ? null : this.typed[0]
  }

  private keep(entry: Entry): void {
    const { sessions } = this.resolver.workspace
    const stored = this.stored()
    if (!stored && this.wasStored) throw new Failure('This session has been deleted. Start a new one.')
    if (stored && stored.journal.length !== this.record.journal.length) {
      throw new Failure('This session has gone on in another window. Retry to catch up with it.')
    }
    const record = { ...this.record, journal: [...this.record.journal, entry], ending: undefined }
    if (stored) sessions.append(record.id, entry)
    else if (entry.kind === 'input' || !this.configured.environment.interactive) {
      sessions.create({ ...record, spent: costOf(this.spent) && this.spent })
      this.wasStored = true
    }
    if (entry.kind === 'input') this.typed.shift()
    this.record = record
    this.enter('working')
  }

  /** A failure is not stored as an ending, since the session can still be retried or resumed. */
  private finish(ending: Ending): void {
    if (ending.status === 'failed') throw new Failure(ending.error)
    const stored = this.stored()
    if (stored && stored.ending?.status !== ending.status) this.resolver.workspace.sessions.end(stored.id, ending)
    this.record = { ...this.record, ending }
    this.enter('ended')
  }

  private stored(): SessionRecord | undefined {
    const stored = this.resolver.workspace.sessions.find(this.record.id)
    this.wasStored ||= stored !== undefined
    return stored
  }

  private enter(state: LiveSession['state'], error?: string, request?: LiveSession['request']): void {
    this.state = state
    this.request = request
    this.error = error
    this.partial = undefined
    this.choice = undefined
    this.changed()
  }
}

/** Resumes a session with nobody at the keyboard, and plays it until it ends or needs more than `message`. */
export async function goOn(workbench: Workbench, id: string, message?: string): Promise<SessionRecord> {
  const live = LiveSession.resume(workbench, id)
  const settled = () =>
    new Promise<void>((resolve) =>
      live.state === 'working' ? live.subscribe(() => live.state !== 'working' && resolve()) : resolve(),
    )
  const known = live.record.journal.length
  const inputs = () => live.record.journal.filter(({ kind }) => kind === 'input').length
  const before = inputs()
  await settled()
  // A call that has only now been made is not the one that the message answers.
  const answers = Boolean(live.request) && live.record.journal.length === known
  if (message !== undefined && live.state === 'waiting' && !live.choice && (answers || !live.request)) {
    await new Promise<void>((resolve) => {
      live.subscribe(() => (live.state === 'working' || live.state === 'ended') && resolve())
      live.send(message)
    })
    await settled()
  }
  const { request, error, state } = live
  live.close()
  if (error) throw new Failure(error)
  if (request)
    workbench.onActivity({ text: `${questionOf(request)} To allow it: reins sessions resume ${id} yes`, isNote: true })
  if (message !== undefined && !answers && inputs() === before)
    throw new UserError(
      `The session took no message: it ${state === 'ended' ? 'has ended' : 'waits for a choice'}. Run "reins" to see it.`,
    )
  return live.record
}

export function questionOf({ tool, input }: Required<LiveSession>['request']): string {
  return `May ${tool} run with ${JSON.stringify(input)}?`
}

/** A session's spending is kept with it, so its cap holds over restarts and in every window that has it open. */
export function sessionMeter({ workspace: { sessions }, meter, maxCost }: Workbench, id: string): Meter {
  // A corpus can be embedded before the first message, which is what stores a session.
  const unstored = ledgerFrom()
  const ledger: Ledger = {
    spent: () => sessions.find(id)?.spent ?? unstored.spent(),
    add: (spend) => (sessions.find(id) ? sessions.addSpend(id, spend) : unstored.add(spend)),
  }
  // The config's cap is for each session, and the flag's for all that the command spends.
  return new Meter(() => meter.cap, ledger, maxCost === undefined ? undefined : meter)
}
