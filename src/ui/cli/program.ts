import { CommanderError } from 'commander'
import type { BuiltIns } from '../../core/app/registry/load.ts'
import { codeOf, messageOf, UserError } from '../../core/base/errors.ts'
import { Callee } from '../../core/base/plugin-calls.ts'
import { type Audience, Cli } from './command.ts'
import { addComplexityCommand } from './complexity.ts'
import { addDataCommands } from './data.ts'
import { addDistillCommand } from './distill.ts'
import { addDemoCommand, addEvalCommands } from './eval.ts'
import { openHome } from './home.ts'
import { addLineageCommand } from './lineage.ts'
import { addJoinCommand, addMachineCommands } from './machine.ts'
import { addPlayCommand } from './play.ts'
import { addPluginCommands } from './plugins.ts'
import { addRecipeCommands } from './recipes.ts'
import { addReviewCommands } from './review.ts'
import { addRewardCommands } from './rewards.ts'
import { addResultCommands } from './run-results.ts'
import { addRunCommands } from './runs.ts'
import { addSelectCommand } from './select.ts'
import { addServeCommand } from './serve.ts'
import { addSessionCommands } from './sessions.ts'
import { addFitCommand } from './simulator.ts'
import type { StatusLine } from './status-line.ts'
import { addTokensCommand } from './tokens.ts'
import { addTraceCommands } from './traces.ts'

const GROUPS = {
  sessions: 'Search, print, fork, resume, rename, import, export and delete sessions',
  runs: 'List, follow, compare, stop, resume, export and delete runs',
  review: 'See which pairs to vote on first, the votes, and who agrees with whom',
  data: 'Import, inspect, export and delete datasets',
  traces: 'Collect whole episodes, export them, and pair them for DPO',
  recipes: 'Chain stages into one command that can be resumed',
  plugins: 'List, write and check plugins',
  models: 'Download models',
  engine: 'See what can do the computing',
}

const COMMANDS = [
  addDemoCommand,
  addPlayCommand,
  addServeCommand,
  addSelectCommand,
  addSessionCommands,
  addRunCommands,
  addTokensCommand,
  addJoinCommand,
  addResultCommands,
  addLineageCommand,
  addEvalCommands,
  addRewardCommands,
  addDistillCommand,
  addTraceCommands,
  addRecipeCommands,
  addFitCommand,
  addComplexityCommand,
  addReviewCommands,
  addDataCommands,
  addPluginCommands,
  addMachineCommands,
]

export function defineProgram(builtIns: BuiltIns, audience?: Audience): Cli {
  const cli = new Cli(builtIns, GROUPS, audience)
  const program = cli.program
    .description('A terminal workbench for teaching agents. With no command, it opens.')
    .configureHelp({ showGlobalOptions: true })
    .exitOverride()
  for (const add of COMMANDS) add(cli)
  program
    .helpCommand(true)
    .argument('[command]')
    // So that a misspelt command is named as such, whatever follows it.
    .allowExcessArguments()
    .usage('[options] [command]')
    .runBeforeOpening(async (open, unknown?: string) => {
      if (unknown) throw new UserError(`There is no command "${unknown}". See them all with: reins --help`)
      return openHome(open, program.opts().json)
    })
  return cli
}

export async function parse(cli: Cli, args: string[]): Promise<void> {
  await new Callee('A plugin or the config', 'work').call(() => cli.program.parseAsync(args, { from: 'user' }))
}

/** Runs one command line and returns its exit code: 0 done, 1 failed, 2 bad usage or input. */
export async function runCommandLine(
  args: string[],
  builtIns: BuiltIns,
  onStart?: (status: StatusLine) => void,
): Promise<number> {
  const cli = defineProgram(builtIns)
  process.stdout.on('error', (error) => {
    // A reader such as `head` may close the pipe early, which is no failure.
    if (!['ENOSPC', 'EDQUOT'].includes(codeOf(error) ?? '')) process.exit(cli.exitCode)
    cli.status.say('Cannot write the output: the disk is full. Free some space and try again.')
    process.exit(1)
  })

  onStart?.(cli.status)
  try {
    await parse(cli, args)
    return cli.exitCode
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2
    cli.status.say(process.env.REINS_DEBUG && error instanceof Error ? String(error.stack) : messageOf(error))
    return error instanceof UserError ? error.exitCode : 1
  }
}
