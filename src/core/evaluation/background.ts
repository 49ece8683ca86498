/** Evaluates in another process, for the TUI, which must never run a model itself. */
import { fork } from 'node:child_process'
import { Failure, messageOf } from '../errors.ts'
import { packagePath } from '../package.ts'
import type { BuiltIns } from '../registry/load.ts'
import { type Activity, type Flags, openWorkbench, type Workbench } from '../workbench.ts'
import type { EvaluationRequest } from './evaluate.ts'
import type { SavedEvaluation } from './saved.ts'

interface Order {
  flags: Flags
  policies: string[]
  request: EvaluationRequest
}

type News = { activity: Activity } | { evaluation: SavedEvaluation } | { error: string }

/** The process outlives its parent, so the result is saved even if the user quits. */
export function evaluateInBackground(
  workbench: Workbench,
  policies: string[],
  request: EvaluationRequest,
): Promise<SavedEvaluation> {
  const { workspace, config, engine, seed, maxCost } = workbench
  const order: Order = {
    flags: { workspace: workspace.root, config: config.file, engine, seed, maxCost },
    policies,
    request,
  }
  const child = fork(packagePath('dist', 'evaluator.js'), [JSON.stringify(order)], {
    execArgv: [],
    detached: true,
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  })
  child.unref()
  child.channel?.unref()
  return new Promise((resolve, reject) => {
    child.on('message', (news: News) => {
      if ('activity' in news) workbench.onActivity(news.activity)
      else if ('evaluation' in news) resolve(news.evaluation)
      else reject(new Failure(news.error))
    })
    child.on('error', reject)
    child.on('close', () =>
      reject(new Failure('The evaluation was killed, most likely for lack of memory. Try it with fewer tasks.')),
    )
  })
}

/** The child's end. */
export async function carryOut(order: string, builtIns: BuiltIns): Promise<void> {
  const { flags, policies, request }: Order = JSON.parse(order)
  // The callback also takes the error when the parent has gone.
  const tell = (news: News) => new Promise((resolve) => process.send?.(news, undefined, {}, resolve))
  try {
    const [{ evaluate }, { saveEvaluation }] = await Promise.all([import('./evaluate.ts'), import('./saved.ts')])
    const workbench = await openWorkbench(flags, builtIns)
    workbench.onActivity = (activity) => void tell({ activity })
    await tell({ evaluation: saveEvaluation(workbench.workspace, await evaluate(workbench, policies, request)) })
  } catch (error) {
    await tell({ error: messageOf(error) })
  }
}
