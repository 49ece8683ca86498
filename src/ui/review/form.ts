import type { Project } from '../../core/app/names/resolver.ts'
import type { Subject } from '../../core/app/review/source.ts'
import { storedNames } from '../../core/data/stored.ts'
import { environmentField, environmentsOf, hasChatRole, modelField, optionalField, required } from '../forms/fields.ts'
import type { Field, FormSpec } from '../forms/form.ts'

const DATA_HELP =
  "A dataset's name or a file, in place of the environment's prompts. Its pairs are shown with their labels hidden, and a model's questions to keep or drop."

export function reviewForm(project: Project, now: Partial<Subject>, start: (subject: Subject) => void): FormSpec {
  const environments = environmentsOf(project.plugins).filter(hasChatRole)
  const models = [modelField(project, 'model', now.models?.[0]), modelField(project, 'against', now.models?.[1])]
  const data = optionalField('data', DATA_HELP, storedNames(project.workspace), now.data)

  /** The field's name includes the environment's, so that a role is not carried over to one that lacks it. */
  function roleFields(environment: string): Field[] {
    const roles = Object.entries(project.plugins.environment(environment).roles)
    const choices = roles.flatMap(([name, { kind }]) => (kind === 'chat' ? name : []))
    const initial = (environment === now.environment && now.role) || choices[0]
    const help = 'Whose replies to compare. The roles that speak before it are played first.'
    return choices.length > 1
      ? [{ name: `role.${environment}`, label: 'role', help, initial, choices, closed: true }]
      : []
  }

  return {
    title: 'Models to compare',
    verb: 'compare',
    fields(changed) {
      const environment = environmentField(environments, changed.environment ?? now.environment)
      return [...models, environment, ...roleFields(environment.initial), data]
    },
    submit: ({ model, against, environment, data, ...roles }) =>
      start({
        models: [required(model, 'a model'), required(against, 'a model to set against it')],
        environment,
        role: roles[`role.${environment}`],
        data: data || undefined,
      }),
  }
}
