import { messageOf } from '../../core/errors.ts'
import { figure } from '../../core/evaluation/figures.ts'
import { deleteRun, resumeRun, startRun, stopRun } from '../../core/runs/manage.ts'
import { listRuns, type RunView, RunWatcher } from '../../core/runs/watch.ts'
import { duration } from '../drawing/format.ts'
import { heatMapLines } from '../drawing/heat-map.ts'
import { table } from '../drawing/table.ts'
import { type Cli, type Context, type Output, repeated, wholeNumber } from './command.ts'
import { followRun, problemOf } from './follow.ts'

interface TrainFlags {
  env?: string
  data?: string
  model?: string
  reward?: string[]
  role?: string
  name?: string
  steps?: number
  detach?: boolean
}

const SPARKLINE_WIDTH = 40
const DETACH = 'return at once and leave it training'

export function addRunCommands(cli: Cli): void {
  cli
    .command('train <trainer>', 'Start a run. Ctrl-C saves a checkpoint and stops it; a hang-up leaves it going')
    .option('--env <env>', 'the environment to learn in')
    .option('--data <data>', 'a dataset, a file, or "feedback"')
    .option('--model <model>', 'a name from the config, a Hugging Face id, a folder or a run')
    .option('--reward <reward>', 'a reward, or reward:weight (repeatable)', repeated)
    .option('--role <role>', 'the role to train, where there are several')
    .option('--name <name>', "the run's name (default: the trainer's)")
    .option('--steps <n>', 'how many updates', wholeNumber(1))
    .option('--detach', DETACH)
    .action(
      cli.action(
        async (context, trainer: string, { env: environment, reward: rewards, detach, ...flags }: TrainFlags) => {
          const name = await startRun(context.workbench, {
            ...flags,
            trainer,
            environment,
            rewards,
            settings: context.settings,
          })
          return attach(context, name, detach)
        },
      ),
    )

  cli.command('runs list', 'List the runs, newest first').action(
    cli.action(async (context) => {
      const views = listRuns(context.workbench.workspace).flatMap((name) => {
        try {
          return viewOf(context, name)
        } catch (error) {
          // One damaged run must not hide the others.
          context.status.say(messageOf(error))
          return []
        }
      })
      const rows = views.map(({ name, status, step, total, spec }) => [
        name,
        status,
        `${step}/${total}`,
        spec.trainer,
        spec.model?.name ?? spec.environment ?? '',
      ])
      const text =
        rows.length > 0
          ? table([['run', 'status', 'step', 'trainer', 'on'], ...rows])
          : 'No runs yet. Start one with: reins train dpo'
      return { json: views.map(summaryOf), text }
    }),
  )

  cli
    .command('runs show <name>', "Show a run's status, options and curves")
    .option('--curves', 'with --json, also give every point of every metric')
    .action(
      cli.action(async (context, name: string, { curves }: { curves?: boolean }) => {
        const view = viewOf(context, name)
        const json = { ...summaryOf(view), ...(curves && { curves: Object.fromEntries(view.curves) }) }
        const options = Object.entries({ ...view.spec.options, ...view.spec.settings }).map(
          ([key, value]) => `${key}=${value}`,
        )
        const footer = options.length > 0 ? [`Options: ${options.join(' ')}`] : []
        return { json, text: [await describe(view), ...view.notes, ...footer].join('\n') }
      }),
    )

  cli
    .command('runs watch <name>', 'Follow a run until it ends. Ctrl-C leaves it going')
    .action(cli.action(async (context, name: string) => outcomeOf(await followRun(context, name, false))))

  cli.command('runs stop <name>', 'Save a checkpoint and stop').action(
    cli.action(async (context, name: string) => {
      stopRun(context.workbench, name)
      return outcomeOf(await followRun(context, name, false))
    }),
  )

  cli
    .command('runs resume <name>', 'Go on from the last checkpoint')
    .option('--detach', DETACH)
    .action(
      cli.action(async (context, name: string, { detach }: { detach?: boolean }) => {
        await resumeRun(context.workbench, name)
        return attach(context, name, detach)
      }),
    )

  cli.command('runs delete <name>', 'Delete a run and its checkpoints').action(
    cli.action(async ({ workbench }, name: string) => {
      deleteRun(workbench, name)
      return { json: { name, deleted: true }, text: `Deleted ${name}.` }
    }),
  )
}

function viewOf({ workbench }: Context, name: string): RunView {
  return new RunWatcher(workbench.workspace, name).view
}

async function attach(context: Context, name: string, detach = false): Promise<Output> {
  if (!detach) return outcomeOf(await followRun(context, name, true), context)
  return {
    json: summaryOf(viewOf(context, name)),
    text: `${name} is training. Follow it with: reins runs watch ${name}`,
  }
}

async function outcomeOf(view: RunView, context?: Context): Promise<Output> {
  const failed = view.status === 'failed' || view.status === 'lost'
  if (failed && context?.json) context.status.say(problemOf(view))
  return { json: summaryOf(view), text: await describe(view), exitCode: Number(failed) }
}

function summaryOf({ name, status, step, total, metrics, secondsLeft, notes, error, spec }: RunView): object {
  const { trainer, model, data, environment, rewards, options, seed, engine, createdAt } = spec
  return {
    name,
    status,
    step,
    total,
    metrics,
    secondsLeft,
    notes,
    error,
    trainer,
    model,
    data,
    environment,
    rewards,
    options,
    seed,
    engine,
    createdAt,
  }
}

async function describe(view: RunView): Promise<string> {
  const { sparkline } = await import('../charts/sparkline.ts')
  const { name, status, step, total, secondsLeft, curves, metrics } = view
  const left = secondsLeft === undefined ? '' : `, ${duration(secondsLeft)} left`
  const rows = [...curves].map(([metric, { values }]) => [
    `  ${metric}`,
    figure(metrics[metric]),
    sparkline(values, SPARKLINE_WIDTH),
  ])
  const lines = [`${name}: ${status}, step ${step} of ${total}${left}`, table(rows)]
  if (status === 'failed' || status === 'lost') lines.push(problemOf(view))
  if (view.picture)
    lines.push(`\n${view.picture.title ?? ''}`, ...heatMapLines(view.picture, process.stdout.columns || 80))
  if (status === 'stopped') lines.push(`Go on with: reins runs resume ${name}`)
  return lines.filter(Boolean).join('\n')
}
