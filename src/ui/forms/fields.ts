import { existsSync } from 'node:fs'
import { knownModels, sizeOf } from '../../core/app/machine/local-models.ts'
import { listModels } from '../../core/app/names/policies.ts'
import type { Project } from '../../core/app/names/resolver.ts'
import { listRewardRuns } from '../../core/app/names/score.ts'
import type { Registry } from '../../core/app/registry/registry.ts'
import { UserError } from '../../core/base/errors.ts'
import { type OptionField, parseSetting, type Settings } from '../../core/base/options.ts'
import type { Environment, Input } from '../../core/contracts/index.ts'
import { FEEDBACK, isFeedback } from '../../core/data/names.ts'
import { dayOf } from '../../core/data/narrowing.ts'
import { storedNames } from '../../core/data/stored.ts'
import { currentRater } from '../../core/store/feedback.ts'
import type { RunSpec } from '../../core/store/runs/spec.ts'
import { gigabytes } from '../text/format.ts'
import type { Field } from './form.ts'

export function hasChatRole({ roles }: Environment): boolean {
  return Object.values(roles).some(({ kind }) => kind === 'chat')
}

/** The environments, with those that a person can talk to first, and then those where a model speaks. */
export function environmentsOf(plugins: Registry): Environment[] {
  const rank = (environment: Environment) => (environment.interactive ? 0 : hasChatRole(environment) ? 1 : 2)
  return plugins.environments.toSorted((a, b) => rank(a) - rank(b))
}

export function defaultEnvironment(plugins: Registry): string {
  const [first] = environmentsOf(plugins)
  if (!first) throw new UserError('No environment is loaded. Press 5 to see the plugins.')
  return first.name
}

export function environmentField(environments: Environment[], value = environments[0]?.name ?? ''): Field {
  return {
    name: 'environment',
    help: environments.find(({ name }) => name === value)?.description ?? 'What the model is asked to do.',
    initial: value,
    choices: environments.map(({ name }) => name),
    describe: (choice) => environments.find(({ name }) => name === choice)?.description,
    closed: true,
  }
}

export function modelField(project: Project, name = 'model', initial = project.config.defaultModel): Field {
  const help = 'Pick a model or a run, or type any Hugging Face id or folder.'
  const listed = listModels(project)
  function describe(choice: string): string | undefined {
    const { chatBytes, isHere } = sizeOf(choice)
    const memory = chatBytes && `${gigabytes(chatBytes)} of memory${isHere ? '' : ', to download'}`
    return memory || listed.find((model) => model.name === choice)?.detail
  }
  return {
    name,
    help,
    initial,
    choices: [...new Set([...listed.map((model) => model.name), ...knownModels()])],
    describe,
    isPath: true,
  }
}

/** A field that can be left empty, or given one of `choices` or any other text. */
export function optionalField(name: string, help: string, choices: string[], initial = ''): Field {
  return { name, help, initial, placeholder: 'none', choices: ['', ...choices] }
}

export function modelNames(project: Project): string[] {
  return listModels(project).map(({ name }) => name)
}

export function inputFields(project: Project): Record<Input, Field> {
  const datasets = storedNames(project.workspace)
  const today = dayOf(new Date())
  return {
    model: modelField(project),
    data: {
      name: 'data',
      help: `A dataset, a file, or your ${FEEDBACK}, which takes such terms as ${FEEDBACK}:rater=ann,since=2025-03-01 (also session, role, until).`,
      initial: '',
      placeholder: 'none',
      isPath: true,
      separator: ';',
      choices: [
        ...new Set([FEEDBACK, ...datasets, `${FEEDBACK}:rater=${currentRater()}`, `${FEEDBACK}:since=${today}`]),
      ],
    },
    environment: { ...environmentField(environmentsOf(project.plugins)), help: 'Where the model practises.' },
    rewards: {
      name: 'rewards',
      help: 'Pick a reward, or type several with commas between and weights after a colon.',
      initial: '',
      placeholder: "the environment's own",
      choices: ['', ...project.plugins.rewards.map(({ name }) => name), ...listRewardRuns(project)],
      describe: (choice) => project.plugins.rewards.find(({ name }) => name === choice)?.description,
      separator: ',',
    },
  }
}

export const SETTINGS_FIELD: Field = {
  name: 'settings',
  help: 'Options of the rewards or the environment, with semicolons between, such as: judge.model=big; brevity.words=30',
  initial: '',
  placeholder: 'none',
}

export function settingsIn(text = ''): Settings {
  const pairs = text.split(';').filter((pair) => pair.trim())
  return Object.fromEntries(pairs.map((pair) => parseSetting(pair.trim())))
}

/** Turns the command line's advice, such as `--map label=stars`, into that for a form with these fields. */
export function withoutFlags(text: string, fields: Field[]): string {
  const labelOf = (name: string) => fields.flatMap((field) => (field.name === name ? (field.label ?? name) : []))[0]
  return text.replace(/--([a-z-]+)(?: (?:(\w+)=)?(?=\S))?/g, (whole, flag: string, mapped?: string) => {
    if (flag === 'map' && mapped && labelOf(mapped)) return `[${labelOf(mapped)}] `
    return labelOf(flag) ? `[${labelOf(flag)}]${whole.slice(flag.length + 2)}` : whole
  })
}

export function listIn(text = ''): string[] {
  return text.split(/[\s,]+/).filter(Boolean)
}

export function required(value: string, what: string): string {
  if (value === '') throw new UserError(`Choose ${what}.`)
  return value
}

/** Starts with what a run gave its rewards and its environment. */
export function settingsFieldOf(spec?: RunSpec): Field {
  const settings = Object.entries(spec?.settings ?? {}).filter(([key]) => !key.startsWith(`${spec?.trainer}.`))
  return { ...SETTINGS_FIELD, initial: settings.map(([key, value]) => `${key}=${value}`).join('; ') }
}

/** For an option of a plugin, with the value that it has unless the user types another. */
export function optionField(owner: string, option: OptionField, value: unknown = option.default): Field {
  const choices = option.type === 'boolean' ? ['true', 'false'] : option.choices
  const isSimple = Array.isArray(value) && value.every((each) => /^[\w.-]+$/.test(each))
  return {
    name: `${owner}.${option.name}`,
    label: option.name,
    help: option.description,
    initial: value instanceof Object && !isSimple ? JSON.stringify(value) : String(value ?? ''),
    placeholder: option.automatic ? 'automatic' : 'unset',
    choices,
    closed: choices !== undefined,
  }
}

/** Starts with `data`, if that dataset or file is still there. */
export function taskDataField(field: Field, data = ''): Field {
  const isThere = isFeedback(data) || field.choices?.includes(data) || existsSync(data)
  return { ...field, initial: isThere ? data : '', placeholder: "the environment's own" }
}
