/** Trains Q-learning on coding-sim with its defaults over five seeds, through the job that a run gets: npm run bench:q */
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { makeJob } from '../src/core/runs/job.ts'
import { planRun } from '../src/core/runs/plan.ts'
import { openWorkbench } from '../src/core/workbench.ts'
import { builtIns } from '../src/plugins/built-in.ts'
import { table } from '../src/ui/drawing/table.ts'
import { OPTIMUM } from '../test/coding/optimum.ts'

const rows = [['seed', 'success', 'episodes a second']]
for (const seed of [0, 1, 2, 3, 4]) {
  const workbench = await openWorkbench({ workspace: join(tmpdir(), 'never-written'), seed }, builtIns)
  const { spec } = await planRun(workbench, { trainer: 'q-learning', environment: 'coding-sim' })
  const trainer = workbench.plugins.trainer(spec.trainer)
  const began = performance.now()
  let last = { step: 0, success: 0 }
  for await (const { step, metrics } of trainer.train(
    makeJob(workbench, trainer, spec, undefined, { note: () => {} }),
  )) {
    last = { step, success: metrics.success }
  }
  // The time includes the episodes that measure the table, and the count does not.
  rows.push([String(seed), last.success.toFixed(4), (last.step / ((performance.now() - began) / 1000)).toFixed(0)])
}
console.log(`${table(rows)}\nThe optimum by value iteration is ${OPTIMUM.toFixed(4)}.`)
