/** Gives models, runs and endpoints an OpenAI-compatible API. */
import { randomInt } from 'node:crypto'
import { UserError } from '../../base/errors.ts'
import { parseOptions, refuseStraySettings, type Settings, settingsFor } from '../../base/options.ts'
import { asStored } from '../../base/secrets.ts'
import type { Decoding, Message, Policy } from '../../contracts/index.ts'
import { Refusal } from '../../episodes/api/call.ts'
import { newKey, openApi, type Service } from '../../episodes/api/server.ts'
import { withOwnCallIds, withTools } from '../../episodes/threads.ts'
import { DECODING_OPTIONS, DEFAULT_DECODING } from '../names/environment.ts'
import { endpointBehind, endpointNamed, factsOf, resolvePolicy } from '../names/policies.ts'
import { trainedSettings } from '../playing/inherit.ts'
import type { Workbench } from '../workbench.ts'
import { takeFeedback } from './feedback.ts'
import { Recorder } from './recorder.ts'

export interface ServeRequest {
  /** With none, it is the default model. */
  models: string[]
  host: string
  port: number
  record?: boolean
  /** The decoding for calls that give none. */
  settings?: Settings
}

export interface Serving {
  url: string
  key: string
  models: string[]
  readonly calls: number
  close(): Promise<void>
}

interface Offered {
  policy: Policy & Required<Pick<Policy, 'reply'>>
  decoding: Decoding
  system?: string
}

const LOCAL_TOKENS = 1024
const SHORTEST_KEY = 16

export async function serve(workbench: Workbench, request: ServeRequest): Promise<Serving> {
  const { workspace, config } = workbench
  const key = process.env.REINS_API_KEY || newKey()
  if (key.length < SHORTEST_KEY)
    throw new UserError(`REINS_API_KEY is too short to be a key. Give ${SHORTEST_KEY} characters or more, or unset it.`)
  const models = request.models.length > 0 ? [...new Set(request.models)] : [config.defaultModel]
  const recorder = request.record ? new Recorder() : undefined
  if (recorder) workspace.sessions.writeWithoutReading()
  const offered = new Map<string, Offered>()
  let calls = 0

  const service: Service = {
    models,
    feedback: (body) => takeFeedback(workspace, recorder, body),

    async answer({ model: asked = '', decoding: given, seed = randomInt(2 ** 31), ...call }, { id, ...how }) {
      // A program that knows nothing of Reins asks for some other maker's model.
      const model = models.length === 1 ? models[0] : asked
      const found = offered.get(model)
      if (!found)
        throw new Refusal(404, 'model_not_found', `"${asked}" is not served. Choose one of: ${models.join(', ')}.`)
      const { policy, decoding, system } = found
      const opening: Message[] =
        system && call.messages[0].role !== 'system' ? [{ role: 'system', content: system }] : []
      const messages = asStored(withTools([...opening, ...call.messages], call.tools))
      const replied = await policy.reply({ ...call, ...how, messages, decoding: { ...decoding, ...given }, seed })
      const { message, finish, usage } = withOwnCallIds(replied, id)
      calls++
      const said = { id, message, finish, usage, model, revision: policy.revision }
      if (recorder && (finish !== 'cancelled' || message.content))
        workspace.sessions.grow([recorder.add(messages, said)])
      return said
    },
  }

  // A port that is taken is told of before a model has taken minutes to load.
  await (await openApi(request.host, request.port)).close()
  for (const name of models) offered.set(name, await offer(workbench, name, request.settings))
  const api = await openApi(request.host, request.port)
  api.admit(key, service)
  return {
    url: api.url,
    key,
    models,
    get calls() {
      return calls
    },
    close: api.close,
  }
}

async function offer(workbench: Workbench, name: string, settings: Settings = {}): Promise<Offered> {
  const { config, plugins, workspace } = workbench
  refuseStraySettings(settings, ['decoding'])
  const usual = endpointNamed(config, endpointBehind(workbench, name))
    ? { temperature: 1, topP: 1, maxTokens: factsOf(workbench, name).replyTokens.most }
    : { ...DEFAULT_DECODING, maxTokens: LOCAL_TOKENS }
  const decoding = parseOptions('decoding', DECODING_OPTIONS, { ...usual, ...settingsFor('decoding', settings, true) })
  const policy = await resolvePolicy(workbench, name)
  const reply = policy.reply?.bind(policy)
  if (!reply) throw new UserError(`${name} cannot chat. Choose a language model.`)
  const systems = plugins.environments.map((each) => trainedSettings(workspace, each, name)?.[`${each.name}.system`])
  return { policy: { ...policy, reply }, decoding, system: systems.find((each) => typeof each === 'string') }
}
