import { dirname, relative, resolve } from 'node:path'
import { UserError } from '../../base/errors.ts'
import { writeWhole } from '../../base/files.ts'
import { tasksFromHistory } from '../../code/repository/history.ts'
import type { Workbench } from '../workbench.ts'

export interface HistoryTasksRequest {
  repo: string
  out: string
  testCommand?: string
  tasks: number
  commits: number
  testSeconds?: number
}

/** Writes a file of tasks from a repository's commits. `left` says why the others made none. */
export async function writeHistoryTasks(
  { config, onActivity }: Workbench,
  { out, ...request }: HistoryTasksRequest,
): Promise<{ tasks: number; left: string[] }> {
  if (!/\.(jsonl|ndjson)$/i.test(out))
    throw new UserError('Tasks are written as JSON Lines. End the name of --out in .jsonl.')
  const history = await tasksFromHistory({
    ...request,
    allowUnsandboxed: config.options.tests?.allowUnsandboxed === true,
    onProgress: (done, total) => onActivity({ text: 'Testing commits', done, total }),
  })
  const left = Object.entries(history.left).map(([reason, count]) => `${count} ${reason}`)
  if (history.tasks.length === 0)
    throw new UserError(
      `No commit makes a task: ${left.join(', ')}. Raise --commits, or check --test-command and --test-seconds.`,
    )
  const rows = history.tasks.map(({ prompt, repo, testCommand, knownFailures, ...task }) => ({
    prompt,
    repo: relative(dirname(resolve(out)), repo) || '.',
    test_command: testCommand,
    ...task,
    known_failures: knownFailures,
  }))
  writeWhole(out, rows.map((row) => `${JSON.stringify(row)}\n`).join(''))
  return { tasks: rows.length, left }
}
