import type { Input, Trainer } from '../../core/contracts/index.ts'
import { FEEDBACK, listDatasets } from '../../core/datasets/catalog.ts'
import { UserError } from '../../core/errors.ts'
import { describeOptions } from '../../core/options.ts'
import { checkRun, type RunRequest, startRun } from '../../core/runs/manage.ts'
import type { Workbench } from '../../core/workbench.ts'
import { environmentField, environmentsOf, modelField } from './choices.ts'
import type { Field, FormSpec, Values } from './form.ts'

/** The form for any trainer: it asks for what the trainer `uses`, and then for its options. */
export function trainForm(workbench: Workbench, onStarted: (name: string) => void): FormSpec {
  const { plugins } = workbench
  const usual = plugins.trainers.find(({ uses }) => uses.includes('data')) ?? plugins.trainers[0]
  const inputs = inputFields(workbench)
  const options = new Map(plugins.trainers.map((trainer) => [trainer.name, optionFields(workbench, trainer)]))

  function request(values: Values): RunRequest {
    const edited = (options.get(values.trainer) ?? []).filter(
      ({ name, initial }) => ![initial, ''].includes(values[name]),
    )
    if (!/^([1-9]\d*)?$/.test(values.steps)) throw new UserError('Steps must be a whole number above 0, or empty.')
    return {
      trainer: values.trainer,
      name: values.name || undefined,
      model: values.model || undefined,
      data: values.data || undefined,
      environment: values.environment || undefined,
      rewards: values.rewards ? values.rewards.split(/[\s,]+/).filter(Boolean) : undefined,
      steps: values.steps ? Number(values.steps) : undefined,
      settings: Object.fromEntries(edited.map(({ name }) => [name, values[name]])),
    }
  }

  return {
    title: 'Train',
    verb: 'train',
    fields(changed) {
      const trainer = plugins.trainer(changed.trainer ?? usual.name)
      const choices = plugins.trainers.map(({ name }) => name)
      return [
        { name: 'trainer', help: trainer.description ?? '', initial: usual.name, choices, closed: true },
        ...trainer.uses.map((input) =>
          input === 'data' ? { ...inputs.data, initial: trainer.defaultData ?? '' } : inputs[input],
        ),
        { name: 'steps', help: 'How many steps to train for.', initial: '', placeholder: 'automatic' },
        {
          name: 'name',
          help: 'What to call the run and the model that it makes.',
          initial: '',
          placeholder: 'automatic',
        },
        ...(options.get(trainer.name) ?? []),
      ]
    },
    check: async (values) => checkRun(workbench, request(values)),
    submit: async (values) => onStarted(await startRun(workbench, request(values))),
  }
}

function inputFields(workbench: Workbench): Record<Input, Field> {
  const datasets = listDatasets(workbench.workspace).map(({ name }) => name)
  return {
    model: modelField(workbench),
    data: {
      name: 'data',
      help: `A dataset's name or a file. "${FEEDBACK}" is your own ratings and votes.`,
      initial: '',
      placeholder: 'none',
      choices: [...new Set([FEEDBACK, ...datasets])],
    },
    environment: { ...environmentField(environmentsOf(workbench)), help: 'Where the model practises.' },
    rewards: {
      name: 'rewards',
      help: 'Pick a reward, or type several with commas between.',
      initial: '',
      placeholder: "the environment's own",
      choices: ['', ...workbench.plugins.rewards.map(({ name }) => name)],
    },
  }
}

function optionFields({ config }: Workbench, trainer: Trainer): Field[] {
  return describeOptions(trainer.options).map((option) => {
    const value = config.options[trainer.name]?.[option.name] ?? option.default ?? ''
    const choices = option.type === 'boolean' ? ['true', 'false'] : option.choices
    return {
      name: `${trainer.name}.${option.name}`,
      label: option.name,
      help: option.description,
      initial: typeof value === 'string' ? value : JSON.stringify(value),
      choices,
      closed: choices !== undefined,
    }
  })
}
