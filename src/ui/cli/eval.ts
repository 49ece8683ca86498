import { type Evaluation, evaluate, type Result } from '../../core/evaluation/evaluate.ts'
import { type Cli, table } from './command.ts'
import { interval } from './figures.ts'
import { type TrialFlags, trialRequest, withTrialFlags } from './trial-flags.ts'

export function addEvalCommand(cli: Cli): void {
  withTrialFlags(cli.command('eval <policy...>', 'Compare policies on held-out tasks, each against the first'), {
    split: 'test',
    tasks: 100,
  })
    .requiredOption('--env <env>', 'the environment to play')
    .action(
      cli.action(async ({ workbench, settings }, policies: string[], flags: TrialFlags & { env: string }) => {
        const { episodes, ...evaluation } = await evaluate(
          workbench,
          policies,
          trialRequest(flags.env, flags, settings),
        )
        return { json: evaluation, text: describeEvaluation(evaluation) }
      }),
    )
}

export function describeEvaluation({ environment, split, rewards, results }: Omit<Evaluation, 'episodes'>): string {
  const heading = `${environment}, ${split} split, reward ${rewards.join(' + ')}. Means with 95% intervals.`
  return [heading, ...results.map((result) => describeResult(result, results[0].policy))].join('\n\n')
}

function describeResult({ policy, n, failed, unscored, metrics, differences }: Result, first: string): string {
  const counts = [
    `${n} episodes`,
    failed > 0 && `${failed} failed`,
    unscored > 0 && `${unscored} with no verdict`,
  ].filter(Boolean)
  const rows = Object.entries(metrics).map(([name, value]) => [
    `  ${name}`,
    interval(value),
    differences?.[name] ? interval(differences[name], true) : '',
  ])
  const lines = [`${policy} (${counts.join(', ')})`, table(differences ? [['', '', 'difference'], ...rows] : rows)]
  if (differences) {
    const { low, high } = differences.reward
    lines.push(
      low > 0
        ? `  It beats ${first}.`
        : high < 0
          ? `  It loses to ${first}.`
          : `  Its reward cannot be told from that of ${first}.`,
    )
  }
  return lines.join('\n')
}
