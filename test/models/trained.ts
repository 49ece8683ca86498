import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { openWorkbench, type Workbench } from '../../src/core/app/workbench.ts'
import type { Weights } from '../../src/core/base/arrays.ts'
import type { Json } from '../../src/core/contracts/index.ts'
import { FORMAT_VERSION } from '../../src/core/store/migrations.ts'
import { writeCheckpoint } from '../../src/core/store/runs/checkpoints.ts'
import { RunFolder, SPEC } from '../../src/core/store/runs/folder.ts'
import type { RunSpec } from '../../src/core/store/runs/spec.ts'
import { builtIns } from '../../src/plugins/built-in.ts'
import { temporaryFolder } from '../support/cli.ts'

/** Changes what the run "mine" is recorded to have been asked. */
export function respecify({ workspace }: Workbench, fields: Partial<RunSpec>): void {
  const folder = new RunFolder(workspace, 'mine')
  folder.writeSpec({ ...folder.spec(), ...fields })
}

/** A workbench with one run, "mine", that has a checkpoint for each set of weights. The first is the best. */
export async function withRun(info: Json, ...checkpoints: Weights[]): Promise<Workbench> {
  const workbench = await openWorkbench({ workspace: temporaryFolder() }, builtIns)
  const folder = new RunFolder(workbench.workspace, 'mine')
  mkdirSync(folder.root, { recursive: true })
  writeFileSync(
    join(folder.root, SPEC),
    JSON.stringify({ format: FORMAT_VERSION, name: 'mine', result: 'last', settings: {}, rewards: [] }),
  )
  for (const [index, weights] of checkpoints.entries())
    writeCheckpoint(folder.checkpoints, index + 1, -index, { weights, info })
  return workbench
}
