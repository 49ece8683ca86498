import { UserError } from '../../base/errors.ts'
import type { Calls } from '../../contracts/index.ts'
import { readableSpec } from '../../store/runs/folder.ts'
import { callsBefore } from '../cost/calls.ts'
import { chooseRole, configureEnvironment, DEFAULT_DECODING, defaultRole } from '../names/environment.ts'
import type { Resolver } from '../names/resolver.ts'
import { withTrainedSettings } from '../playing/inherit.ts'
import { repliesOf } from './consent.ts'
import { type Pair, PairSampler } from './pairs.ts'
import { PromptPicker } from './prompts.ts'

/** The members of a team write plans and code, which a chat's limit would always cut off. */
const TEAM_TOKENS = 256

/** What to review. */
export interface Subject {
  environment: string
  /** The default is the environment's main role or, if that does not chat, whichever chat role is asked first. */
  role?: string
  models: [string, string]
  /** A dataset's name or a file, in place of the environment's prompts. */
  data?: string
}

export interface PairSource {
  /** Resolves with what makes the next pair. If that fails, the fault may be this one prompt's. */
  next(): Promise<() => Promise<Pair>>
  /** Hears of pairs that were passed over for more useful ones. */
  putBack?(pairs: Pair[]): void
}

/** Resolves when the calls that a pair takes may be made. */
export type MayCall = (perPair: Calls[]) => Promise<void>

/** A source has nothing more to give. */
export class Exhausted extends UserError {}

export function isComparison({ models }: Subject): boolean {
  return models[0] !== models[1]
}

/** Two new replies to each of an environment's prompts. */
export function sampledSource(resolver: Resolver, subject: Subject, signal: AbortSignal, mayCall: MayCall): PairSource {
  const { workspace, plugins } = resolver
  const played = plugins.environment(subject.environment)
  const settings = withTrainedSettings(workspace, played, subject.models)
  if (played.external) {
    const key = `${played.name}.${played.dataOption}`
    const trainedOn = subject.models.map((model) => readableSpec(workspace, model.split('@')[0])?.settings[key])
    const file = subject.data ?? trainedOn.find(Boolean)
    if (file) settings[key] = file
  }
  const configured = configureEnvironment(resolver, subject.environment, settings)
  const { name: environment, roles } = configured.environment
  const isTeam = roles[defaultRole(configured.environment)].kind !== 'chat'
  const role = isTeam && !subject.role ? undefined : chooseRole(configured.environment, subject.role)
  if (!Object.entries(roles).some(([name, { kind }]) => kind === 'chat' && name === (role ?? name))) {
    throw new UserError(`${role ?? environment} has no replies to compare. Choose an environment with a chat role.`)
  }
  const picker = new PromptPicker(resolver, configured, role, subject.models, signal)
  const sampler = new PairSampler(resolver, subject.models, signal)
  const earlier = role ? callsBefore(resolver, { configured, role, tasks: [], decoding: DEFAULT_DECODING }) : []
  return {
    async next() {
      await mayCall([...repliesOf(subject.models), ...earlier])
      await sampler.load()
      const pick = await picker.next()
      if (!pick) throw new Exhausted('No prompt is left to vote on. Ask something new in a session, then retry.')
      const { role, prompt, split } = pick
      return async () => ({
        environment,
        role,
        prompt,
        ...(split && { split }),
        shown: await sampler.sample(pick, isTeam ? TEAM_TOKENS : 0),
      })
    },
  }
}
