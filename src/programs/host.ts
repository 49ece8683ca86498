/** The process that runs local models for the TUI. */
import { serveModels } from '../core/models/host-server.ts'
import { backend } from '../plugins/trainers/trl/backend.ts'

export function main(): void {
  serveModels(JSON.parse(process.argv[2]), [backend])
}
