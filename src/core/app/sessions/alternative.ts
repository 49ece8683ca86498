import { randomInt } from 'node:crypto'
import { Failure, UserError } from '../../base/errors.ts'
import { seedFrom } from '../../base/random.ts'
import type { ChatRequest, Turn } from '../../contracts/index.ts'
import { contextOf } from '../../contracts/journal.ts'
import { type ConfiguredEnvironment, type Play, playEpisode } from '../../episodes/play.ts'
import { PERSON } from '../../store/feedback.ts'
import { IMPORTED, type SessionRecord } from '../../store/sessions.ts'
import type { Config } from '../config/load.ts'
import { defaultPolicy, makeCast } from '../names/cast.ts'
import { configureEnvironment, defaultRole } from '../names/environment.ts'
import type { Workbench } from '../workbench.ts'
import { decodingOf, SESSION_DECODING, sessionMeter } from './live.ts'

/** After the session's own. A reply that comes out the same is no alternative, so each further try is hotter. */
const HOTTER = [1, 1.2]

export interface Sampling extends Pick<ChatRequest, 'signal' | 'onText'> {
  /** Who replies, if not whoever gave the original. */
  model?: string
}

/** Another reply to exactly what `turn` was given. Only its cost is stored, which counts towards the session. */
export async function sampleAlternative(
  workbench: Workbench,
  record: SessionRecord,
  turn: Turn,
  { model, signal, onText }: Sampling = {},
): Promise<Turn> {
  const resolver = { ...workbench, meter: sessionMeter(workbench, record.id) }
  const configured = configureEnvironment(resolver, record.environment, record.settings)
  const { task } = record
  const person = { name: PERSON, act: () => [] }
  const cast = makeCast(resolver, configured, defaultRole(configured.environment), record.policy, person)
  const { kind, id, role, thread, sent } = turn
  const spoke = turn.model === PERSON ? speakerOf(resolver.config, configured, record, role) : turn.model
  const name = model ?? (spoke === IMPORTED ? resolver.config.defaultModel : spoke)
  const policy = await makeCast(resolver, configured, role, name)(role, task)
  if (!policy.reply) throw new UserError(`${policy.name} cannot chat. Choose a language model.`)

  const messages = contextOf(record, turn)
  const allowedPrefixes = configured.environment.external
    ? undefined
    : await prefixesAt(configured, record, turn, cast.isNamed)
  const usual = decodingOf(record)
  for (const temperature of [usual.temperature, ...HOTTER]) {
    const decoding = { ...usual, temperature }
    const request = { messages, tools: messages[0]?.tools, allowedPrefixes, decoding, seed: randomInt(2 ** 31) }
    const reply = await policy.reply({ ...request, signal, onText })
    signal?.throwIfAborted()
    const alternative = { kind, id, role, thread, sent, ...reply, model: policy.name, revision: policy.revision }
    if (gistOf(alternative) !== gistOf(turn)) return alternative
  }
  throw new Failure(`${policy.name} gave the same reply ${HOTTER.length + 1} more times. Correct it instead.`)
}

/** Who would have given a reply that the person wrote. */
function speakerOf(
  config: Config,
  configured: ConfiguredEnvironment,
  { policy, journal }: SessionRecord,
  role: string,
): string {
  if (role === defaultRole(configured.environment)) return policy
  const spoken = journal.findLast(
    (entry): entry is Turn => entry.kind === 'turn' && entry.role === role && entry.model !== PERSON,
  )
  return spoken?.model ?? defaultPolicy(config, configured, role)
}

/**
 * How the environment constrained the turn is not in the journal. So the episode is replayed without that one entry,
 * as far as the request for it.
 */
async function prefixesAt(
  configured: ConfiguredEnvironment,
  { task, journal, seed }: SessionRecord,
  turn: Turn,
  isNamed: Play['cast']['isNamed'],
): Promise<ChatRequest['allowedPrefixes']> {
  let allowedPrefixes: ChatRequest['allowedPrefixes']
  const halt = (): never => {
    throw new Error('The replay has gone as far as it needs to.')
  }
  function reply(request: ChatRequest): never {
    if (request.seed === seedFrom(seed, turn.id)) allowedPrefixes = request.allowedPrefixes
    return halt()
  }
  await playEpisode({
    ...configured,
    task,
    seed,
    journal: journal.filter(({ id }) => id !== turn.id),
    decoding: SESSION_DECODING,
    cast: Object.assign(() => ({ name: 'replay', reply, act: halt }), { isNamed }),
    onEntry: halt,
  })
  return allowedPrefixes
}

/** What a reply says and calls. The ids of calls differ from one sample to the next. */
function gistOf({ message: { content, toolCalls = [] } }: Turn): string {
  return JSON.stringify([content.trim(), toolCalls.map((call) => [call.name, call.arguments])])
}
