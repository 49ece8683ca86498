/** The process that runs local models for the TUI. */
import { serveModels } from '../core/models/host-server.ts'

export function main(): void {
  serveModels(JSON.parse(process.argv[2]))
}
