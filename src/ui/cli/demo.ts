import type { ScoredEpisode } from '../../core/contracts/index.ts'
import { runDemo } from '../../core/demo.ts'
import { turnsOf } from '../../core/episodes/journal.ts'
import { Failure } from '../../core/errors.ts'
import { oneLine, wrap } from '../drawing/lines.ts'
import { type Cli, table, wholeNumber } from './command.ts'
import { describeEvaluation } from './eval.ts'
import { followRun } from './follow.ts'
import { problemOf } from './runs.ts'

const SHOWN = 3

export function addDemoCommand(cli: Cli): void {
  cli
    .command('demo', 'Run the whole loop unattended, with a rule voting in place of you')
    .option('--model <model>', 'the model to train (default: the default model)')
    .option('--prompts <n>', 'how many prompts get a pair of replies', wholeNumber(1), 80)
    .option('--steps <n>', 'how many updates', wholeNumber(1))
    .action(
      cli.action(async (context, flags: { model?: string; prompts: number; steps?: number }) => {
        async function awaitRun(name: string): Promise<void> {
          const view = await followRun(context, name, true)
          if (view.status === 'failed' || view.status === 'lost') throw new Failure(problemOf(view))
          if (view.status !== 'done')
            throw new Failure(`The demo was stopped. Its run can go on with: reins runs resume ${name}`)
        }
        const { episodes, ...demo } = await runDemo(context.workbench, {
          ...flags,
          settings: context.settings,
          awaitRun,
        })
        const [before, after] = episodes
        const examples = before
          .slice(0, SHOWN)
          .map(([first], task) => ({
            prompt: first.episode.task.prompt,
            before: replyOf(first),
            after: replyOf(after[task][0]),
          }))
        const next = `To teach a model your own taste, run "reins". The curves of "${demo.run}" are under Runs there.`
        return {
          json: { ...demo, examples },
          text: ['', ...examples.map(sideBySide), describeEvaluation(demo), next].join('\n\n').slice(1),
        }
      }),
    )
}

function replyOf({ episode }: ScoredEpisode): string {
  return turnsOf(episode)
    .map(({ message, finish }) => message.content + (finish === 'length' ? '…' : ''))
    .join('\n')
}

function sideBySide({ prompt, before, after }: Record<'prompt' | 'before' | 'after', string>): string {
  const width = Math.floor((Math.min(process.stdout.columns || 80, 120) - 8) / 2)
  const [left, right] = [`Before: ${before}`, `After: ${after}`].map((text) => wrap(oneLine(text), width))
  const rows = Array.from({ length: Math.max(left.length, right.length) }, (_, row) => [
    `  ${(left[row] ?? '').padEnd(width)}`,
    '│',
    right[row] ?? '',
  ])
  return `> ${prompt}\n${table(rows)}`
}
