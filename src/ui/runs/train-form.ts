import { hasPaidModel } from '../../core/app/cost/forecast.ts'
import { defaultRole } from '../../core/app/names/environment.ts'
import { startGroup } from '../../core/app/runs/group.ts'
import { runNotice } from '../../core/app/runs/job/spending.ts'
import { gpusIn, type PlacementRequest } from '../../core/app/runs/launching/placement.ts'
import { startRun } from '../../core/app/runs/manage.ts'
import { type Chosen, chooseTrainer } from '../../core/app/runs/planning/choose-trainer.ts'
import { planRun, type RunRequest } from '../../core/app/runs/planning/plan.ts'
import { countData, type Proposal, proposals } from '../../core/app/runs/planning/propose.ts'
import { UserError } from '../../core/base/errors.ts'
import { describeOptions } from '../../core/base/options.ts'
import type { Gpu } from '../../core/compute/setup/gpus.ts'
import type { Environment, Input, Role, RowCounts, Trainer } from '../../core/contracts/index.ts'
import { asData, FEEDBACK } from '../../core/data/names.ts'
import { storedNames } from '../../core/data/stored.ts'
import { TRAINED_SPLITS } from '../../core/store/runs/spec.ts'
import { seedsFrom, seedsIn } from '../cli/train.ts'
import {
  environmentField,
  environmentsOf,
  hasChatRole,
  inputFields,
  listIn,
  optionField,
  SETTINGS_FIELD,
  settingsIn,
} from '../forms/fields.ts'
import type { Field, FormSpec, Values } from '../forms/form.ts'
import { settingsOf } from '../shell/settings.ts'
import type { Shell } from '../shell/shell.ts'

const NO_BACKEND = 'none'
const LEADING = ['model', 'data', 'rewards'] as const

