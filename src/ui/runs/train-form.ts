import { hasPaidModel } from '../../core/app/cost/forecast.ts'
import { runNotice } from '../../core/app/runs/job/spending.ts'
import { gpusIn, type PlacementRequest } from '../../core/app/runs/launching/placement.ts'
import { startRun } from '../../core/app/runs/manage.ts'
import { type Chosen, chooseTrainer } from '../../core/app/runs/planning/choose-trainer.ts'
import { planRun, type RunRequest } from '../../core/app/runs/planning/plan.ts'
import { type Proposal, proposals } from '../../core/app/runs/planning/propose.ts'
import type { Workbench } from '../../core/app/workbench.ts'
import { UserError } from '../../core/base/errors.ts'
import { describeOptions } from '../../core/base/options.ts'
import type { Gpu } from '../../core/compute/setup/gpus.ts'
import type { Input, RowCounts, Trainer } from '../../core/contracts/index.ts'
import { asData, FEEDBACK } from '../../core/data/names.ts'
import { TRAINED_SPLITS } from '../../core/store/runs/spec.ts'
import { inputFields, listIn, SETTINGS_FIELD, settingsIn } from '../forms/fields.ts'
import type { Field, FormSpec, Values } from '../forms/form.ts'

const NO_BACKEND = 'none'

/** What becomes known only after the form has opened. */
interface Known {
  gpus(): Gpu[]
  feedback(): RowCounts | undefined
}

/** The form for any trainer: it asks for what the trainer `uses`, and then for its options. */
export function trainForm(workbench: Workbench, known: Known, onStarted: (name: string) => void): FormSpec {
  const { plugins } = workbench
  const usual = plugins.trainers.find(({ uses }) => uses.includes('data')) ?? plugins.trainers[0]
  const inputs = inputFields(workbench)
  let last: { counts?: RowCounts; model?: string; proposal?: Proposal } = {}

  /** It is asked many times for each frame, and looks the model up on the disk. */
  function proposalFor({ model }: Values): Proposal | undefined {
    const counts = known.feedback()
    if (counts && (counts !== last.counts || model !== last.model))
      last = { counts, model, proposal: proposals(workbench, counts, { model: model?.trim() || undefined })[0] }
    return last.proposal
  }

  const proposed = (values: Values) => proposalFor(values)?.trainer ?? usual.name

  function backendsOf(trainer: string): string[] {
    return plugins.backendTrainers.flatMap(({ name, backend }) => (backend && name === trainer ? backend.name : []))
  }

  /** The backend, the environment and the role decide which trainer a name stands for, and its defaults. */
  function chosen(values: Values): Chosen {
    const { trainer = proposed(values), environment, role, backend } = values
    const listed = plugins.environments.find(({ name }) => name === (environment ?? inputs.environment.initial))
    const isRole = role !== undefined && Object.hasOwn(listed?.roles ?? {}, role)
    return chooseTrainer(workbench, {
      trainer,
      environment: listed?.name,
      role: isRole ? role : undefined,
      backend: backendsOf(trainer).find((name) => name === backend),
    })
  }

  function request(values: Values): RunRequest & PlacementRequest {
    const edited = optionFields(chosen(values)).filter(({ name, initial }) => ![initial, ''].includes(values[name]))
    if (!/^([1-9]\d*)?$/.test(values.steps)) throw new UserError('Steps must be a whole number above 0, or empty.')
    return {
      trainer: values.trainer,
      backend: chosen(values).trainer.backend?.name,
      name: values.name || undefined,
      model: values.model || undefined,
      data: asData(values.data?.split(';').flatMap((name) => name.trim() || []) ?? []),
      split: TRAINED_SPLITS.find((split) => split === values.split),
      replay: values.replay !== 'false',
      environment: values.environment || undefined,
      rewards: listIn(values.rewards),
      role: values.role || undefined,
      steps: values.steps ? Number(values.steps) : undefined,
      gpus: values.gpus ? gpusIn(values.gpus) : undefined,
      settings: {
        ...settingsIn(values.settings),
        ...Object.fromEntries(edited.map(({ name }) => [name, values[name]])),
      },
    }
  }

  let lastTold: string | undefined

  /** The first Enter on a run of many paid calls only says how many. */
  async function tellCostOnce(asked: RunRequest): Promise<void> {
    const { config, meter } = workbench
    if (!asked.environment || !hasPaidModel(config)) return
    const notice = runNotice((await planRun(workbench, asked)).spec, 0, meter.cap)
    if (!notice || notice === lastTold) return
    lastTold = notice
    throw new UserError(`${notice} Press Enter again to start it.`)
  }

  return {
    title: 'Train',
    verb: 'train',
    headline: (changed) => ((changed.data ?? FEEDBACK).trim() === FEEDBACK ? proposalFor(changed)?.line : undefined),
    fields(changed) {
      const choice = chosen(changed)
      const { trainer } = choice
      const choices = plugins.trainers.map(({ name }) => name)
      return [
        { name: 'trainer', help: trainer.description ?? '', initial: proposed(changed), choices, closed: true },
        ...trainer.uses.map((input) => inputField(inputs, input, trainer, changed)),
        { name: 'role', help: 'Which role to train, where there are several.', initial: '', placeholder: 'the first' },
        { name: 'steps', help: 'How many steps to train for.', initial: '', placeholder: 'automatic' },
        ...(trainer.uses.includes('rewards') ? [SETTINGS_FIELD] : []),
        {
          name: 'name',
          help: 'What to call the run and the model that it makes.',
          initial: '',
          placeholder: 'automatic',
        },
        ...backendField(backendsOf(trainer.name)),
        ...optionFields(choice),
        ...rowFields(trainer),
        // It comes last, since it appears only when nvidia-smi has answered.
        ...gpusField(known.gpus()),
      ]
    },
    check: async (values) => void (await planRun(workbench, request(values))),
    async submit(values) {
      await tellCostOnce(request(values))
      onStarted(await startRun(workbench, request(values)))
    },
  }
}

