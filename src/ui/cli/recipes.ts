import type { SavedEvaluation } from '../../core/evaluation/saved.ts'
import { figure } from '../../core/figures.ts'
import { describeOptions } from '../../core/options.ts'
import { listRecipes, openRecipe } from '../../core/recipes/catalog.ts'
import { type Chain, runChain, type StageReport } from '../../core/recipes/run.ts'
import type { StageKind } from '../../core/recipes/shape.ts'
import { evaluationText } from '../drawing/evaluation.ts'
import { duration } from '../drawing/format.ts'
import { table } from '../drawing/table.ts'
import { type Cli, type Context, listed } from './command.ts'
import { generatedText } from './data-generate.ts'
import { distilledText } from './distill.ts'
import { awaitDone } from './follow.ts'
import { collectedText, pairedText } from './traces.ts'

const NAME = "the stem for the names of what it makes (default: the recipe's)"
const STATUSES = { done: 'done', kept: 'done earlier', needless: 'not needed', left: 'to do' }

const RESULT_TEXT: Record<StageKind, (result: never) => string> = {
  generate: generatedText,
  distill: distilledText,
  collect: collectedText,
  pair: pairedText,
  train: ({ name, metrics }: { name: string; metrics: Record<string, number> }) =>
    `Trained ${name}.\n${table(Object.entries(metrics).map(([metric, value]) => [`  ${metric}`, figure(value)]))}`,
  evaluate: (saved: SavedEvaluation) => evaluationText(saved, process.stdout.columns || 80),
}

export function addRecipeCommands(cli: Cli): void {
  cli.command('recipes list', 'List the recipes').action(
    cli.action(async ({ workbench }) => {
      const recipes = Object.entries(listRecipes(workbench)).map(([name, { description = '', options }]) => {
        return { name, description, options: describeOptions(options) }
      })
      const lines = recipes.flatMap(({ name, description, options }) => [
        description ? `${name}: ${description}` : name,
        table(options.map((option) => [`  ${option.name}=${option.default ?? ''}`, option.description])),
      ])
      return { json: recipes, text: lines.filter(Boolean).join('\n') }
    }),
  )

  cli
    .command('recipes show <recipe>', "Show a recipe's stages, and which are done")
    .option('--name <name>', NAME)
    .action(
      cli.action(async (context, recipe: string, { name }: { name?: string }) => {
        const chain = await openRecipe(context.workbench, recipe, { name, settings: context.settings })
        const stages = await followChain(context, { ...chain, only: [] })
        return { json: { recipe, name: chain.name, stages }, text: overview(stages) }
      }),
    )

  cli
    .command('recipes run <recipe>', 'Do the stages of a recipe in order. Asking again goes on from where it stopped')
    .option('--name <name>', NAME)
    .option('--only <stages>', 'do only these stages or parts, with commas between', listed)
    .action(
      cli.action(async (context, recipe: string, { name, only }: { name?: string; only?: string[] }) => {
        const chain = await openRecipe(context.workbench, recipe, { name, settings: context.settings })
        const stages = await followChain(context, { ...chain, only })
        const last = stages.findLast(({ result }) => result)
        const text = [last && resultText(last), overview(stages)].filter(Boolean).join('\n\n')
        return { json: { recipe, name: chain.name, stages }, text }
      }),
    )
}

/** Runs the stages, and says on stderr what each but the last came to. */
export function followChain(context: Context, chain: Chain): Promise<StageReport[]> {
  const { workbench, status } = context
  let previous: StageReport | undefined
  return runChain(
    {
      workbench,
      awaitRun: (run) => awaitDone(context, run, 'Run the same command again to go on.'),
      onStart(stage, position) {
        if (previous) status.say(`${resultText(previous)}\n`)
        status.say(`${position + 1}/${chain.stages.length} ${stage}`)
      },
      onEnd(report) {
        if (report.status === 'done') previous = report
      },
    },
    chain,
  )
}

function resultText({ kind, result }: StageReport): string {
  return RESULT_TEXT[kind](result as never)
}

function overview(stages: StageReport[]): string {
  return table(
    stages.map(({ name, kind, status, seconds }) => [name, kind, STATUSES[status], seconds ? duration(seconds) : '']),
  )
}