/** The form for any trainer: it asks for what the trainer `uses`, and then for its options. */
export function trainForm(shell: Shell, gpus: () => Gpu[], onStarted: (name: string) => void): FormSpec {
  const { workbench } = shell
  const { plugins } = workbench
  const usual = plugins.trainers.find(({ uses }) => uses.includes('data')) ?? plugins.trainers[0]
  const inputs = inputFields(workbench)
  const environments = environmentsOf(plugins)
  let proposal: (Proposal & { data: string }) | undefined
  let counted: { data: string; version: number; counts: RowCounts } | undefined
  const proposed = () => proposal?.trainer ?? usual.name

  /** A file is left unread until Enter, and with a reward the data holds only tasks. */
  async function propose({ data: typed = FEEDBACK, model, rewards }: Values): Promise<void> {
    const data = typed.trim()
    if (rewards?.trim() || (data !== FEEDBACK && !storedNames(workbench.workspace).includes(data))) return
    await shell.backlog.stores
    const { version } = workbench.workspace.feedback
    if (counted?.data !== data || counted.version !== version)
      counted = { data, version, counts: await countData(workbench, data) }
    const [best] = proposals(workbench, counted.counts, { model: model?.trim() || undefined, data })
    if (best && (best.count > 0 || data === FEEDBACK)) proposal = { ...best, data }
  }

  function hasPlace(trainer: Trainer): boolean {
    const needsOne = trainer.uses.includes('environment') && !trainer.defaultData
    return !needsOne || environments.some((environment) => rolesFor(trainer, environment).length > 0)
  }

  function backendsOf(trainer: string): string[] {
    return plugins.backendTrainers.flatMap(({ name, backend }) => (backend && name === trainer ? backend.name : []))
  }

  /** The backend, the environment and the role decide which trainer a name stands for, and its defaults. */
  function chosen(values: Values): Chosen & { fitting: Environment[]; roles: string[]; role: string } {
    const { trainer = proposed(), backend } = values
    const named = plugins.trainer(trainer)
    // A small policy starts where no language model has to play along.
    const cost = (environment: Environment) => Number(!named.uses.includes('model') && hasChatRole(environment))
    const fitting = environments
      .filter((environment) => rolesFor(named, environment).length > 0)
      .sort((a, b) => cost(a) - cost(b))
    const environment = fitting.find(({ name }) => name === values.environment) ?? fitting[0]
    const roles = environment ? rolesFor(named, environment) : []
    const role = roles.find((name) => name === values.role) ?? roles[0]
    const request = {
      trainer,
      environment: environment?.name,
      role,
      backend: backendsOf(trainer).find((name) => name === backend),
    }
    return { ...chooseTrainer(workbench, request), fitting, roles, role }
  }

  function request(values: Values): RunRequest & PlacementRequest {
    const choice = chosen(values)
    const { environment, role } = choice
    const rewards = listIn(values.rewards)
    const edited = optionFields(choice).filter(({ name, initial }) => ![initial, ''].includes(values[name]))
    if (!/^([1-9]\d*)?$/.test(values.steps)) throw new UserError('Steps must be a whole number above 0, or empty.')
    return {
      trainer: values.trainer,
      backend: choice.trainer.backend?.name,
      name: values.name || undefined,
      model: values.model || undefined,
      data: asData(values.data?.split(';').flatMap((name) => name.trim() || []) ?? []),
      split: TRAINED_SPLITS.find((split) => split === values.split),
      replay: values.replay !== 'false',
      environment: values.environment && environment?.name,
      rewards,
      role: values.environment
        ? environment && role !== defaultRole(environment)
          ? role
          : undefined
        : values.rowsOf || undefined,
      steps: values.steps ? Number(values.steps) : undefined,
      gpus: values.gpus ? gpusIn(values.gpus) : undefined,
      settings: {
        ...settingsOf(shell, values.environment ? [values.environment, ...rewards] : []),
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
    headline: ({ data = FEEDBACK, rewards, trainer = proposed() }) =>
      data.trim() === proposal?.data &&
      !rewards &&
      plugins.trainers.some(
        ({ name, uses, defaultData }) => name === trainer && (defaultData || !uses.includes('environment')),
      )
        ? proposal.line
        : undefined,
    look: (_, changed) => propose(changed),
    fields(changed) {
      const choice = chosen(changed)
      const { trainer, environment, fitting, roles } = choice
      const choices = plugins.trainers.filter(hasPlace).map(({ name }) => name)
      const describe = (name: string) => plugins.trainer(name).description
      // A trainer with default data plays no environment until it is given a reward.
      const plays = environment && fitting.length > 0 && (!trainer.defaultData || listIn(changed.rewards).length > 0)
      const asked = LEADING.filter((input) => trainer.uses.includes(input))
      const name = {
        name: 'name',
        help: 'What to call the run and the model that it makes.',
        initial: '',
        placeholder: 'automatic',
        once: true,
      }
      return [
        { name: 'trainer', help: trainer.description ?? '', initial: proposed(), choices, describe, closed: true },
        ...asked.map((input) => inputField(inputs, input, trainer, changed)),
        ...(plays ? [{ ...environmentField(fitting, environment.name), initial: fitting[0].name }] : []),
        ...(plays && roles.length > 1
          ? [{ name: 'role', help: 'Which role to train.', initial: roles[0], choices: roles, closed: true }]
          : []),
        { name: 'steps', help: 'How many steps to train for.', initial: '', placeholder: 'automatic' },
        name,
        {
          name: 'seeds',
          help: 'For a group of runs: how many seeds, or a list such as 1,2,5.',
          initial: '',
          placeholder: 'one run',
          once: true,
        },
        ...(plays ? [SETTINGS_FIELD] : []),
        ...backendField(backendsOf(trainer.name)),
        ...optionFields(choice),
        ...rowFields(trainer),
        ...(plays || !trainer.uses.includes('data')
          ? []
          : [
              {
                name: 'rowsOf',
                label: 'role',
                help: "Learn only from this role's rows.",
                initial: '',
                placeholder: 'any',
              },
            ]),
        // It comes last, since it appears only when nvidia-smi has answered.
        ...gpusField(gpus()),
      ]
    },
    check: async (values) => void (await planRun(workbench, request(values))),
    async submit(values) {
      const asked = request(values)
      const seeds = values.seeds ? seedsFrom(workbench.seed, seedsIn(values.seeds)) : undefined
      await tellCostOnce(asked)
      const start = () =>
        seeds ? startGroup(workbench, { ...asked, trainers: [asked.trainer], seeds }) : startRun(workbench, asked)
      onStarted(await shell.announce('Checking the data and the model', start))
    },
  }
}

function rolesFor({ uses, numeric, takesRole }: Trainer, { roles }: Environment): string[] {
  const byKind = ({ kind }: Role) =>
    kind === 'chat' ? uses.includes('model') : Boolean(numeric) || !uses.includes('model')
  return Object.keys(roles).filter((name) => (takesRole ?? byKind)(roles[name]))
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
  { learnsFromSessions, uses, defaultData, loop }: Trainer,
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
  const placeholder = learnsFromSessions ? 'your sessions' : "the environment's own"
  return uses.includes('environment') ? { ...data, placeholder } : data
}

function optionFields({ trainer, usual }: Chosen): Field[] {
  return describeOptions(trainer.options).map((option) => optionField(trainer.name, option, usual.options[option.name]))
}
