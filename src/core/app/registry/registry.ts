import { parse } from 'node:path'
import { UserError } from '../../base/errors.ts'
import { parseOptions, type Settings } from '../../base/options.ts'
import type { Backend, Environment, Format, Plugin, Reward, Trainer, TrainerTraits } from '../../contracts/index.ts'
import type { RunSpec } from '../../store/runs/spec.ts'

export const KINDS = ['environment', 'reward', 'trainer'] as const

export type Kind = (typeof KINDS)[number]

/** One entry of the config's `plugins`: either the plugin, or why it could not be used. */
export interface Loaded {
  source: string
  plugin?: Plugin
  error?: string
}

type TrainerName = Pick<RunSpec, 'trainer' | 'numeric' | 'backend'>

/** The names of what a plugin provides of one kind. */
export function namesIn(plugin: Plugin | undefined, kind: Kind): string[] {
  return plugin?.[`${kind}s`]?.map(({ name }) => name) ?? []
}

/** Tells a backend's trainer from Reins's own of the same name. */
export function labelOf({ name, backend }: { name: string; backend?: Backend }): string {
  return backend ? `${name} --backend ${backend.name}` : name
}

/** Everything that the plugins provide, by name. */
export class Registry {
  readonly environments: Environment[]
  readonly rewards: Reward[]
  /** Those that need no `--backend`. */
  readonly trainers: Trainer[]
  readonly backendTrainers: Trainer[]
  readonly backends: Backend[]
  /** The user's own come first. The built-in ones follow whether or not the config lists them, so a file always reads alike. */
  readonly formats: Format[]

  constructor(
    readonly loaded: Loaded[],
    builtIns: Plugin[] = [],
    /** The sources that are switched off, and the built-ins that are not listed. */
    readonly off: string[] = [],
  ) {
    this.environments = loaded.flatMap(({ plugin }) => plugin?.environments ?? [])
    this.rewards = loaded.flatMap(({ plugin }) => plugin?.rewards ?? [])
    // Those that come with an environment are made for it, so the general ones are offered first.
    const bundled = ({ plugin }: (typeof loaded)[number]) => Number(Boolean(plugin?.environments))
    const trainers = loaded.toSorted((a, b) => bundled(a) - bundled(b)).flatMap(({ plugin }) => plugin?.trainers ?? [])
    this.trainers = trainers.filter(({ backend }) => !backend)
    this.backendTrainers = trainers.filter(({ backend }) => backend)
    this.backends = [...new Set(trainers.flatMap(({ backend }) => backend ?? []))]
    const own = loaded.flatMap(({ plugin }) => (plugin && !builtIns.includes(plugin) ? plugin : []))
    this.formats = [...own, ...builtIns].flatMap(({ formats = [] }) => formats)
  }

  environment(name: string): Environment {
    return this.find('environment', this.environments, name)
  }

  reward(name: string): Reward {
    return this.find('reward', this.rewards, name)
  }

  backend(name: string): Backend {
    return this.find('backend', this.backends, name)
  }

  trainer(name: string, numeric = false, backend?: string): Trainer {
    const trainers = this.trainersOn(backend)
    const kind = backend === undefined ? 'trainer' : `${this.backend(backend).name} trainer`
    const isNamed = (each: Trainer) => each.name === name
    if (!trainers.some(isNamed) && this.trainers.some(isNamed)) {
      const others = trainers.map((each) => each.name).join(', ')
      throw new UserError(`${name} does not run on ${backend}. Leave out --backend, or choose one of: ${others}.`)
    }
    const trainer = this.find(kind, trainers, name)
    return (numeric && trainer.numeric) || trainer
  }

  /** The trainer of a run, unless its plugin is gone. */
  trainerOf({ trainer, numeric, backend }: TrainerName): Trainer | undefined {
    const isKnown = this.trainersOn(backend).some(({ name }) => name === trainer)
    return isKnown ? this.trainer(trainer, numeric, backend) : undefined
  }

  /** What a run's trainer says that its options mean. */
  traitsOf(spec: TrainerName & { options: Settings }): TrainerTraits {
    const trainer = this.trainerOf(spec)
    return trainer?.traits?.(parseOptions(trainer.name, trainer.options, spec.options)) ?? {}
  }

  /** The options of every trainer that goes by this name. */
  variantOptions(name: string): Trainer['options'][] {
    const variants = [...this.trainers, ...this.backendTrainers].filter((each) => each.name === name)
    return variants.flatMap(({ options, numeric }) => [options, numeric?.options])
  }

  private trainersOn(backend?: string): Trainer[] {
    return backend === undefined ? this.trainers : this.backendTrainers.filter((each) => each.backend?.name === backend)
  }

  private find<T extends { name: string }>(kind: string, among: T[], name: string): T {
    const found = among.find((each) => each.name === name)
    if (found) return found
    const names = among.map((each) => each.name).join(', ')
    const known = names ? `The ${kind}s are: ${names}.` : `No plugin in the config offers one.`
    const failed = this.loaded.filter(({ error }) => error)
    const own = failed.find(({ source }) => parse(source).name === name)
    const causes = (own ? [own] : failed).map(({ source, error }) => ` ${source} failed to load: ${error}`)
    throw new UserError(`There is no ${kind} "${name}".${own ? '' : ` ${known}`}${causes.join('')}`)
  }
}
