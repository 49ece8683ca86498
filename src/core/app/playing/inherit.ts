/** A run plays with the options that its environment had when it was trained, such as a system prompt. */
import { statSync } from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import { type Settings, settingsFor } from '../../base/options.ts'
import { asStored } from '../../base/secrets.ts'
import type { Environment } from '../../contracts/index.ts'
import { findExported } from '../../store/runs/exported.ts'
import { readableSpec, SPEC } from '../../store/runs/folder.ts'
import type { Workspace } from '../../store/workspace.ts'
import type { Config } from '../config/load.ts'
import { CAST } from '../names/environment.ts'

/** Options such as `allowUnsandboxed` are never inherited, since the run may be somebody else's. */
export const PERMISSION = /\ballow[A-Z]/

/** What the config gives the environment, for a run to keep, since the config may change. A key stays in the config. */
export function configuredSettings({ options }: Config, environment: Environment): Settings {
  const isKept = (value: unknown) => isDeepStrictEqual(JSON.parse(JSON.stringify(asStored([value]))), [value])
  return inheritable(
    environment,
    Object.entries(options[environment.name] ?? {}).filter(([, value]) => isKept(value)),
  )
}

/** Nothing, unless `policy` is a run, or an exported one, that was trained in this environment. */
export function trainedSettings(workspace: Workspace, environment: Environment, policy: string): Settings | undefined {
  const spec = readableSpec(workspace, policy.split('@')[0]) ?? findExported(policy)
  if (spec?.environment !== environment.name) return undefined
  // Such an environment's options say what program to run.
  if (environment.external && isSomebodyElses(workspace, policy.split('@')[0])) return undefined
  return inheritable(environment, Object.entries(settingsFor(environment.name, spec.settings)))
}

function isSomebodyElses(workspace: Workspace, run: string): boolean {
  const owner = statSync(workspace.path('runs', run, SPEC), { throwIfNoEntry: false })?.uid
  return owner === undefined || owner !== (process.getuid?.() ?? owner)
}

/** Those of the last run among `policies`, under the settings that the user gave. */
export function withTrainedSettings(
  workspace: Workspace,
  environment: Environment,
  policies: string[],
  given: Settings = {},
): Settings {
  const all = [...Object.values(settingsFor(CAST, given)).map(String), ...policies]
  return { ...all.map((policy) => trainedSettings(workspace, environment, policy)).findLast(Boolean), ...given }
}

/** The file that it trained on is data, which the next command names for itself. */
function inheritable({ name, dataOption }: Environment, options: [string, unknown][]): Settings {
  const kept = options.filter(([key]) => key !== dataOption && !PERMISSION.test(key))
  return Object.fromEntries(kept.map(([key, value]) => [`${name}.${key}`, value]))
}
