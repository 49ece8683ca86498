import type { ScoredEpisode } from '../../core/contracts/index.ts'
import { collectEpisodes } from '../../core/episodes/collect.ts'
import { turnsOf } from '../../core/episodes/journal.ts'
import { figure } from '../../core/evaluation/figures.ts'
import type { Cli } from './command.ts'
import { type TrialFlags, trialRequest, withTrialFlags } from './trial-flags.ts'

export function addPlayCommand(cli: Cli): void {
  withTrialFlags(cli.command('play <env>', "Play an environment's tasks and keep the episodes as sessions"), {
    split: 'train',
    tasks: 3,
  })
    .option('--policy <policy>', 'a model, a run or a baseline (default: the default model)')
    .action(
      cli.action(async ({ workbench, settings }, environment: string, flags: TrialFlags & { policy?: string }) => {
        const played = await collectEpisodes(workbench, trialRequest(environment, flags, settings), flags.policy)
        return { json: { environment, ...played }, text: played.episodes.map(describe).join('\n\n') }
      }),
    )
}

function describe({ episode, reward }: ScoredEpisode): string {
  const { task, ending } = episode
  const said = turnsOf(episode).map(
    ({ role, message, finish }) => `${role}: ${message.content}${finish === 'length' ? ' [cut off]' : ''}`,
  )
  const outcome =
    ending.status === 'failed'
      ? `failed: ${ending.error}`
      : `${ending.status}, reward ${reward === null ? 'none' : figure(reward)}`
  return [`> ${task.prompt || task.id}`, ...said, `(${outcome})`].join('\n')
}
