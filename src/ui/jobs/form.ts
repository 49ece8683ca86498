/** A form for a command of the command line, made from its arguments and flags. */
import { existsSync, statSync } from 'node:fs'
import type { Command as CliCommand } from 'commander'
import { listRecipes } from '../../core/app/recipes/catalog.ts'
import { KINDS } from '../../core/app/registry/registry.ts'
import { traceSets } from '../../core/app/traces/stored.ts'
import type { Workbench } from '../../core/app/workbench.ts'
import { UserError } from '../../core/base/errors.ts'
import { resolvePath } from '../../core/base/paths.ts'
import { PUBLIC_SETS } from '../../core/data/public-sets.ts'
import { listRuns } from '../../core/store/runs/folder.ts'
import { OUTPUT_FLAGS } from '../cli/outputs.ts'
import { inputFields, required, SETTINGS_FIELD, settingsIn } from '../forms/fields.ts'
import type { Field, Values } from '../forms/form.ts'
import { flagsFor } from '../shell/jobs.ts'
import { asPairs, decodingIn, settingsOf } from '../shell/settings.ts'
import type { Shell } from '../shell/shell.ts'

export interface CommandForm {
  /** Such as `runs export`. */
  command: string
  title: string
  verb?: string
  /** Arguments that the selection settles, and that are not asked for. */
  fixed?: Values
  initial?: Values
  /** The command refuses a file that is there, so the form does not offer to replace one. */
  neverReplaces?: boolean
  /** Is called just before the job starts. */
  onStart?(values: Values): void
  /** Is called once it has not been refused. */
  onStarted?(): void
}

type Input = Field & { isArgument?: boolean; isNeeded?: boolean; isSwitch?: boolean }

/** A job is always followed, and has no terminal to lend to an editor. */
const NOT_ASKED = ['detach', 'edit', 'curves']
const PATHS = [...OUTPUT_FLAGS, 'file', 'files', 'paths', 'from', 'documents', 'repo']
const LEADING = ['env', 'trainers', 'model', 'policy', 'data', 'reward']

export async function openCommandForm(
  shell: Shell,
  { command, title, verb = 'start', fixed = {}, initial = {}, neverReplaces, onStart, onStarted }: CommandForm,
): Promise<void> {
  const { defineProgram } = await import('../cli/program.ts')
  const words = command.split(' ')
  const defined = words.reduce<CliCommand>(
    (group, word) => group.commands.find((each) => each.name() === word) ?? group,
    defineProgram({ plugins: {} }).program,
  )
  const offers = offersFor(shell.workbench, command)
  const inputs = inputsOf(defined).map((input) => ({
    ...offers[input.name],
    ...input,
    ...(input.isNeeded && { choices: (input.choices ?? offers[input.name]?.choices)?.filter(Boolean) }),
    initial: initial[input.name] ?? '',
  }))
  const takesSettings = inputs.some(({ name }) => ['env', 'recipe', 'metric', 'trainer'].includes(name))
  const asked = inputs.filter(({ name }) => !(name in fixed))
  const fields = takesSettings
    ? asked.toSpliced(4, 0, {
        ...SETTINGS_FIELD,
        help: 'What --set would give, with semicolons between, such as: steps=20; judge.model=big',
      })
    : asked
  let replacing: string | undefined

  function submit(given: Values): Promise<void> {
    const values = { ...given, ...fixed }
    const listIn = ({ name, separator, isNeeded, isPath }: Input) => {
      const text = isNeeded ? required(values[name], `the ${name}`) : values[name]
      const all = (separator ? text.split(separator) : [text]).flatMap((each) => each.trim() || [])
      return isPath ? all.map((path) => (path.startsWith('~') ? resolvePath(path) : path)) : all
    }
    const taken = inputs
      .flatMap((input) => (OUTPUT_FLAGS.includes(input.name) ? listIn(input) : []))
      .find((path) => existsSync(path) && statSync(path).isFile())
    if (taken && neverReplaces) throw new UserError(`${taken} is there already. Choose another name.`)
    if (taken && taken !== replacing) {
      replacing = taken
      throw new UserError(`${taken} is there already. Press Enter again to replace it.`)
    }
    const flags = inputs
      .filter(({ isArgument }) => !isArgument)
      .map((input) => [input.name, input.isSwitch ? values[input.name] === 'yes' : listIn(input)])
    const named = Object.values(values).flatMap((value) => value.split(/[\s,]+/))
    const samples = 'env' in values && !('trainer' in values || 'trainers' in values)
    const standing = { ...(samples && decodingIn(shell.settings)), ...settingsOf(shell, named) }
    const set = asPairs({ ...(takesSettings && standing), ...settingsIn(values.settings) })
    const positional = inputs.filter(({ isArgument }) => isArgument).flatMap(listIn)
    onStart?.(values)
    return shell.jobs
      .start({
        title,
        args: [...words, ...flagsFor({ ...Object.fromEntries(flags), set }), '--', ...positional],
      })
      .then(onStarted)
  }

  if (fields.length === 0) return submit({})
  const headline = () => `${defined.description().split('. ')[0]}.`
  shell.openForm({ title, verb, remembers: true, fields: () => fields, headline, submit })
}

