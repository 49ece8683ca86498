import { isDeepStrictEqual } from 'node:util'
import { baselinesFor, defaultPolicy } from '../../core/app/names/cast.ts'
import { CAST, configureEnvironment, defaultRole, sessionDataOption } from '../../core/app/names/environment.ts'
import type { Resolver } from '../../core/app/names/resolver.ts'
import { refuseStraySettings, type Settings, settingsFor } from '../../core/base/options.ts'
import type { Role } from '../../core/contracts/index.ts'
import { storedNames } from '../../core/data/stored.ts'
import { PERSON } from '../../core/store/feedback.ts'
import { listResults } from '../../core/store/runs/folder.ts'
import {
  defaultEnvironment,
  environmentField,
  environmentsOf,
  modelField,
  required,
  SETTINGS_FIELD,
  settingsIn,
} from '../forms/fields.ts'
import type { Field, FormSpec } from '../forms/form.ts'

/** Asks for the environment, and for who fills each of its roles. */
export function sessionForm(
  resolver: Resolver,
  start: (policy: string, environment: string, settings?: Settings) => void,
): FormSpec {
  const usual = defaultEnvironment(resolver.plugins)
  const environments = environmentsOf(resolver.plugins)
  const model = modelField(resolver)
  const numericRuns = listResults(resolver.workspace).flatMap(({ spec }) => (spec.model ? [] : spec))

  /** A run fits wherever the role is the one that it was trained in, as a simulator's is. */
  function runsFor(role: Role): string[] {
    return numericRuns.flatMap((spec) => {
      const trained = environments.find(({ name }) => name === spec.environment)
      return trained && isDeepStrictEqual(trained.roles[spec.role ?? defaultRole(trained)], role) ? spec.name : []
    })
  }

  function roleFields(name: string): Field[] {
    const configured = configureEnvironment(resolver, name)
    const roles = Object.entries(configured.environment.roles)
    return roles.map(([role, { kind }], index) => {
      const names = { name: `${name}.${role}`, label: roles.length > 1 || kind !== 'chat' ? role : 'model' }
      if (kind === 'chat') return { ...model, ...names, initial: defaultPolicy(resolver.config, configured, role) }
      const choices = [
        ...baselinesFor(configured.environment, role),
        ...runsFor(configured.environment.roles[role]),
        ...(index === 0 ? [PERSON] : []),
      ]
      return {
        ...names,
        help: `A baseline, a trained run, or "${PERSON}" to choose each action by key.`,
        initial: configured.cast?.[role] ?? choices[0] ?? '',
        choices,
      }
    })
  }

  /** What the session is about, where the environment lets the user bring that. */
  function dataFields(name: string): Field[] {
    const configured = configureEnvironment(resolver, name)
    const option = sessionDataOption(configured.environment)
    if (!option) return []
    return [
      {
        name: `${name}.${option.name}`,
        label: option.title ?? option.name,
        help: option.description,
        initial: String((configured.options as Settings)[option.name] ?? ''),
        placeholder: option.placeholder ?? 'none',
        choices: option.names === 'dataset' ? ['', ...storedNames(resolver.workspace)] : undefined,
      },
      { ...SETTINGS_FIELD, help: `Options of ${name}, as key=value with semicolons between. Plugins lists them.` },
    ]
  }

  return {
    title: 'New session',
    verb: 'start',
    fields({ environment = usual }) {
      const [main, ...others] = roleFields(environment)
      return [
        main,
        { ...environmentField(environments, environment), initial: usual },
        ...others,
        ...dataFields(environment),
      ]
    },
    submit(values) {
      const [main, ...others] = roleFields(values.environment)
      const cast = others.map(({ name, label }) => [
        `${CAST}.${label}`,
        required(values[name], `a policy for the ${label}`),
      ])
      const [data] = dataFields(values.environment)
      const options = Object.entries(settingsFor(values.environment, settingsIn(values.settings), true))
      refuseStraySettings(settingsIn(values.settings), [values.environment])
      const settings = [
        ...cast,
        ...(data ? [[data.name, values[data.name]]] : []),
        ...options.map(([name, value]) => [`${values.environment}.${name}`, value]),
      ]
      start(
        required(values[main.name], 'a model'),
        values.environment,
        settings.length > 0 ? Object.fromEntries(settings) : undefined,
      )
    },
  }
}
