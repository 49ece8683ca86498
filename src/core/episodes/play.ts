import { setMaxListeners } from 'node:events'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { messageOf, UserError } from '../base/errors.ts'
import { Callee, CutShort, refuseEnded } from '../base/plugin-calls.ts'
import { Random, seedFrom } from '../base/random.ts'
import type {
  Block,
  ChatRequest,
  Decoding,
  Ending,
  Entry,
  Environment,
  Episode,
  Models,
  NumericRole,
  Policy,
  Role,
  Stage,
  Task,
} from '../contracts/index.ts'
import { Journal } from '../contracts/journal.ts'
import { completions, type Speak, serveRole } from './completions.ts'
import { converse } from './conversation.ts'
import { LengthLimit } from './length-limit.ts'
import { checkedAction, checkedAllowed, checkedObservation } from './numbers.ts'
import {
  BrokenEnvironment,
  checkedBlocks,
  checkedCompletion,
  checkedJson,
  checkedReply,
  shown,
  withUsage,
} from './shapes.ts'
import { type OwnTool, ownTools } from './tools.ts'

/** An environment with its options checked. */
export interface ConfiguredEnvironment {
  environment: Environment
  options: unknown
  models?: Models
  rows?: Stage['rows']
  folder?: Stage['folder']
  ratings?: Stage['ratings']
  progress?: Stage['progress']
  /** The config's. Unless someone `isWatching`, only those that it allows. */
  tools?(isWatching: boolean): Promise<OwnTool[]>
  /** Who fills the roles that the policy under test does not, by role. */
  cast?: Record<string, string>
  /** The roles that `--set` gave away, which the policy under test does not take over as it does the config's. */
  pinned?: string[]
}

export interface Play extends Omit<ConfiguredEnvironment, 'cast'> {
  task: Task
  /** Says who fills each role. */
  cast: { (role: string, task: Task): Policy | Promise<Policy>; isNamed?(role: string, task: Task): Promise<boolean> }
  decoding: Decoding
  seed: number
  signal?: AbortSignal
  /** An earlier record of the episode. It is replayed without asking anyone, and play goes on live from its end. */
  journal?: Entry[]
  /** The person at the keyboard, if there is one. */
  ask?(): Promise<string | null>
  /** Asks them whether a tool may run. It gives nothing if so, and otherwise what they said. */
  confirm?(tool: string, input: unknown): Promise<string | undefined>
  /** Called for each new entry before the environment hears of it. Throwing fails the episode. */
  onEntry?(entry: Entry): void
  onText?(role: string, partial: { content: string; reasoning?: string }): void
  onShow?(blocks: Block[]): void
  onError?(error: unknown): void
}

/** Thrown through the environment's code by `stage.truncate`. */
class Truncation {
  constructor(readonly ending: Ending) {}
}

/** Every episode that is under way may be listening to it. */
const NEVER_ABORTED = new AbortController().signal
setMaxListeners(0, NEVER_ABORTED)

const TAKE_SIGNAL = Symbol('take signal')
type SignalSource = { [TAKE_SIGNAL](): AbortSignal }
/** All stages share this getter. With one each, V8 would make every call to a stage slower. */
const SIGNAL = {
  enumerable: true,
  get(this: SignalSource): AbortSignal {
    return this[TAKE_SIGNAL]()
  },
}

/** Enough of an endless episode to see the loop that it was in. */
const ENDLESS_ENTRIES = 1000

const MISUSED_STAGE = /(reading '|\.)(chat|act|ask|reward|effect|show|random|options)('| is not)/

/** Plays one task to its end. The episode's ending says what happened, so it throws only `CutShort`. */
export async function playEpisode(play: Play): Promise<Episode> {
  const { environment, task, seed, signal } = play
  const journal = new Journal(play.journal, play.onEntry)
  const limit = new LengthLimit()
  const warnings: string[] = []
  let ending: Ending
  const callee = new Callee(`The environment ${environment.name}`)
  try {
    const result = await callee.call(() => environment.run(task, makeStage(play, journal, limit, callee, warnings)))
    ending = { status: 'done', result: checkedJson(`The result of ${environment.name}`, result ?? null) }
  } catch (thrown) {
    const isMisuse = thrown instanceof TypeError && MISUSED_STAGE.test(thrown.message)
    const error = isMisuse ? withUsage(thrown, callee.subject, 'run(task, stage)') : thrown
    if (error instanceof CutShort) throw error
    if (error instanceof Truncation) ending = error.ending
    else if (signal?.aborted) ending = { status: 'cancelled' }
    else {
      ending = {
        status: 'failed',
        error: messageOf(error),
        ...(error instanceof BrokenEnvironment && { broken: true }),
      }
      // The stack of the error that was thrown holds on to the whole journal.
      play.onError?.(limit.isPassed ? new UserError(ending.error) : error)
    }
  }
  limit.close()
  if (warnings.length > 0 && (ending.status === 'done' || ending.status === 'truncated')) ending.warnings = warnings
  const entries = limit.isPassed ? journal.entries.slice(0, ENDLESS_ENTRIES) : journal.entries
  return { environment: environment.name, task, seed, journal: entries, ending }
}

