import { UserError } from '../../base/errors.ts'
import type { Estimate } from '../../contracts/index.ts'
import type { Project } from '../names/resolver.ts'

/** Estimates a simulator's options from the finished sessions of the environment that it stands in for. */
export function fitEnvironment(
  { plugins, workspace }: Project,
  name: string,
  policy?: string,
): { sessions: number; options: Record<string, Estimate> } {
  const { fit } = plugins.environment(name).simulator ?? {}
  if (!fit) {
    const simulators = plugins.environments.filter((each) => each.simulator?.fit).map((each) => each.name)
    throw new UserError(`${name} has nothing to fit. The simulators are: ${simulators.join(', ') || 'none'}.`)
  }
  const episodes = workspace.sessions
    .list()
    .filter((session) => session.environment === fit.from && (policy ?? session.policy) === session.policy)
    .flatMap(({ ending, ...session }) => (ending ? [{ ...session, ending }] : []))
  const options = fit.estimate(episodes)
  if (Object.keys(options).length === 0)
    throw new UserError(`No session says anything about that yet. Record some with: reins play ${fit.from} --tasks 30`)
  return { sessions: episodes.length, options }
}
