import { baselinesFor, PERSON, understudy } from '../../core/episodes/cast.ts'
import { CAST, openScene } from '../../core/episodes/scene.ts'
import type { Settings } from '../../core/options.ts'
import { listResults } from '../../core/runs/folder.ts'
import type { Workbench } from '../../core/workbench.ts'
import { defaultEnvironment, environmentField, environmentsOf, modelField, required } from './choices.ts'
import type { Field, FormSpec } from './form.ts'

/** Asks for the environment, and for who fills each of its roles. */
export function sessionForm(
  workbench: Workbench,
  start: (policy: string, environment: string, settings?: Settings) => void,
): FormSpec {
  const usual = defaultEnvironment(workbench)
  const environments = environmentsOf(workbench)
  const model = modelField(workbench)
  const tables = listResults(workbench.workspace).flatMap(({ spec }) => (spec.model ? [] : spec.name))

  function roleFields(name: string): Field[] {
    const scene = openScene(workbench, name)
    const roles = Object.entries(scene.environment.roles)
    return roles.map(([role, { kind }], index) => {
      const names = { name: `${name}.${role}`, label: roles.length > 1 || kind !== 'chat' ? role : 'model' }
      if (kind === 'chat') return { ...model, ...names, initial: understudy(workbench, scene, role) }
      const choices = [...baselinesFor(scene.environment, role), ...tables, ...(index === 0 ? [PERSON] : [])]
      return {
        ...names,
        help: `A baseline, a trained run, or "${PERSON}" to choose each action by key.`,
        initial: scene.cast?.[role] ?? choices[0] ?? '',
        choices,
      }
    })
  }

  return {
    title: 'New session',
    verb: 'start',
    fields({ environment = usual }) {
      const [main, ...others] = roleFields(environment)
      return [main, { ...environmentField(environments, environment), initial: usual }, ...others]
    },
    submit(values) {
      const [main, ...others] = roleFields(values.environment)
      const cast = others.map(({ name, label }) => [
        `${CAST}.${label}`,
        required(values[name], `a policy for the ${label}`),
      ])
      start(
        required(values[main.name], 'a model'),
        values.environment,
        cast.length > 0 ? Object.fromEntries(cast) : undefined,
      )
    },
  }
}
