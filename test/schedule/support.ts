import { join } from 'node:path'
import { openWorkbench } from '../../src/core/app/workbench.ts'
import { builtIns } from '../../src/plugins/built-in.ts'
import { options } from '../../src/plugins/environments/schedule/options.ts'
import { usualEvent } from '../../src/plugins/shared/conference/slots.ts'
import { temporaryFolder } from '../support/cli.ts'

export const USUAL = usualEvent(options.parse({}))

/** A workbench with only this plugin, and a folder that holds `attendees.csv`. */
export async function planner(csv = '') {
  const folder = temporaryFolder({ 'attendees.csv': csv, 'plugins.config.json': '{}' })
  const workbench = await openWorkbench(
    { config: join(folder, 'plugins.config.json') },
    { plugins: { schedule: builtIns.plugins.schedule } },
  )
  const request = { environment: 'schedule', split: 'test' as const, tasks: 1, data: join(folder, 'attendees.csv') }
  return { folder, workbench, request }
}
