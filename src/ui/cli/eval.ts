import { readFileSync } from 'node:fs'
import { type Command, Option } from 'commander'
import { examplesIn } from '../../core/app/evaluation/cases.ts'
import { runEvaluation, type SavedEvaluation, saveEvaluation } from '../../core/app/evaluation/saved.ts'
import { withBaseline } from '../../core/app/evaluation/trained-with.ts'
import { COMPARISON_OPTIONS, type Comparison, comparisonStages } from '../../core/app/recipes/compare.ts'
import { runDemo } from '../../core/app/recipes/demo.ts'
import { writeWhole } from '../../core/base/files.ts'
import { evaluationText } from '../text/evaluation.ts'
import { sideBySide } from '../text/report.ts'
import { type Cli, listed, type Output, wholeNumber } from './command.ts'
import { awaitDone } from './follow.ts'
import { DETACH, runRecipe } from './recipes.ts'
import { type SetupFlags, setupRequest, withSetupFlags } from './setup-flags.ts'

type EvalFlags = SetupFlags & { env: string; html?: string; judge?: string; metric?: string[]; out?: string }
type CompareFlags = EvalFlags & Omit<Comparison, 'trainers'> & { name: string; trainers?: string[]; detach?: boolean }

export function addEvalCommands(cli: Cli): void {
  const evaluating = (usage: string, description: string, split?: 'test') =>
    withSetupFlags(cli.command(usage, description), { split, tasks: 100 }).option(
      '--html <file>',
      'also write the page here',
    )

  evaluating('eval <policy...>', 'Compare policies on held-out tasks, each against the first, or a run with its start')
    .option('--env <env>', "the environment to play (default: the last run's, with its data, rewards and decoding)")
    .option('--metric <names>', 'also report these rewards, with commas between, without adding them to reward', listed)
    .option('--judge <model>', 'ask this model which of two episodes is better, and have it judge for the metrics')
    .option('--out <file>', 'write a row for each episode, as .parquet, .csv or .jsonl')
    .hostable()
    .run(async (context, named: string[], { judge, metric: metrics, out, ...flags }: EvalFlags) => {
      const request = { ...setupRequest(flags.env, flags, context.settings), judge, metrics }
      const policies = flags.env === undefined ? withBaseline(context.workbench, named) : named
      const saved = await runEvaluation(context.workbench, policies, request, { html: flags.html, out })
      const { json, text } = outputOf(saved)
      return { json, text: out ? `${text}\nA row for each episode: ${out}` : text }
    })

  const usual = COMPARISON_OPTIONS.parse({})
  evaluating('compare', 'Train several algorithms from one start on one budget, and draw reward against KL', 'test')
    .requiredOption('--env <env>', 'the environment to play')
    .option('--trainers <names>', `which, with commas between (default: ${usual.trainers})`, listed)
    .option('--model <model>', 'the model to start from (default: the default model)')
    .option('--steps <n>', 'updates for each', wholeNumber(1), usual.steps)
    .option('--points <n>', 'how many checkpoints of each to evaluate', wholeNumber(1), usual.points)
    .option('--name <name>', 'what the runs are called after; the same name goes on with them', 'compare')
    .addOption(new Option('--detach', DETACH).conflicts('html'))
    .run(async (context, flags: CompareFlags, command: Command) => {
      const { name, trainers = usual.trainers, model, steps, points, detach, html } = flags
      const request = { ...setupRequest(flags.env, flags, context.settings), trainers, model, steps, points }
      const stages = await comparisonStages(context.workbench, name, request)
      const chain = { recipe: 'compare', name, stages, settings: {}, seed: command.optsWithGlobals().seed }
      return runRecipe(context, chain, { detach, isFixed: true }, (reports) => {
        const saved = reports.at(-1)?.result as unknown as SavedEvaluation
        if (html) writeWhole(html, readFileSync(saved.report))
        return outputOf({ ...saved, report: html ?? saved.report })
      })
    })
}

function outputOf(saved: SavedEvaluation): Output {
  return { json: saved, text: evaluationText(saved, process.stdout.columns || 80) }
}

export function addDemoCommand(cli: Cli): void {
  cli
    .command('demo', 'Run the whole loop unattended, with a rule voting in place of you')
    .option('--model <model>', 'the model to train (default: the default model)')
    .option('--prompts <n>', 'how many prompts get a pair of replies', wholeNumber(1), 60)
    .option('--steps <n>', 'how many updates', wholeNumber(1))
    .run(async (context, flags: { model?: string; prompts: number; steps?: number }) => {
      const awaitRun = (name: string) => awaitDone(context, name)
      const demo = await runDemo(context.workbench, { ...flags, settings: context.settings, awaitRun })
      const { json, text } = outputOf(saveEvaluation(context.workbench.workspace, demo))
      const examples = sideBySide(examplesIn(demo.cases), process.stdout.columns || 80)
      const next = `To teach a model your own taste, run "reins". The curves of "${demo.run}" are under Runs there.`
      return { json, text: `\n${[examples.join('\n'), text, next].join('\n\n')}` }
    })
}
