import type { Environment } from '../../core/contracts/index.ts'
import { listModels } from '../../core/episodes/policies.ts'
import { UserError } from '../../core/errors.ts'
import type { Workbench } from '../../core/workbench.ts'
import type { Field } from './form.ts'

export function hasChatRole({ roles }: Environment): boolean {
  return Object.values(roles).some(({ kind }) => kind === 'chat')
}

/** The environments, with those that a person can talk to first, and then those where a model speaks. */
export function environmentsOf({ plugins }: Workbench): Environment[] {
  const rank = (environment: Environment) => (environment.interactive ? 0 : hasChatRole(environment) ? 1 : 2)
  return plugins.environments.toSorted((a, b) => rank(a) - rank(b))
}

export function defaultEnvironment(workbench: Workbench): string {
  const [first] = environmentsOf(workbench)
  if (!first) throw new UserError('No environment is loaded. Press 5 to see the plugins.')
  return first.name
}

export function environmentField(environments: Environment[], value = environments[0]?.name ?? ''): Field {
  return {
    name: 'environment',
    help: environments.find(({ name }) => name === value)?.description ?? 'What the model is asked to do.',
    initial: value,
    choices: environments.map(({ name }) => name),
    closed: true,
  }
}

export function modelField(workbench: Workbench, name = 'model', initial = workbench.config.defaultModel): Field {
  return {
    name,
    help: 'Pick a model or a run, or type any Hugging Face id or folder.',
    initial,
    choices: listModels(workbench).map((model) => model.name),
  }
}

export function required(value: string, what: string): string {
  if (value === '') throw new UserError(`Choose ${what}.`)
  return value
}
