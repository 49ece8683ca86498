import { type HeatMap, type Job, type Role, UserError, type Weights, zeros } from 'reins'

export function isTabular(role: Role): boolean {
  return role.kind === 'numeric' && role.observation.kind === 'discrete' && role.action.kind === 'discrete'
}

export function spacesOf({ role }: Pick<Job, 'role'>) {
  if (role.kind === 'numeric' && role.observation.kind === 'discrete' && role.action.kind === 'discrete') {
    return { observation: role.observation, action: role.action }
  }
  throw new UserError(
    `Q-learning needs discrete states and actions, which "${role.name}" does not have. Choose another --env or --role.`,
  )
}

/** The value Q of each action in each state, and how often it has been tried. */
export class QTable {
  private readonly states: number
  private readonly actions: number
  private readonly values: Float32Array
  private readonly visits: Float32Array
  /** The lowest and the highest target so far. */
  private readonly range: Float32Array

  static blank(states: number, actions: number): QTable {
    return new QTable({ values: zeros([states, actions]), visits: zeros([states, actions]), range: zeros([2]) })
  }

  constructor(readonly weights: Weights) {
    ;[this.states, this.actions] = weights.values.shape
    this.values = weights.values.data
    this.visits = weights.visits.data
    this.range = weights.range.data
  }

  /** The allowed action with the highest `score`. */
  choose(allowed: boolean[] | undefined, score: (action: number) => number): number {
    let best = -1
    let highest = 0
    for (let action = 0; action < this.actions; action++) {
      if (allowed && !allowed[action]) continue
      const value = score(action)
      if (best >= 0 && value <= highest) continue
      best = action
      highest = value
    }
    return best
  }

  /** An action that was never tried has no value to go by, so it comes last. */
  best(state: number, allowed?: boolean[]): number {
    if (!(state >= 0 && state < this.states)) {
      throw new UserError(
        `The table has ${this.states} states and was asked about state ${state}. Use it with the role that it was trained for.`,
      )
    }
    const row = state * this.actions
    return this.choose(allowed, (action) => (this.visits[row + action] > 0 ? this.values[row + action] : -Infinity))
  }

  value(state: number, allowed?: boolean[]): number {
    return this.values[state * this.actions + this.best(state, allowed)]
  }

  /** Moves Q toward the TD target, at a learning rate that falls with each visit. */
  update(state: number, action: number, target: number, alphaDecay: number): void {
    const cell = state * this.actions + action
    this.values[cell] += (target - this.values[cell]) / (++this.visits[cell]) ** alphaDecay
    this.range[0] = Math.min(this.range[0], target)
    this.range[1] = Math.max(this.range[1], target)
  }

  /**
   * Thompson sampling: a draw from a Beta posterior over Q, scaled to run from 0 to 1, with a Beta(1, 1) prior.
   * A posterior over immediate rewards would never see a success several steps away.
   */
  draw(state: number, action: number, confidence: number, random: () => number): number {
    const cell = state * this.actions + action
    const [low, high] = this.range
    const scaled = high > low ? (this.values[cell] - low) / (high - low) : 0.5
    const evidence = Math.min(this.visits[cell], confidence)
    const wins = drawGamma(1 + evidence * scaled, random)
    return wins / (wins + drawGamma(1 + evidence * (1 - scaled), random))
  }

  /** Has a row for each state that was visited. */
  heatMap(stateLabels?: string[], actionLabels?: string[]): HeatMap {
    const rows = Array.from({ length: this.states }, (_, state) => {
      const cells = Array.from({ length: this.actions }, (_, action) => state * this.actions + action)
      const values = cells.map((cell) => (this.visits[cell] > 0 ? this.values[cell] : null))
      return { label: stateLabels?.[state] ?? String(state), values }
    }).filter(({ values }) => values.some((value) => value !== null))
    const columns = actionLabels ?? Array.from({ length: this.actions }, (_, action) => String(action))
    return { kind: 'heatmap', title: 'Q-table', columns, rows }
  }
}

/** Marsaglia and Tsang's method, for a shape of 1 or more. */
function drawGamma(shape: number, random: () => number): number {
  const d = shape - 1 / 3
  for (;;) {
    const normal = Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random())
    const v = (1 + normal / Math.sqrt(9 * d)) ** 3
    if (v > 0 && Math.log(1 - random()) < normal ** 2 / 2 + d * (1 - v + Math.log(v))) return d * v
  }
}
