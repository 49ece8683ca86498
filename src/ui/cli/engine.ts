import { listEngines } from '../../core/compute/engines.ts'
import { table } from '../drawing/table.ts'
import type { Cli } from './command.ts'

export function addEngineCommands(cli: Cli): void {
  cli.command('engine list', 'List the engines, and say why any cannot be used').action(
    cli.action(async ({ workbench }) => {
      const engines = await listEngines()
      const rows = engines.map(({ name, available, reason }) => [
        name,
        name === workbench.engine && available ? 'in use' : available ? 'available' : 'missing',
        reason,
      ])
      return { json: engines, text: table(rows) }
    }),
  )
}
