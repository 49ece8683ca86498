/** What every command shares: the global flags, opening the workbench, and printing for people or as JSON. */
import { type Command, InvalidArgumentError } from 'commander'
import { parseSetting, type Settings } from '../../core/options.ts'
import type { BuiltIns } from '../../core/registry/load.ts'
import { type Flags, openWorkbench, type Workbench } from '../../core/workbench.ts'
import { forLocale } from '../terminal/ascii.ts'
import { printable } from '../text.ts'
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

type Action<Given, Args extends unknown[]> = (given: Given, ...args: Args) => Promise<Output | undefined>

export class Cli {
  exitCode = 0
  readonly status = new StatusLine()

  constructor(
    private readonly program: Command,
    private readonly builtIns: BuiltIns,
    private readonly groups: Record<string, string>,
  ) {
    program
      .option('--workspace <dir>', 'where sessions, feedback and runs are kept (default: .reins)')
      .option('--config <file>', 'the config to use (default: the nearest plugins.config.*)')
      .option('--engine <name>', 'what to compute on; see "reins engine list"')
      .option('--seed <n>', 'the seed for sampling and training (default: 0)', wholeNumber(0))
      .option('--set <key=value>', "set an option; another plugin's as name.key=value (repeatable)", addSetting)
      .option('--json', 'print one JSON value on stdout')
  }

  /** Adds a command such as `runs show <name>`, and the group that it is in. */
  command(usage: string, description: string): Command {
    const [first, ...rest] = usage.split(' ')
    if (!(first in this.groups)) return this.program.command(usage).description(description)
    const group =
      this.program.commands.find((each) => each.name() === first) ??
      this.program.command(first).description(this.groups[first])
    return group.command(rest.join(' ')).description(description)
  }

  action<Args extends unknown[]>(run: Action<Context, Args>): (...args: Args) => Promise<void> {
    return this.actionBeforeOpening(async (open, ...args: Args) => run(await open(), ...args))
  }

  /** For a command that has something to say when the workbench cannot be opened. */
  actionBeforeOpening<Args extends unknown[]>(
    run: Action<() => Promise<Context>, Args>,
  ): (...args: Args) => Promise<void> {
    return async (...args) => {
      const {
        set: settings = {},
        json = false,
        ...flags
      } = this.program.opts<Flags & { set?: Settings; json?: boolean }>()
      const open = async () => {
        const workbench = await openWorkbench(flags, this.builtIns)
        workbench.onActivity = (activity) => this.status.report(activity)
        return { workbench, settings, json, status: this.status }
      }
      const output = await run(open, ...args).finally(() => this.status.clear())
      if (!output) return
      process.stdout.write(`${json ? JSON.stringify(output.json) : forLocale(printable(output.text))}\n`)
      this.exitCode = output.exitCode ?? 0
    }
  }
}

/** Parses a flag's value. */
export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (!/^\d+$/.test(text) || Number(text) < least)
      throw new InvalidArgumentError(`Give a whole number, ${least} or more.`)
    return Number(text)
  }
}

export function anyNumber(text: string): number {
  if (text.trim() === '' || !Number.isFinite(Number(text))) throw new InvalidArgumentError('Give a number.')
  return Number(text)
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

function addSetting(text: string, earlier: Settings = {}): Settings {
  const [key, value] = parseSetting(text)
  return { ...earlier, [key]: value }
}
