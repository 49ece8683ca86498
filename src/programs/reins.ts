import { restartWithCppLibrary } from '../core/compute/setup/cpp-library.ts'
import { builtIns } from '../plugins/built-in.ts'
import { runCommandLine } from '../ui/cli/program.ts'
import { guardOutput } from '../ui/terminal/output.ts'

export async function main(): Promise<void> {
  guardOutput()
  // Node's own report of a crash would bypass the guard.
  process.on('uncaughtException', (error) => {
    console.error(error)
    process.exit(1)
  })
  await restartWithCppLibrary()
  process.exitCode = await runCommandLine(process.argv.slice(2), builtIns)
}
