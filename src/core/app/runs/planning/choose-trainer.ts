import { describeOptions, parseOptions, type Settings, settingsFor, shareOf } from '../../../base/options.ts'
import type { Environment, Trainer } from '../../../contracts/index.ts'
import { chooseRole } from '../../names/environment.ts'
import type { Project } from '../../names/resolver.ts'

export interface Chosen {
  trainer: Trainer
  environment?: Environment
  numeric: boolean
  /** What holds unless the request says otherwise: what suits the environment, and over that the config. */
  usual: { options: Settings; steps?: number; result?: Trainer['result'] }
}

/** Finds the trainer that a name stands for with this role. */
export function chooseTrainer(
  { config, plugins }: Project,
  request: { trainer: string; environment?: string; role?: string; backend?: string },
): Chosen {
  const { role, backend } = request
  const named = plugins.trainer(request.trainer, false, backend)
  const { environments } = plugins
  // One that takes no rewards, or learns from sessions, is made for the environment that suits it.
  const isMadeFor = (roles: Environment['roles']) =>
    (named.learnsFromSessions || !named.uses.includes('rewards')) &&
    Object.values(roles).some((each) => named.takesRole?.(each))
  const usualEnvironment =
    environments.find(({ roles }) => role && role in roles) ??
    environments.find(({ suits, roles }) => suits?.[named.name] && isMadeFor(roles)) ??
    environments[0]
  const name = named.uses.includes('environment') ? (request.environment ?? usualEnvironment?.name) : undefined
  const environment = name === undefined ? undefined : plugins.environment(name)
  const numeric = environment?.roles[chooseRole(environment, role)].kind === 'numeric'
  const trainer = plugins.trainer(named.name, numeric, backend)

  const { steps, result, ...suited } = environment?.suits?.[named.name] ?? {}
  const shared = { ...suited, ...config.options[named.name] }
  const options = shareOf(shared, trainer.options, plugins.variantOptions(named.name))
  return { trainer, environment, numeric, usual: { options, steps, result } }
}

/** The trainer's checked options: the usual ones, overridden by `settings`. */
export function trainerOptions({ trainer, usual }: Pick<Chosen, 'trainer' | 'usual'>, settings: Settings): Settings {
  const given = settingsFor(trainer.name, settings, true)
  return parseOptions(trainer.name, trainer.options, { ...usual.options, ...given }) as Settings
}

/** The options whose values are left for the trainer to choose. */
export function automaticOptions({ trainer, usual }: Pick<Chosen, 'trainer' | 'usual'>, settings: Settings): string[] {
  const given = { ...usual.options, ...settingsFor(trainer.name, settings, true) }
  return describeOptions(trainer.options).flatMap(({ name, automatic }) => (automatic && !(name in given) ? name : []))
}
