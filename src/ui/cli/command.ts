/** What every command shares: the global flags, opening the workbench, and printing for people or as JSON. */

import { Command, InvalidArgumentError, Option } from 'commander'
import { forEnvironment } from '../../core/app/names/environment.ts'
import type { BuiltIns } from '../../core/app/registry/load.ts'
import { type Flags, openWorkbench, type ProcessOptions, type Workbench } from '../../core/app/workbench.ts'
import { parseSetting, type Settings } from '../../core/base/options.ts'
import { packageVersion } from '../../core/base/package.ts'
import { PRECISIONS } from '../../core/models/weights/precision.ts'
import { costOf } from '../../core/store/spend.ts'
import { forLocale } from '../terminal/ascii.ts'
import { reserveStdout, writeAsIs } from '../terminal/output.ts'
import { costLines } from '../text/cost.ts'
import { printable, printableJson } from '../text/printable.ts'
import { checkOutputs } from './outputs.ts'
import { StatusLine } from './status-line.ts'

export interface Context {
  workbench: Workbench
  settings: Settings
  json: boolean
  /** Progress, on stderr. */
  status: StatusLine
}

export interface Output {
  json: unknown
  text: string
  exitCode?: number
}

export type Open = (options?: ProcessOptions) => Promise<Context>

type GlobalFlags = Flags & { set?: Settings; json?: boolean; rater?: string }
type Action<Given, Args extends unknown[]> = (given: Given, ...args: Args) => Promise<Output | undefined>

/** A command whose action is given the workbench, and returns what to print. */
export class CliCommand extends Command {
  isHostable = false

  constructor(
    private readonly cli: Cli,
    name?: string,
  ) {
    super(name)
  }

  override createCommand(name?: string): CliCommand {
    return new CliCommand(this.cli, name)
  }

  /** Adds a flag that takes one of a few values. */
  choice(flags: string, description: string, choices: readonly string[], usual?: string): this {
    return this.addOption(new Option(flags, description).choices(choices).default(usual))
  }

  /** For a command that plays local models. */
  hostable(): this {
    this.isHostable = true
    return this.option('--backend <name>', 'run local language models on other software, such as trl')
  }

  run<Args extends unknown[]>(action: Action<Context, Args>): this {
    return this.runBeforeOpening(async (open, ...args: Args) => action(await open(), ...args))
  }

  /** For a command that has something to say when the workbench cannot be opened. */
  runBeforeOpening<Args extends unknown[]>(action: Action<Open, Args>): this {
    return this.action((...args) => this.cli.perform(this, (open) => action(open, ...(args as Args))))
  }
}

/** Where a command's progress and output go. */
export interface Audience {
  status: StatusLine
  print(output: Output, asJson: boolean): unknown
  onOpen?(workbench: Workbench): unknown
}

function print({ json, text }: Output, asJson: boolean): void {
  writeAsIs(process.stdout, `${asJson ? printableJson(json) : forLocale(printable(text))}\n`)
}

export class Cli {
  exitCode = 0
  readonly status: StatusLine
  readonly program = new CliCommand(this, 'reins')

  constructor(
    private readonly builtIns: BuiltIns,
    private readonly groups: Record<string, string>,
    private readonly audience: Audience = { status: new StatusLine(), print },
  ) {
    this.status = audience.status
    this.program
      .version(packageVersion())
      .option('--workspace <dir>', 'where sessions, feedback and runs are kept (default: .reins)')
      .option('--config <file>', 'the config to use (default: the nearest plugins.config.*)')
      .option('--engine <name>', 'what to compute on; see "reins engine list"')
      .addOption(
        new Option('--precision <bits>', "of a local model's frozen weights (default: auto)").choices(PRECISIONS),
      )
      .option('--seed <n>', 'the seed for sampling and training (default: 0)', wholeNumber(0))
      .option('--rater <name>', 'who is rating (default: REINS_RATER, else your login name)', raterName)
      .option('--set <key=value>', "set an option; another plugin's as name.key=value (repeatable)", addSetting)
      .option('--max-cost <dollars>', 'the most that a session, a run or a command may spend on endpoints', dollars)
      .option('--json', 'print one JSON value on stdout')
  }

