/** The detached process that trains one run. */
import { basename, dirname } from 'node:path'
import { RunFolder } from '../core/runs/folder.ts'
import { isHandedOver } from '../core/runs/status.ts'
import { work } from '../core/runs/working/worker.ts'
import { builtIns } from '../plugins/built-in.ts'
import { guardOutput } from '../ui/terminal/output.ts'

export async function main(): Promise<void> {
  guardOutput()
  const root = process.argv[2]
  if (await isHandedOver(new RunFolder({ root: dirname(dirname(root)) }, basename(root)))) await work(root, builtIns)
  // A plugin may have left a timer or a socket open.
  process.exit()
}
