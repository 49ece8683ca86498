import { setTimeout as sleep } from 'node:timers/promises'
import type { Command } from 'commander'
import type { StageKind } from '../../core/app/config/recipes.ts'
import type { SavedEvaluation } from '../../core/app/evaluation/saved.ts'
import { Attempt, STOPPED } from '../../core/app/recipes/attempt.ts'
import { listRecipes, openRecipe } from '../../core/app/recipes/catalog.ts'
import {
  hasWorkLeft,
  type RecipeView,
  startRecipe,
  stopRecipe,
  viewRecipe,
  wordsFor,
} from '../../core/app/recipes/manage.ts'
import type { Chain, StageReport } from '../../core/app/recipes/run.ts'
import { Failure, UserError } from '../../core/base/errors.ts'
import { figure } from '../../core/base/figures.ts'
import { describeOptions } from '../../core/base/options.ts'
import { listRuns, RunFolder } from '../../core/store/runs/folder.ts'
import { statusOf } from '../../core/store/runs/status.ts'
import { money } from '../../core/store/spend.ts'
import { costLines } from '../text/cost.ts'
import { evaluationText } from '../text/evaluation.ts'
import { duration } from '../text/format.ts'
import { table } from '../text/lines.ts'
import { type Cli, type Context, listed, type Output } from './command.ts'
import { generatedText } from './data-text.ts'
import { distilledText } from './distill.ts'
import { followRuns, followStop } from './follow.ts'
import { collectedText, pairedText } from './traces.ts'

type RecipeFlags = { name?: string; only?: string[]; detach?: boolean }

const NAME = "the stem for the names of what it makes (default: the recipe's)"
const STATUSES = { done: 'done', kept: 'done earlier', needless: 'not needed', left: 'to do', running: 'running' }
export const DETACH = 'return at once and leave it going'
const POLL_MS = 100
const STOP_WAIT_MS = 15_000

const RESULT_TEXT: Record<StageKind, (result: never) => string> = {
  generate: generatedText,
  import: ({ name, rows, skipped }: { name: string; rows: number; skipped: number }) =>
    `${name} has ${rows} rows.${skipped > 0 ? ` ${skipped} could not be read.` : ''}`,
  distill: distilledText,
  collect: collectedText,
  pair: pairedText,
  train: ({ name, metrics }: { name: string; metrics: Record<string, number> }) =>
    `Trained ${name}.\n${table(Object.entries(metrics).map(([metric, value]) => [`  ${metric}`, figure(value)]))}`,
  evaluate: (saved: SavedEvaluation) => evaluationText(saved, process.stdout.columns || 80),
}

export function addRecipeCommands(cli: Cli): void {
  cli.command('recipes list', 'List the recipes').run(async ({ workbench }) => {
    const recipes = Object.entries(listRecipes(workbench)).map(([name, { description = '', options }]) => {
      return { name, description, options: describeOptions(options) }
    })
    const lines = recipes.flatMap(({ name, description, options }) => [
      description ? `${name}: ${description}` : name,
      table(options.map((option) => [`  ${option.name}=${option.default ?? ''}`, option.description])),
    ])
    return { json: recipes, text: lines.filter(Boolean).join('\n') }
  })

  cli
    .command('recipes show <recipe>', "Show a recipe's stages, which are done, and whether it is running")
    .option('--name <name>', NAME)
    .run(async ({ workbench, settings }, recipe: string, { name }: RecipeFlags, command: Command) => {
      const chain = await openRecipe(workbench, recipe, { name, settings })
      return viewOutput(await viewRecipe(workbench, { ...chain, seed: command.optsWithGlobals().seed }))
    })

  cli
    .command(
      'recipes run <recipe>',
      'Do the stages of a recipe in order. Ctrl-C stops it, a hang-up leaves it going, and asking again goes on',
    )
    .option('--name <name>', NAME)
    .option('--only <stages>', 'do only these stages or parts, with commas between', listed)
    .option('--detach', DETACH)
    .run(async (context, recipe: string, { name, only, detach }: RecipeFlags, command: Command) => {
      const opened = await openRecipe(context.workbench, recipe, { name, settings: context.settings })
      const chain = { ...opened, only, seed: command.optsWithGlobals().seed }
      return runRecipe(context, chain, { detach }, (stages) => {
        const last = stages.findLast(({ result }) => result)
        const text = [last && resultText(last), overview(stages)].filter(Boolean).join('\n\n')
        return { json: { recipe, name: chain.name, stages }, text }
      })
    })

  cli
    .command('recipes stop <recipe>', 'Stop a recipe and the run that it trains. Running it again goes on')
    .option('--name <name>', NAME)
    .run((context, recipe: string, { name = recipe }: RecipeFlags) => stop(context, name))
}