  /** Adds a command such as `runs show <name>`, and the group that it is in. */
  command(usage: string, description: string): CliCommand {
    const [first, ...rest] = usage.split(' ')
    if (!(first in this.groups)) return this.program.command(usage).description(description)
    const group =
      this.program.commands.find((each) => each.name() === first) ??
      this.program.command(first).description(this.groups[first])
    return (group as CliCommand).command(rest.join(' ')).description(description)
  }

  /** For a command that has something to print before it ends. */
  print(output: Output, asJson: boolean): void {
    this.audience.print(output, asJson)
  }

  /** Runs a command's action, and prints its output and what it cost. */
  async perform(command: CliCommand, action: Action<Open, []>): Promise<void> {
    const { set: given = {}, json = false, rater, ...flags } = this.program.opts<GlobalFlags>()
    const backend = command.isHostable ? command.opts().backend : undefined
    if (rater) process.env.REINS_RATER = rater
    if (json) reserveStdout()
    let workbench: Workbench | undefined
    const open: Open = async (options = { onActivity: (activity) => this.status.report(activity) }) => {
      workbench = await openWorkbench({ ...flags, backend }, this.builtIns, options)
      this.audience.onOpen?.(workbench)
      const settings = forEnvironment(workbench.plugins, environmentIn(command), given)
      checkOutputs(workbench, command, settings)
      return { workbench, settings, json, status: this.status }
    }
    let output: Output | undefined
    try {
      output = await action(open)
    } finally {
      this.status.clear()
      if (!output) for (const line of costLines(costOf(workbench?.meter.spent))) this.status.say(line)
    }
    if (!output) return
    output = withCost(output, costOf(workbench?.meter.spent))
    this.audience.print(output, json)
    this.exitCode = output.exitCode ?? 0
  }
}

function environmentIn(command: Command): string | undefined {
  return (
    command.opts().env ?? command.processedArgs[command.registeredArguments.findIndex((each) => each.name() === 'env')]
  )
}

/** Any command that called an endpoint says what that cost, unless its output already does. */
function withCost(output: Output, cost: ReturnType<typeof costOf>): Output {
  const { json, text } = output
  const isObject = typeof json === 'object' && json !== null && !Array.isArray(json)
  if (!cost || (isObject && 'cost' in json && json.cost)) return output
  return { ...output, json: isObject ? { ...json, cost } : json, text: [text, '', ...costLines(cost)].join('\n') }
}

function dollars(text: string): number {
  if (!/^\$?(\d+(\.\d*)?|\.\d+)(e-\d+)?$/.test(text)) throw new InvalidArgumentError('Give dollars, such as 5 or 0.25.')
  return Number(text.replace('$', ''))
}

/** Parses a flag's value. */
export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (!/^\d+$/.test(text) || Number(text) < least)
      throw new InvalidArgumentError(`Give a whole number, ${least} or more.`)
    if (!Number.isSafeInteger(Number(text))) throw new InvalidArgumentError('Give a smaller number.')
    return Number(text)
  }
}

export function anyNumber(text: string): number {
  if (text.trim() === '' || !Number.isFinite(Number(text))) throw new InvalidArgumentError('Give a number.')
  return Number(text)
}

/** For `--data` where a command reads one source, since a second would silently replace the first. */
export function oneSource(value: string, earlier?: string): string {
  if (earlier === undefined || earlier === value) return value
  throw new InvalidArgumentError('This command takes one --data. To join files, import them into one dataset.')
}

/** Gathers a flag that can be repeated. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value]
}

/** Gathers a flag that can be repeated, and can have several values with commas between. */
export function listed(text: string, earlier: string[] = []): string[] {
  const values = text.split(',').flatMap((value) => value.trim() || [])
  if (values.length === 0) throw new InvalidArgumentError('Give at least one.')
  return [...earlier, ...values]
}

function raterName(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('Give a name.')
  return text.trim()
}

function addSetting(text: string, earlier: Settings = {}): Settings {
  const [key, value] = parseSetting(text)
  return { ...earlier, [key]: value }
}
