import { InvalidArgumentError } from 'commander'
import { distill } from '../../core/episodes/distill.ts'
import { table } from '../drawing/table.ts'
import type { Cli } from './command.ts'
import { type TrialFlags, trialRequest, withTrialFlags } from './trial-flags.ts'

type DistillFlags = TrialFlags & { env: string; name: string; minReward: number }

export function addDistillCommand(cli: Cli): void {
  withTrialFlags(cli.command('distill <teacher>', "Keep a teacher's passing turns as a dataset for sft"), {
    split: 'train',
    tasks: 100,
  })
    .requiredOption('--env <env>', 'the environment to play')
    .requiredOption('--name <name>', 'the dataset, new or existing')
    .option('--min-reward <reward>', 'what an episode has to earn', toNumber, 1)
    .action(
      cli.action(async ({ workbench, settings }, teacher: string, { name, minReward, ...flags }: DistillFlags) => {
        const done = await distill(workbench, teacher, { ...trialRequest(flags.env, flags, settings), name, minReward })
        const roles = Object.entries(done.roles).map(([role, turns]) => [
          `  ${role}`,
          `${turns} turns`,
          `reins train sft --data ${name} --role ${role}`,
        ])
        const summary = `${done.passed} of ${done.episodes} episodes passed. Added ${done.added} rows to ${name}, which now has ${done.rows}.`
        return { json: done, text: `${summary}\n${table(roles)}` }
      }),
    )
}

function toNumber(text: string): number {
  if (text.trim() === '' || !Number.isFinite(Number(text))) throw new InvalidArgumentError('Give a number.')
  return Number(text)
}
