/** The backend itself: what `reins engine` and `reins join` use, and what runs models outside training. */
import { existsSync } from 'node:fs'
import { UserError } from '../../../core/base/errors.ts'
import { resolvePath } from '../../../core/base/paths.ts'
import type { ModelHost } from '../../../core/models/backend.ts'
import { startLaunch } from './launch.ts'
import { install, isInstalled, status } from './python.ts'

export const backend: ModelHost = {
  name: 'trl',
  status,
  install,
  isInstalled,
  open: async (...given) => (await import('./hosting.ts')).openHosted(...given),
  merge: async (...given) => (await import('./hosting.ts')).mergeHosted(...given),

  async join({ file, host, say }) {
    const launch = await startLaunch({ file: configFile(file), host }, say)
    say(`Joining as host ${host}. The job comes from host 0, and this ends when its run does.`)
    const failure = await launch.ended
    if (failure) throw failure
  },
}

export function configFile(given: string): string {
  const file = resolvePath(given)
  if (existsSync(file)) return file
  throw new UserError(`There is no Accelerate config at ${file}. Check the path; docs/machines.md has examples.`)
}
