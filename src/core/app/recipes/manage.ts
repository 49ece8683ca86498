/** Hands a recipe to a detached process, which a hang-up misses, and stops it. */

import { fork } from 'node:child_process'
import { once } from 'node:events'
import { Failure, UserError } from '../../base/errors.ts'
import { withFile, writing } from '../../base/files.ts'
import { hashOf } from '../../base/hash.ts'
import { packagePath } from '../../base/package.ts'
import type { RecipeStage } from '../../contracts/index.ts'
import { Account } from '../../store/account.ts'
import { costOf } from '../../store/spend.ts'
import type { Workspace } from '../../store/workspace.ts'
import { stopRuns } from '../runs/manage.ts'
import type { Flags, Workbench } from '../workbench.ts'
import { Attempt } from './attempt.ts'
import { readProgress } from './progress.ts'
import { type Chain, runChain, type StageReport, termsOf, wantedIn } from './run.ts'

/** What the detached process is told. Without `stages` it opens the recipe itself, since they may hold functions. */
export interface Order {
  flags: Flags & { workspace: string }
  chain: Omit<Chain, 'stages'> & { stages?: RecipeStage[] }
  asked: string
}

export interface RecipeView {
  recipe: string
  name: string
  isRunning: boolean
  /** Why the last attempt did not get through. */
  error?: string
  seed: number
  maxCost?: number
  /** Of all its attempts and runs. */
  cost?: ReturnType<typeof costOf>
  stages: StageReport[]
}

/** It does no stage, and throws what would keep the recipe from starting. */
export async function viewRecipe(workbench: Workbench, chain: Chain): Promise<RecipeView> {
  const { workspace } = workbench
  const { recipe, name } = chain
  const attempt = new Attempt(workspace, name)
  const { isRunning } = attempt
  const reports = await runChain({ workbench, awaitRun: async () => {} }, { ...chain, only: [] })
  attempt.read()
  const stages = reports.map((report): StageReport => {
    const isAtWork = isRunning && report.name === attempt.stage && report.status === 'left'
    return isAtWork ? { ...report, status: 'running' } : report
  })
  const { account } = readProgress(workspace, recipe, name)
  const cost = costOf(account ? new Account(workspace, account).spent : {})
  return { recipe, name, isRunning, error: attempt.end?.error, ...termsOf(workbench, chain), cost, stages }
}

export function hasWorkLeft(chain: Chain, { isRunning, stages }: RecipeView): boolean {
  const isWanted = wantedIn(chain)
  return isRunning || chain.stages.some((stage, index) => isWanted(stage) && stages[index].status === 'left')
}

/**
 * Resolves once a process is at work on the chain, and says whether that was so before. With `isFixed`, the stages are
 * not what the recipe's settings would give.
 */
export async function startRecipe(
  workbench: Workbench,
  chain: Chain,
  isFixed = false,
): Promise<{ wasRunning: boolean }> {
  const { workspace, config, namedEngine: engine, namedPrecision: precision } = workbench
  const { recipe, name, stages, settings, only } = chain
  const terms = termsOf(workbench, chain)
  const asked = hashOf([recipe, stages, Object.entries(settings).sort(), only, terms])
  const flags = { workspace: workspace.root, config: config.isNamed ? config.file : undefined, engine, precision }
  const order: Order = {
    flags: { ...flags, ...terms },
    chain: { ...chain, seed: terms.seed, stages: isFixed ? stages : undefined },
    asked,
  }
  const attempt = new Attempt(workspace, name)
  workspace.ensure()
  writing(attempt.log, () => withFile(attempt.log, 'a', () => {}))
  const child = withFile(attempt.log, 'a', (log) =>
    fork(packagePath('dist', 'recipe-runner.js'), [], {
      execArgv: [],
      detached: true,
      serialization: 'advanced',
      stdio: ['ignore', log, log, 'ipc'],
    }),
  )
  child.send(order, () => {})
  const [hasBegun] = await Promise.race([once(child, 'message'), once(child, 'disconnect')])
  if (child.connected) child.disconnect()
  child.unref()
  if (hasBegun === undefined) throw new Failure(`The process of ${name} did not start. See ${attempt.log}`)
  attempt.read()
  if (attempt.began?.asked === asked) return { wasRunning: !hasBegun }
  throw new UserError(
    `${name} is already running with other settings, stages, seed or cap. Let it finish, give another --name, or stop it: reins recipes stop ${wordsFor(chain)}`,
  )
}

/** Asks the recipe's process to stop, and the run that it trains, which goes on even if that process is gone. */
export function stopRecipe(workspace: Workspace, attempt: Attempt): void {
  attempt.askToStop()
  if (attempt.run) stopRuns(workspace, [attempt.run])
}

/** How a command names the recipe. */
export function wordsFor({ recipe, name }: Pick<Chain, 'recipe' | 'name'>): string {
  return name === recipe ? recipe : `${recipe} --name ${name}`
}
