/** The process in which Review's reward model and judge run. */
import { advise } from '../core/review/adviser-process.ts'
import { builtIns } from '../plugins/built-in.ts'

export function main(): void {
  advise(process.argv[2], builtIns)
}
