/** The process that tries one engine. */
import { tryEngine } from '../core/compute/setup/trial.ts'

export async function main(): Promise<void> {
  console.log(JSON.stringify(await tryEngine(process.argv[2])))
}
