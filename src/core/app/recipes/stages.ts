/** Does one stage, by calling the same function as the command of that name. */

import { isDeepStrictEqual } from 'node:util'
import { Failure, UserError } from '../../base/errors.ts'
import { describeOptions } from '../../base/options.ts'
import type { StageRequests } from '../../contracts/index.ts'
import { importDataset } from '../../data/import.ts'
import { listRuns, madeAt, openRun } from '../../store/runs/folder.ts'
import type { RunSpec } from '../../store/runs/spec.ts'
import { money } from '../../store/spend.ts'
import { runEvaluation } from '../evaluation/saved.ts'
import { distill } from '../playing/distill.ts'
import { generateDataset } from '../playing/generate.ts'
import type { ReplyLog } from '../playing/reply-log.ts'
import { type RunView, RunWatcher } from '../runs/logs/watch.ts'
import { resumeRun, startRun } from '../runs/manage.ts'
import { chooseTrainer } from '../runs/planning/choose-trainer.ts'
import { planRun } from '../runs/planning/plan.ts'
import { higherCap, isStillCapped } from '../runs/working/budget.ts'
import { collectTraces } from '../traces/collect.ts'
import { PAIRING, pairTraces } from '../traces/pair.ts'
import type { Workbench } from '../workbench.ts'

export interface StageContext {
  workbench: Workbench
  /** The stage's own, where its replies have to outlast the action that it calls. */
  log?: ReplyLog
  /** Resolves once the run is done, and throws if it ends any other way. */
  awaitRun(name: string): Promise<void>
}

const TASKS = 100
/** With its model, what must be the same for an earlier run to count as the one that a stage asks for. */
const ASKED = [
  'trainer',
  'options',
  'settings',
  'steps',
  'keep',
  'seed',
  'fingerprint',
  'split',
  'environment',
  'rewards',
] as const

export const STAGES: {
  [Kind in keyof StageRequests]: (context: StageContext, request: StageRequests[Kind]) => Promise<object>
} = {
  generate: ({ workbench }, request) => generateDataset(workbench, request),
  async import({ workbench }, { paths, ...request }) {
    const { name, rows, skipped } = await importDataset(workbench.workspace, paths, {
      ...request,
      seed: workbench.seed,
      onActivity: workbench.onActivity,
    })
    return { name, rows, skipped }
  },
  distill: ({ workbench, log }, request) =>
    distill(workbench, request.teacher, { split: 'train', tasks: TASKS, minReward: 1, ...request }, log),
  pair: ({ workbench }, request) => pairTraces(workbench, { ...PAIRING, ...request }),

  async collect({ workbench }, request) {
    const collected = await collectTraces(workbench, { split: 'train', tasks: TASKS, ...request })
    if (collected.failed === 0) return collected
    throw new Failure(
      `${collected.failed} episodes of ${request.name} failed. Run the same command again to retry them.`,
    )
  },

  async train({ workbench, awaitRun }, request) {
    await ensureStarted(workbench, request)
    await awaitRun(request.name)
    const { name, status, step, metrics } = new RunWatcher(workbench.workspace, request.name).view
    return { name, status, step, metrics }
  },

  async evaluate({ workbench, log }, request) {
    const out = (report: string) => report.replace(/html$/, 'jsonl')
    const asked = { split: 'test' as const, tasks: TASKS, ...request }
    const saved = await runEvaluation(workbench, request.policies, asked, { out }, log)
    return { ...saved, episodes: out(saved.report) }
  },
}

/** A run of that name is gone on with, if it is the one that is asked for. */
async function ensureStarted(workbench: Workbench, run: StageRequests['train']): Promise<void> {
  // A recipe measures its runs in stages of their own.
  if (!listRuns(workbench.workspace).includes(run.name))
    return void (await startRun(workbench, { ...run, report: false }))
  const { spec: wanted } = await planRun(workbench, { ...run, name: undefined })
  const { view } = new RunWatcher(workbench.workspace, run.name)
  const { spec, status } = view
  // A run from before an option existed has its default.
  for (const { name, default: usual } of describeOptions(chooseTrainer(workbench, run).trainer.options))
    if (!(name in spec.options)) spec.options[name] = usual
  // Whatever was chosen for an option that is left to the trainer will do.
  for (const name of wanted.automatic ?? []) wanted.options[name] = spec.options[name]
  const asked = (of: RunSpec) =>
    JSON.parse(JSON.stringify([of.model?.name, of.replay === false, ...ASKED.map((field) => of[field])]))
  const isOutdated = (madeAt(workbench.workspace, run.model ?? '') ?? '') > spec.createdAt
  if (isOutdated || !isDeepStrictEqual(asked(spec), asked(wanted)))
    throw new UserError(
      `The run ${run.name} exists with other settings, data or starting weights. Delete it, or give another --name.`,
    )
  if (status === 'done' || status === 'running') return
  if (isStillCapped(workbench, view)) throw cappedRun(view)
  const { account } = workbench.meter
  if (account && !spec.account) {
    // It was started by hand, or by Reins 0.1, and now comes under the recipe's cap.
    const folder = openRun(workbench.workspace, run.name)
    folder.writeSpec({ ...folder.spec(), account: account.name })
    if (view.spent) account.add(view.spent)
  }
  await resumeRun(workbench, run.name)
}

export function cappedRun({ name, cappedAt = 0 }: RunView): Failure {
  return new Failure(
    `${name} stopped to stay under the recipe's cap of ${money(cappedAt)}. Go on with the same command and a higher one, such as --max-cost ${higherCap(cappedAt)}`,
  )
}