export function warningsOf({ ending }: Episode): string[] {
  return ('warnings' in ending && ending.warnings) || []
}

function makeStage(play: Play, journal: Journal, limit: LengthLimit, callee: Callee, warnings: string[]): Stage {
  const { environment, task, decoding, seed, signal = NEVER_ABORTED, onText } = play
  const policyRandom = new Random(~seed)
  const histories: Record<string, number[][]> = {}

  let own: AbortSignal | undefined
  const takeSignal = () => (own ??= play.signal ? AbortSignal.any([play.signal, callee.signal]) : callee.signal)

  /** Each turn starts with this, so an environment that has been abandoned takes no more. */
  function requireGoing(): void {
    refuseEnded()
    signal.throwIfAborted()
  }

  function requireRole(role: string, kind?: Role['kind']): Role {
    const found = environment.roles[role]
    if (!found || (kind && found.kind !== kind)) {
      const roles = Object.entries(environment.roles).map(([name, each]) => `${name} (${each.kind})`)
      throw new UserError(
        `The ${environment.name} environment uses "${role}", which is not one of its ${kind ?? 'own'} roles. Give the stage one of these first: ${roles.join(', ')}.`,
      )
    }
    return found
  }

  function speakerOf(role: string): Speak {
    return async (turn, { maxTokens = Infinity, signal: own, onText: onOwnText, ...request }) => {
      requireGoing()
      const policy = await callee.waitFor(play.cast(role, task))
      if (!policy.reply)
        throw new UserError(`${policy.name} cannot fill the chat role "${role}". Choose a language model.`)
      const onEach: ChatRequest['onText'] = (partial) => {
        onText?.(role, partial)
        onOwnText?.(partial)
      }
      const replying = policy.reply({
        ...request,
        decoding: maxTokens < decoding.maxTokens ? { ...decoding, maxTokens } : decoding,
        signal: own && play.signal ? AbortSignal.any([play.signal, own]) : (own ?? signal),
        seed: seedFrom(seed, turn),
        onText: (onText ?? onOwnText) && onEach,
      })
      const reply = checkedReply(policy.name, await callee.waitFor(replying))
      requireGoing()
      return { ...reply, model: policy.name, revision: policy.revision }
    }
  }

  let completers: Record<string, ReturnType<typeof completions>> | undefined
  function completerOf(role: string): ReturnType<typeof completions> {
    requireRole(role, 'chat')
    completers ??= {}
    completers[role] ??= completions(role, journal, speakerOf(role))
    return completers[role]
  }

  const stage: Omit<Stage, 'signal'> & SignalSource = {
    options: play.options,
    models: waitedFor(callee, play.models ?? NO_MODELS),
    random: new Random(seed).next,

    async rows(data) {
      if (!play.rows) throw new UserError(`The dataset "${data}" cannot be opened here.`)
      return callee.waitFor(play.rows(data))
    },

    async folder(path) {
      if (!play.folder) throw new UserError(`The folder "${path}" cannot be opened here.`)
      return callee.waitFor(play.folder(path))
    },

    ratings: (role) => play.ratings?.(role) ?? [],

    progress(text, done, total) {
      callee.moved()
      play.progress?.(text, done, total)
    },

    async act(role, given, mask) {
      const spaces = requireRole(role, 'numeric') as NumericRole
      const id = journal.nextId('act', role)
      histories[role] ??= []
      const earlier = journal.recall('action', id)
      if (earlier) {
        histories[role].push(earlier.observation)
        return earlier.action.slice()
      }
      let seen = checkedObservation(role, spaces.observation, given)
      const allowed = checkedAllowed(role, spaces, mask)
      histories[role].push(seen)
      if (limit.step(seen)) await callee.waitFor(nextTurn())
      requireGoing()
      // Waiting on a value that is already there slows a fast simulator.
      const cast = play.cast(role, task)
      const policy = cast instanceof Promise ? await callee.waitFor(cast) : cast
      if (!policy.act)
        throw new UserError(`${policy.name} cannot fill the numeric role "${role}". Choose another policy.`)
      if (policy.inputs && spaces.grownFrom?.includes(policy.inputs)) {
        seen = seen.slice(0, policy.inputs)
        histories[role].splice(-1, 1, seen)
      }
      const chosen = policy.act({
        observation: Object.isFrozen(given) && given.length === seen.length ? given : seen.slice(),
        allowed: allowed?.slice(),
        history: histories[role],
        random: policyRandom.next,
      })
      const action = checkedAction(policy.name, chosen instanceof Promise ? await callee.waitFor(chosen) : chosen)
      return journal.add({ kind: 'action', id, role, observation: seen, allowed, action }).action.slice()
    },

    chat(role, setup = {}) {
      requireRole(role, 'chat')
      return converse(role, setup, journal, speakerOf(role))
    },

    complete: async (role, request) => (await completerOf(role)(checkedCompletion(role, request))).message,

    async serve(role, maxCalls = Infinity) {
      if (!environment.external)
        throw new BrokenEnvironment(
          `${environment.name} serves a role, so it cannot be replayed. Give it external: true.`,
        )
      return serveRole(role, completerOf(role), maxCalls)
    },

    tools() {
      const first = play.journal?.find((entry) => entry.kind === 'turn')
      const open = async () => (await callee.waitFor(play.tools?.(Boolean(play.confirm)))) ?? []
      return ownTools(open, first && (first.sent[0]?.tools ?? []), async (name, input) => {
        const objection = await callee.waitFor(play.confirm ? play.confirm(name, input) : 'nobody is there to ask')
        requireGoing()
        return objection
      })
    },

    isCast: async (role) => (await play.cast.isNamed?.(role, task)) ?? false,

    async ask() {
      const id = journal.nextId('input')
      const earlier = journal.recall('input', id)
      if (earlier) return earlier.text
      const text = (await callee.waitFor(play.ask?.())) ?? null
      signal.throwIfAborted()
      return text === null ? null : journal.add({ kind: 'input', id, text }).text
    },

    async effect(name, run) {
      if (typeof run !== 'function')
        throw new BrokenEnvironment("stage.effect takes a name and a function: stage.effect('page', async () => …).")
      const id = journal.nextId('effect', name)
      // The journal has a copy of its own, since the environment may go on to change the value.
      const earlier = journal.recall('effect', id)
      if (earlier) return structuredClone(earlier.value) as Awaited<ReturnType<typeof run>>
      const value = checkedJson(`The value of the effect "${name}"`, await run())
      refuseEnded()
      callee.moved()
      journal.add({ kind: 'effect', id, name, value: structuredClone(value) })
      return value
    },

    reward(role, value) {
      requireRole(role)
      if (!Number.isFinite(value))
        throw new UserError(`The ${environment.name} environment gave the reward ${value}, which is not a number.`)
      const id = journal.nextId('reward', role)
      if (!journal.recall('reward', id)) journal.add({ kind: 'reward', id, role, value })
    },

    truncate(role, given) {
      const spaces = requireRole(role)
      const observation = spaces.kind === 'numeric' ? checkedObservation(role, spaces.observation, given) : given
      throw new Truncation({ status: 'truncated', role, observation })
    },

    show(draw) {
      if (typeof draw !== 'function')
        throw new BrokenEnvironment(
          `stage.show was given ${shown(draw)}. Give it a function: stage.show(() => blocks).`,
        )
      play.onShow?.(checkedBlocks('show', draw()))
    },

    note(blocks) {
      // Stored sessions have their notes under these ids, from when a note was an effect.
      const id = journal.nextId('effect', 'note')
      if (!journal.recall('note', id))
        journal.add({ kind: 'note', id, blocks: structuredClone(checkedBlocks('note', blocks)) })
    },

    warn(text) {
      if (!warnings.includes(`${text}`)) warnings.push(`${text}`)
    },

    [TAKE_SIGNAL]: takeSignal,
  }
  return Object.defineProperty(stage, 'signal', SIGNAL) as Stage & SignalSource
}

/** Answers every request for a model with `refuse`. */
export function withoutModels(refuse: (name: string) => Promise<never>): Models {
  return { has: () => false, policy: refuse, classifier: refuse, embedder: refuse }
}

const NO_MODELS = withoutModels(async (name) => {
  throw new UserError(`The model "${name}" cannot be opened here.`)
})

/** The same models, but the time that they take to load and to reply is not held against the plugin that waits. */
export function waitedFor(callee: Callee, models: Models): Models {
  return {
    has: models.has,
    classifier: async (name) => callee.waitFor(models.classifier(name)),
    embedder: async (name) => callee.waitFor(models.embedder(name)),
    policy: async (name) => {
      const policy = await callee.waitFor(models.policy(name))
      const reply = policy.reply?.bind(policy)
      return reply ? { ...policy, reply: async (request) => callee.waitFor(reply(request)) } : policy
    },
  }
}
