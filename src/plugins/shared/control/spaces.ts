/** Translates between a role's spaces and the rows of numbers that a network takes and gives. */

import { type Job, UserError } from 'reins'

/** Plain JSON, so that a checkpoint can hold it. */
export type Spaces = {
  inputs: number
  /** A discrete observation is shown to the network as a one-hot row. */
  oneHot: boolean
  outputs: number
  /** The bounds of each continuous action, `null` where it has none. Discrete actions have no list. */
  bounds?: (number | null)[][]
  /** The role's linear policy, whose logits the network's are added to. */
  start?: number[][]
}

/** The most episodes that a trained policy answers in one call. */
export const MOST_AT_ONCE = 4096

/** `continuous` asks for the role's box of actions even where it also has discrete ones. */
export function spacesOf({ role, resumed }: Pick<Job, 'role' | 'resumed'>, continuous: boolean): Spaces {
  if (resumed) return (resumed.info as { spaces: Spaces }).spaces
  if (role.kind !== 'numeric')
    throw new UserError(`The role "${role.name}" takes text, not numbers. Choose another --env, or a --role.`)
  const { observation } = role
  const action = continuous && role.action.kind === 'discrete' ? role.continuous : role.action
  if (!action)
    throw new UserError(
      `The role "${role.name}" has no continuous actions. Train it with ppo, or choose another --env.`,
    )
  const input =
    observation.kind === 'discrete'
      ? { inputs: observation.size, oneHot: true }
      : { inputs: observation.low.length, oneHot: false }
  if (action.kind === 'discrete') return { ...input, outputs: action.size, ...(role.start && { start: role.start }) }
  const bounds = action.low.map((low, at) => boundsOf(low, action.high[at]))
  return { ...input, outputs: bounds.length, bounds }
}

/** Simulators write "no bound" as a huge number, such as the largest float, or as a billion either way. */
function boundsOf(low: number, high: number): (number | null)[] {
  if (low <= -1e9 && high >= 1e9) return [null, null]
  return [low, high].map((end) => (Math.abs(end) < 1e15 ? end : null))
}

export function encode({ inputs, oneHot }: Spaces, observation: number[]): number[] {
  const fits = oneHot ? observation.length === 1 && observation[0] < inputs : observation.length === inputs
  if (!fits) {
    const expected = oneHot ? `one of ${inputs} states` : `${inputs} numbers`
    throw new UserError(`This policy sees ${expected}, and was shown [${observation}]. Use it where it was trained.`)
  }
  return oneHot ? Array.from({ length: inputs }, (_, state) => Number(state === observation[0])) : observation
}

/** A network marks a discrete action with a 1, and gives a bounded one on a scale from -1 to 1. */
export function decode({ bounds }: Spaces, output: Float32Array): number[] {
  if (!bounds) return [output.indexOf(1)]
  return bounds.map(([low, high], at) => {
    const value = low === null || high === null ? output[at] : low + ((output[at] + 1) / 2) * (high - low)
    return Math.min(high ?? Infinity, Math.max(low ?? -Infinity, value))
  })
}