/** `isFixed` is as for `startRecipe`. */
export async function runRecipe(
  context: Context,
  chain: Chain,
  { detach, isFixed }: { detach?: boolean; isFixed?: boolean },
  outputOf: (stages: StageReport[]) => Output,
): Promise<Output> {
  const { workbench } = context
  const view = await viewRecipe(workbench, chain)
  if (!hasWorkLeft(chain, view)) return outputOf(view.stages)
  if (!detach) return outputOf(await followRecipe(context, chain, isFixed))
  await startRecipe(workbench, chain, isFixed)
  const { json, text } = viewOutput(await viewRecipe(workbench, chain))
  const advice = `Follow it with the same command without --detach, or stop it with: reins recipes stop ${wordsFor(chain)}`
  return { json, text: `${text}\n${advice}` }
}

async function stop(context: Context, name: string): Promise<Output> {
  const { workspace } = context.workbench
  const attempt = new Attempt(workspace, name)
  const training = () => {
    attempt.read()
    return listRuns(workspace).filter(
      (run) => run === attempt.run && statusOf(new RunFolder(workspace, run)) === 'running',
    )
  }
  if (!attempt.isRunning && training().length === 0) throw new UserError(`${name} is not running.`)
  stopRecipe(workspace, attempt)
  for (const end = Date.now() + STOP_WAIT_MS; attempt.isRunning; await sleep(POLL_MS))
    if (Date.now() > end)
      throw new Failure(`${name} has been asked to stop, and has not yet. Its process is on ${attempt.began?.host}.`)
  const runs = training()
  if (runs.length > 0) await followStop(context, runs)
  const [stuck] = training()
  if (stuck)
    throw new Failure(`The run ${stuck} is still in its step. To give that up: reins runs stop ${stuck} --force`)
  return { json: { name, stopped: true }, text: `Stopped ${name}. Running it again goes on.` }
}

function viewOutput(view: RecipeView): Output {
  const { name, isRunning, error, seed, maxCost, cost, stages } = view
  const cap = maxCost === undefined ? '' : `, and its cap is ${money(maxCost)}`
  const state = `${name} is ${isRunning ? 'running' : 'not running'}. Its seed is ${seed}${cap}.`
  return { json: view, text: [overview(stages), '', state, ...(error ? [error] : []), ...costLines(cost)].join('\n') }
}

function resultText({ kind, result }: StageReport): string {
  return RESULT_TEXT[kind](result as never)
}

function overview(stages: StageReport[]): string {
  return table(
    stages.map(({ name, kind, status, seconds }) => [name, kind, STATUSES[status], seconds ? duration(seconds) : '']),
  )
}

/** Starts the recipe, or finds it running, and shows its progress on stderr until it ends. Ctrl-C stops it. */
async function followRecipe(context: Context, chain: Chain, isFixed?: boolean): Promise<StageReport[]> {
  const { workbench, status } = context
  const attempt = new Attempt(workbench.workspace, chain.name)
  let previous: StageReport | undefined
  let isInterrupted = false
  let isFollowing = false
  const interrupt = () => {
    isInterrupted = true
    // Through a reader of its own, so that no event is taken from the loop below.
    if (isFollowing) new Attempt(workbench.workspace, chain.name).askToStop()
  }

  async function showNews(): Promise<void> {
    for (const event of attempt.read()) {
      if ('activity' in event) status.report(event.activity)
      if ('report' in event && event.report.status === 'done') previous = event.report
      if ('stage' in event) {
        if (previous) status.say(`${resultText(previous)}\n`)
        status.say(`${event.position + 1}/${chain.stages.length} ${event.stage}`)
      }
      if ('run' in event && listRuns(workbench.workspace).includes(event.run))
        await followRuns(context, [event.run], true)
    }
  }

  process.on('SIGINT', interrupt)
  try {
    const { wasRunning } = await startRecipe(workbench, chain, isFixed)
    if (wasRunning) status.say(`Following ${chain.name}, which was already running.`)
    isFollowing = true
    if (isInterrupted) interrupt()
    for (let wasAlive = true; wasAlive && !attempt.end; ) {
      wasAlive = attempt.isRunning
      await showNews()
      if (!attempt.end) await sleep(POLL_MS)
    }
  } finally {
    process.off('SIGINT', interrupt)
  }
  const { end } = attempt
  if (!end && attempt.isStopWanted) throw new Failure(STOPPED)
  if (!end)
    throw new Failure(`The process of ${chain.name} is gone (see ${attempt.log}). Run the same command again to go on.`)
  workbench.meter.add(end.spent)
  if (end.reports) return end.reports
  throw end.isMistake ? new UserError(end.error) : new Failure(end.error)
}