function rowFields({ uses, loop }: Trainer): Field[] {
  const split = {
    name: 'split',
    help: 'The rows to learn from. Automatic takes all of them if there are under 100.',
    initial: 'automatic',
    choices: ['automatic', ...TRAINED_SPLITS],
    closed: true,
  }
  const replay = {
    name: 'replay',
    help: 'On top of a run, also replay what that run was taught, so that it is not forgotten.',
    initial: 'true',
    choices: ['true', 'false'],
    closed: true,
  }
  return [...(uses.includes('data') ? [split] : []), ...(loop?.dataset?.imitates ? [replay] : [])]
}

function backendField(backends: string[]): Field[] {
  const help = 'What does the training: Reins itself, or other software for large models and many GPUs.'
  const field = { name: 'backend', help, initial: NO_BACKEND, choices: [NO_BACKEND, ...backends], closed: true }
  return backends.length > 0 ? [field] : []
}

function gpusField(gpus: Gpu[]): Field[] {
  const help = 'The GPUs to use, such as 0,1, or "free" to wait in the queue for an idle one.'
  const choices = ['', 'free', ...gpus.map(({ index }) => String(index))]
  return gpus.length > 0 ? [{ name: 'gpus', help, initial: '', placeholder: 'any', choices }] : []
}

/** A trainer with default data learns from that until it is given a reward, and then from its own samples. */
function inputField(
  inputs: Record<Input, Field>,
  input: Input,
  { uses, defaultData, loop }: Trainer,
  changed: Values,
): Field {
  if (input === 'rewards' && defaultData) {
    const help = `With a reward, it learns from its own samples instead. ${inputs.rewards.help}`
    return { ...inputs.rewards, help, placeholder: 'none: learn from the data' }
  }
  if (input === 'model' && loop?.encoder) return { ...inputs.model, initial: loop.encoder }
  if (input !== 'data') return inputs[input]
  const isRewarded = uses.includes('rewards') && listIn(changed.rewards).length > 0
  const data = { ...inputs.data, help: `${inputs.data.help} Put ; between several.` }
  if (defaultData && !isRewarded) return { ...data, initial: defaultData }
  return uses.includes('environment') ? { ...data, placeholder: "the environment's own" } : data
}

function optionFields({ trainer, usual }: Chosen): Field[] {
  return describeOptions(trainer.options).map((option) => {
    const value = usual.options[option.name] ?? option.default ?? ''
    const choices = option.type === 'boolean' ? ['true', 'false'] : option.choices
    return {
      name: `${trainer.name}.${option.name}`,
      label: option.name,
      help: option.description,
      initial: String(value),
      placeholder: option.automatic ? 'automatic' : 'unset',
      choices,
      closed: choices !== undefined,
    }
  })
}
