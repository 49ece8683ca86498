import { type Command, Option } from 'commander'
import type { Split } from '../../core/contracts/index.ts'
import { SPLITS } from '../../core/episodes/scene.ts'
import type { TrialRequest } from '../../core/episodes/trial.ts'
import type { Settings } from '../../core/options.ts'
import { repeated, wholeNumber } from './command.ts'

export type TrialFlags = Pick<TrialRequest, 'split' | 'tasks' | 'samples' | 'role' | 'data'> & { reward?: string[] }

/** The flags of the commands that play policies on tasks. */
export function withTrialFlags(command: Command, defaults: { split: Split; tasks: number }): Command {
  return command
    .option('--data <data>', "a dataset or a file to take tasks from, in place of the environment's own")
    .addOption(new Option('--split <split>', 'which part of the tasks').choices(SPLITS).default(defaults.split))
    .option('--tasks <n>', 'at most this many tasks', wholeNumber(1), defaults.tasks)
    .option('--samples <k>', 'episodes for each task', wholeNumber(1), 1)
    .option('--reward <reward>', 'a reward, or reward:weight (repeatable)', repeated)
    .option('--role <role>', 'the role to fill, where there are several')
}

export function trialRequest(
  environment: string,
  { reward: rewards, split, tasks, samples, role, data }: TrialFlags,
  settings: Settings,
): TrialRequest {
  return { environment, rewards, split, tasks, samples, role, data, settings }
}
