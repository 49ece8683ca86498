import { InvalidArgumentError } from 'commander'
import { groupNotice, startGroup } from '../../core/app/runs/group.ts'
import { gpusIn, type PlacementRequest } from '../../core/app/runs/launching/placement.ts'
import { RunWatcher } from '../../core/app/runs/logs/watch.ts'
import { startRun } from '../../core/app/runs/manage.ts'
import type { RunRequest } from '../../core/app/runs/planning/plan.ts'
import { proposeTrainer } from '../../core/app/runs/planning/propose.ts'
import { noticeFor } from '../../core/app/runs/working/budget.ts'
import { UserError } from '../../core/base/errors.ts'
import { numbersIn } from '../../core/base/options.ts'
import { isGpuEngine } from '../../core/compute/setup/gpus.ts'
import { openRun } from '../../core/store/runs/folder.ts'
import { TRAINED_SPLITS } from '../../core/store/runs/spec.ts'
import { waitOf } from '../text/runs.ts'
import { type Cli, type Context, type Output, repeated, wholeNumber } from './command.ts'
import { followRuns, hasFailed, problemOf } from './follow.ts'
import { groupOutput, type Named, outcomeOf, runsNamed, summaryOf } from './run-output.ts'

interface TrainFlags extends PlacementRequest, Omit<RunRequest, 'trainer' | 'environment' | 'rewards'> {
  env?: string
  reward?: string[]
  /** How many, or which. */
  seeds?: number | number[]
  detach?: boolean
  dryRun?: boolean
}

export const DETACH = 'return at once and leave it training'
/** More than this is surely a seed given in place of a count. */
const MOST_SEEDS = 1000

export function addTrainCommand(cli: Cli): void {
  cli
    .command(
      'train [trainer]',
      'Start a run of the trainer that fits, or of those named: ppo,sac. Ctrl-C saves a checkpoint and stops; a hang-up leaves it going',
    )
    .option('--env <env>', 'the environment to learn in')
    .option(
      '--data <data>',
      'a dataset, a file, "feedback", or a part such as feedback:rater=ann (repeatable)',
      repeated,
    )
    .choice('--split <split>', 'the rows to learn from (default: all if there are under 100)', TRAINED_SPLITS)
    .option('--no-replay', 'on top of a run, do not replay what that run was taught')
    .option('--model <model>', 'a name from the config, a Hugging Face id, a folder or a run')
    .option('--reward <reward>', 'a reward, or reward:weight (repeatable)', repeated)
    .option('--role <role>', 'the role to train, where there are several')
    .option('--backend <name>', 'hand the job to other software, such as trl')
    .option('--name <name>', "the run's name, or the stem of several (default: the trainer's)")
    .option('--steps <n>', 'how many updates, environment steps or episodes, as the trainer counts', wholeNumber(1))
    .option('--seeds <n>', 'train each with this many seeds, counting from --seed, or with a list: 1,2,5', seedsIn)
    .option('--jobs <n>', 'the most runs to train at once (default: one for each core or GPU)', wholeNumber(1))
    .option('--gpus <list>', 'the GPUs to use, such as 0,1, "all", or "free" to wait for an idle one', gpusIn)
    .option('--no-report', 'end without measuring whether it worked')
    .option('--detach', DETACH)
    .option('--dry-run', 'estimate its memory, time and cost from a few real steps, and save nothing')
    .run(train)
}

async function train(context: Context, names: string | undefined, flags: TrainFlags): Promise<Output> {
  const { workbench, settings, status } = context
  const { env: environment, reward: rewards, seeds, detach, dryRun, ...rest } = flags
  const request = { ...rest, environment, rewards, settings }
  const proposal = names === undefined ? await proposeTrainer(workbench, request) : undefined
  if (proposal) status.say(proposal.line)
  const trainers = (proposal?.trainer ?? names ?? '').split(',').flatMap((name) => name.trim() || [])
  if (trainers.length === 0) throw new UserError('Name a trainer. See them all with: reins plugins list')

  const isAlone = trainers.length === 1 && seeds === undefined
  if (dryRun) {
    if (!isAlone) throw new UserError('--dry-run measures one run. Name one trainer, and leave out --seeds.')
    return (await import('./dry-run.ts')).dryRun(context, { ...request, trainer: trainers[0] })
  }
  const name = isAlone
    ? await startRun(workbench, { ...request, trainer: trainers[0] })
    : await startGroup(workbench, {
        ...request,
        trainers,
        seeds: seedsFrom(workbench.seed, seeds),
      })
  const started = runsNamed(context, name)
  const { engine, backend } = openRun(workbench.workspace, started.runs[0]).spec()
  if (!backend && engine !== workbench.engine) status.say(`Computing on ${engine}`)
  if (!backend && flags.gpus && !isGpuEngine(engine))
    status.say(`The ${engine} engine computes on the CPU, so only a plugin's own code can use the GPU.`)
  return attach(context, started, detach)
}

/** Follows runs that have just been set going or, with `detach`, only says how they stand. */
export async function attach(context: Context, named: Named, detach = false): Promise<Output> {
  const { workbench, status, json } = context
  const { name, runs, isGroup } = named
  const views = runs.map((run) => new RunWatcher(workbench.workspace, run).view)
  const notice = isGroup ? groupNotice(workbench, views) : noticeFor(workbench, views[0])
  if (notice) status.sayOnce(notice)
  if (!detach) {
    const ended = await followRuns(context, runs, true)
    if (json && !isGroup && hasFailed(ended[0])) status.say(problemOf(ended[0]))
    return outcomeOf(named, ended)
  }
  if (isGroup) return groupOutput(name, views)
  const state = views[0].queued ? `queued: ${waitOf(views[0])}` : 'training'
  return { json: summaryOf(views[0]), text: `${name} is ${state}. Follow it with: reins runs watch ${name}` }
}

export function seedsFrom(first: number, seeds: number | number[] = 1): number[] {
  return Array.isArray(seeds) ? seeds : Array.from({ length: seeds }, (_, index) => first + index)
}

export function seedsIn(text: string): number | number[] {
  const numbers = numbersIn(text)
  if (numbers && text.includes(',')) return numbers
  if (numbers && numbers[0] > 0 && numbers[0] <= MOST_SEEDS) return numbers[0]
  throw new InvalidArgumentError(`Give how many seeds, 1 to ${MOST_SEEDS}, or a list such as 1,2,5.`)
}
