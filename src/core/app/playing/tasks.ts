/** Lists an environment's tasks, and samples them. */

import { UserError } from '../../base/errors.ts'
import { Callee } from '../../base/plugin-calls.ts'
import type { Row, Split, Task } from '../../contracts/index.ts'
import { loadRows } from '../../data/catalog.ts'
import { inSplit, sampleByHash, withTrainSplit } from '../../data/split.ts'
import type { ConfiguredEnvironment } from '../../episodes/play.ts'
import { checkedTask, tasksOf, withUsage } from '../../episodes/shapes.ts'
import { SPLITS } from '../names/environment.ts'
import type { Resolver } from '../names/resolver.ts'

/** Tasks that are made as they are asked for may never end. They are read this far, or this long, to find out. */
const READ_AHEAD = { tasks: 100_000, ms: 5000 }

export interface TaskQuery {
  split: Split
  /** A dataset's name or a file, or rows already read. */
  data?: string | Row[]
  limit?: number
  /** Who will play, where the episodes are wanted for themselves. */
  policy?: string
  /** Chooses the sample, where there are more than `limit`. */
  seed?: number
  /** Says which tasks may not be used. */
  excludes?(task: Task): boolean
}

export interface TaskSample {
  tasks: Task[]
  /** How many they were chosen from. It is absent where they have no end, and the first were taken. */
  available?: number
  excluded: number
}

export async function listTasks(
  resolver: Resolver,
  configured: ConfiguredEnvironment,
  query: TaskQuery,
): Promise<Task[]> {
  return (await sampleTasks(resolver, configured, query)).tasks
}

export async function sampleTasks(
  resolver: Resolver,
  configured: ConfiguredEnvironment,
  query: TaskQuery,
): Promise<TaskSample> {
  const { environment, options } = configured
  const { split, data } = query
  if (!SPLITS.includes(split)) throw new UserError(`There is no split "${split}". Choose one of: ${SPLITS.join(', ')}.`)
  if (typeof data === 'string' && environment.dataOption) {
    const withFile = { ...(options as object), [environment.dataOption]: data }
    return sampleTasks(resolver, { environment, options: withFile }, { ...query, data: undefined })
  }
  const rows =
    typeof data === 'string' ? await loadRows(resolver.workspace, data, (text) => resolver.onActivity({ text })) : data
  return new Callee(`The list of tasks of the environment ${environment.name}`).call(() =>
    readTasks(configured, query, rows).catch((error) => {
      throw withUsage(error, `The list of tasks of ${environment.name}`, 'tasks(split, { options, rows })')
    }),
  )
}

async function readTasks(
  { environment, options }: ConfiguredEnvironment,
  query: TaskQuery,
  rows?: Row[],
): Promise<TaskSample> {
  const { split, limit = READ_AHEAD.tasks, seed, excludes } = query
  const own = rows && inSplit(split === 'train' ? withTrainSplit(rows) : rows, split)
  const listed = await tasksOf(environment, split, { options, rows: own, allRows: rows, policy: query.policy })
  const most = environment.simulator?.endless
    ? 0
    : Array.isArray(listed)
      ? Infinity
      : READ_AHEAD.tasks + (rows?.length ?? 0)
  const tasks: Task[] = []
  let excluded = 0
  let deadline: number | undefined
  for await (const task of listed) {
    checkedTask(environment, task)
    if (excludes?.(task)) excluded++
    else tasks.push(task)
    deadline ??= rows || most === Infinity ? Infinity : performance.now() + READ_AHEAD.ms
    const isEnough = tasks.length >= limit || excluded > Math.max(most, READ_AHEAD.tasks)
    if (isEnough && (tasks.length + excluded > most || performance.now() > deadline))
      return { tasks: tasks.slice(0, limit), excluded }
  }
  return { tasks: sampleByHash(tasks, limit, seed, ({ id, prompt }) => id + prompt), available: tasks.length, excluded }
}
