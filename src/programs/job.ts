/** The process that carries out a command for the TUI. */
import { builtIns } from '../plugins/built-in.ts'
import { carryOut } from '../ui/cli/job.ts'

export function main(): void {
  carryOut(JSON.parse(process.argv[2]), builtIns)
}