/** Those that must be given come first. */
function inputsOf({ registeredArguments, options }: CliCommand): Omit<Input, 'initial'>[] {
  const sentence = (text: string) => text && `${text[0].toUpperCase()}${text.slice(1)}.`
  const common = (name: string, isList: boolean, choices?: string[]) => ({
    name,
    once: [...OUTPUT_FLAGS, 'name', 'dry-run'].includes(name),
    ...(PATHS.includes(name) && { isPath: true }),
    separator: isList ? ([...PATHS, 'data', 'map'].includes(name) ? ';' : ',') : undefined,
    ...(choices && { choices: ['', ...choices], closed: true }),
  })
  const positional = registeredArguments.map((each) => ({
    ...common(each.name(), each.variadic, each.argChoices),
    help: each.variadic ? 'One or more.' : `Which ${each.name()}. Space lists them, if there are any to list.`,
    isArgument: true,
    isNeeded: each.required,
    placeholder: each.required ? 'needed' : 'default',
  }))
  const flags = options
    .filter((option) => !NOT_ASKED.includes(option.name()))
    .map((option) => {
      const isSwitch = !option.required
      return {
        ...common(option.name(), option.description.includes('(repeatable)'), isSwitch ? ['yes'] : option.argChoices),
        help: sentence(option.description.replace('(repeatable)', '(one or more)')),
        isSwitch,
        isNeeded: option.mandatory,
        placeholder: isSwitch ? 'no' : option.mandatory ? 'needed' : String(option.defaultValue ?? 'default'),
      }
    })
  const rankOf = ({ name, isNeeded }: (typeof flags)[number]) => (isNeeded ? 0 : LEADING.includes(name) ? 1 : 2)
  return [...positional, ...flags.sort((a, b) => rankOf(a) - rankOf(b))]
}

/** What each name of an argument or a flag can be filled with. */
function offersFor(workbench: Workbench, command: string): Record<string, Partial<Field>> {
  const { plugins, workspace } = workbench
  const { model, data, environment, rewards } = inputFields(workbench)
  const offer = ({ choices = [], describe, isPath }: Partial<Field>) => ({
    choices: [...new Set(['', ...choices])],
    describe,
    isPath,
  })
  const each = (names: string[], field: Partial<Field>) => Object.fromEntries(names.map((name) => [name, offer(field)]))
  const recipes = listRecipes(workbench)
  const named: Record<string, string[]> = {
    'traces export': traceSets(workspace),
    'traces delete': traceSets(workspace),
    'runs export': listRuns(workspace),
  }
  return {
    ...each(['model', 'policy', 'teacher', 'judge'], model),
    ...each(['reward', 'metric', 'reward-model'], rewards),
    ...each(['trainer', 'trainers'], { choices: plugins.trainers.map(({ name }) => name) }),
    ...each(['name'], { choices: named[command] }),
    env: { ...offer(environment), closed: true },
    data: offer(data),
    run: offer({ choices: listRuns(workspace) }),
    traces: offer({ choices: traceSets(workspace) }),
    kind: offer({ choices: [...KINDS] }),
    source: offer({ choices: Object.keys(PUBLIC_SETS) }),
    recipe: offer({ choices: Object.keys(recipes), describe: (name) => recipes[name]?.description }),
  }
}
