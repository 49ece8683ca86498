/** What `--set` means in the TUI: each value stands in for the config's, and is handed to whatever is started. */
import { CAST, DECODING_OPTIONS, OTHERS } from '../../core/app/names/environment.ts'
import type { Project } from '../../core/app/names/resolver.ts'
import { describeOptions, type Settings } from '../../core/base/options.ts'
import type { Trainer } from '../../core/contracts/index.ts'
import type { Shell } from './shell.ts'

/** A bare name is an option of decoding, and of every trainer that has it. Returns the keys that nothing has. */
export function applySettings({ config, plugins }: Project, settings: Settings): string[] {
  const unknown: string[] = []
  const trainers = plugins.trainers.flatMap((trainer) =>
    [trainer, trainer.numeric ?? []].flat().map(({ options }) => ({ name: trainer.name, options })),
  )
  for (const [key, value] of Object.entries(settings)) {
    const [option, owner] = key.split(/\.(.*)/s, 2).reverse()
    const candidates = owner
      ? [...plugins.environments, ...plugins.rewards, ...trainers].filter(({ name }) => name === owner)
      : trainers
    const having = candidates.filter(({ options }) => has(options, option))
    const owners = owner === CAST ? [CAST] : having.map(({ name }) => name)
    if (owners.length === 0 && !(key in DECODING_OPTIONS.shape)) unknown.push(key)
    for (const name of owners) config.options[name] = { ...config.options[name], [option]: value }
  }
  return unknown
}

/**
 * Those that reach the plugins that are named, as in a list of rewards with their weights. An environment brings its
 * own rewards and its cast, and a trainer takes the bare names that it has.
 */
export function settingsOf({ workbench: { plugins }, settings }: Shell, names: (string | undefined)[]): Settings {
  const named = <T extends { name: string }>(all: T[]) => all.filter(({ name }) => names.includes(name))
  const environments = named(plugins.environments)
  const owners = [...names, ...environments.flatMap(({ rewards = [] }) => rewards)].map((name) => name?.split(':')[0])
  const reaching = Object.entries(settings).flatMap(([key, value]) => {
    const [owner, option] = key.split('.')
    if (option === undefined)
      return named(plugins.trainers).flatMap(({ name, options }) =>
        has(options, key) ? [[`${name}.${key}`, value]] : [],
      )
    const isCast = owner === CAST && environments.some(({ roles }) => option === OTHERS || option in roles)
    return isCast || owners.includes(owner) ? [[key, value]] : []
  })
  return Object.fromEntries(reaching)
}

function has(options: Trainer['options'], key: string): boolean {
  return describeOptions(options).some(({ name }) => name === key)
}

export function decodingIn(settings: Settings): Settings {
  return Object.fromEntries(Object.entries(settings).filter(([key]) => key in DECODING_OPTIONS.shape))
}

export function asPairs(settings: Settings): string[] {
  return Object.entries(settings).map(([key, value]) => `${key}=${value}`)
}
