/** What an evaluation and an audit both ask for. */
import type { SetupRequest } from '../../core/app/playing/setup.ts'
import { UserError } from '../../core/base/errors.ts'
import type { RunSpec } from '../../core/store/runs/spec.ts'
import { listIn, settingsIn } from '../forms/fields.ts'
import type { Values } from '../forms/form.ts'
import { flagsFor } from '../shell/jobs.ts'
import { asPairs, decodingIn, settingsOf } from '../shell/settings.ts'
import type { Shell } from '../shell/shell.ts'

type Setup = Partial<Omit<SetupRequest, 'split'>> & { tasks: number }

/** A run's role holds only in the environment that it trained in. */
export function setupIn(shell: Shell, values: Values, spec?: RunSpec): Setup {
  if (!/^[1-9]\d*$/.test(values.tasks)) throw new UserError('Tasks must be a whole number above 0.')
  const [environment, rewards] = [values.environment || undefined, listIn(values.rewards)]
  const inUse = [environment ?? spec?.environment, ...(rewards.length > 0 ? rewards : (spec?.rewards ?? []))]
  return {
    environment,
    tasks: Number(values.tasks),
    role: environment === spec?.environment ? spec?.role : undefined,
    data: values.data || undefined,
    rewards,
    settings: { ...decodingIn(shell.settings), ...settingsOf(shell, inUse), ...settingsIn(values.settings) },
  }
}

export function setupFlags({
  environment: env,
  tasks,
  role,
  data,
  rewards: reward,
  settings = {},
}: Partial<SetupRequest>): string[] {
  return flagsFor({ env, tasks, role, data, reward, set: asPairs(settings) })
}
