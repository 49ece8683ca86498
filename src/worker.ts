/** The detached process that trains one run. */
import { work } from './core/runs/worker.ts'
import { builtIns } from './plugins/built-in.ts'
import { guardOutput } from './ui/terminal/output.ts'

guardOutput()
await work(process.argv[2], builtIns)
// A plugin may have left a timer or a socket open.
process.exit()
