import { isDeepStrictEqual } from 'node:util'
import { baselinesFor, defaultPolicy } from '../../core/app/names/cast.ts'
import {
  CAST,
  configureEnvironment,
  DECODING_OPTIONS,
  defaultRole,
  sessionDataOption,
} from '../../core/app/names/environment.ts'
import type { Resolver } from '../../core/app/names/resolver.ts'
import { describeOptions, refuseStraySettings, type Settings, settingsFor } from '../../core/base/options.ts'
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

/** The option in which an environment takes the user's system prompt. */
export const SYSTEM = 'system'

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

  /** Several language models under a numeric role. One field names the model for them all. */
  function isTeam(name: string): boolean {
    const [main, ...others] = Object.values(resolver.plugins.environment(name).roles)
    return main.kind === 'numeric' && others.filter(({ kind }) => kind === 'chat').length > 2
  }

  function roleFields(name: string, shared?: string): Field[] {
    const configured = configureEnvironment(resolver, name)
    const roles = Object.entries(configured.environment.roles)
    return roles.map(([role, { kind }], index) => {
      // The main model keeps its field, and so its value, from one environment to another.
      const names = {
        name: index === 0 && kind === 'chat' ? 'model' : `${name}.${role}`,
        label: roles.length > 1 || kind !== 'chat' ? role : 'model',
      }
      if (kind === 'chat')
        return {
          ...model,
          ...names,
          initial: (index > 0 && isTeam(name) && shared) || defaultPolicy(resolver.config, configured, role),
        }
      const choices = [
        ...baselinesFor(configured.environment, role),
        ...runsFor(configured.environment.roles[role]),
        ...(index === 0 ? [PERSON] : []),
      ]
      return {
        ...names,
        help: `A baseline, a trained run, or "${PERSON}" to choose each action by key.`,
        initial:
          configured.cast?.[role] ??
          (index === 0 ? configured.environment.sessionBaseline : undefined) ??
          choices[0] ??
          '',
        choices,
      }
    })
  }

  /** The system prompt, and what the session is about, where the environment lets the user bring them. */
  function dataFields(name: string): Field[] {
    const configured = configureEnvironment(resolver, name)
    const option = sessionDataOption(configured.environment)
    const system = describeOptions(configured.environment.options).find((each) => each.name === SYSTEM)
    const project = describeOptions(configured.environment.options).filter(({ names }) =>
      ['folder', 'command', 'file', 'output'].includes(names ?? ''),
    )
    return [system ?? [], option ?? [], project].flat().map((option) => ({
      name: `${name}.${option.name}`,
      label: option.title ?? option.name,
      help: option.description,
      initial: String((configured.options as Settings)[option.name] ?? ''),
      placeholder: option.placeholder ?? (option === system ? "the model's own" : 'none'),
      multiline: option === system,
      // It is part of a session's text, which deleting the session erases.
      once: option === system,
      isPath: option !== system && option.names !== 'command',
      choices: option.names === 'dataset' ? ['', ...storedNames(resolver.workspace)] : undefined,
    }))
  }

  return {
    title: 'New session',
    verb: 'start',
    remembers: true,
    fields({ environment = usual, model: shared }) {
      const [main, ...others] = roleFields(environment, shared?.trim())
      const team = isTeam(environment) ? [{ ...model, label: 'agents' }] : []
      return [
        team[0] ?? main,
        { ...environmentField(environments, environment), initial: usual },
        ...dataFields(environment),
        ...(team.length > 0 ? [main] : []),
        ...others,
        {
          ...SETTINGS_FIELD,
          name: `${environment}.settings`,
          label: 'settings',
          help: `Options of ${environment}, or temperature, topP and maxTokens, as key=value with semicolons between.`,
        },
      ]
    },
    submit(values) {
      const [main, ...others] = roleFields(values.environment)
      const cast = others.map(({ name, label }) => [
        `${CAST}.${label}`,
        required(values[name], `a policy for the ${label}`),
      ])
      const given = dataFields(values.environment).filter(
        ({ name, initial, multiline }) => !multiline || values[name] !== initial,
      )
      const typed = settingsIn(values[`${values.environment}.settings`])
      const options = Object.entries(settingsFor(values.environment, typed, true))
      const own = describeOptions(resolver.plugins.environment(values.environment).options).map(({ name }) => name)
      const isDecoding = (name: string) => name in DECODING_OPTIONS.shape && !own.includes(name)
      refuseStraySettings(typed, [values.environment])
      const settings = [
        ...cast,
        ...given.map(({ name }) => [name, values[name]]),
        ...options.map(([name, value]) => [isDecoding(name) ? name : `${values.environment}.${name}`, value]),
      ]
      start(
        required(values[main.name], 'a model'),
        values.environment,
        settings.length > 0 ? Object.fromEntries(settings) : undefined,
      )
    },
  }
}
