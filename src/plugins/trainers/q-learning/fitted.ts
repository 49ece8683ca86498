/**
 * Fitted Q iteration on a table, for environments whose episodes are slow or cost money. Every transition is kept and
 * used again at each fit. The usual policy's action stands wherever the evidence for another is thin, as in safe
 * policy improvement (Laroche et al., 2019).
 */
import {
  type Job,
  mean,
  type Policy,
  type ScoredEpisode,
  seedFrom,
  sum,
  type Trainer,
  UserError,
  type Weights,
  zeros,
} from 'reins'
import { z } from 'zod'
import { refuseBroken } from '../../shared/control/env.ts'
import { Means } from '../../shared/control/reporter.ts'
import { isTabular, QTable, spacesOf } from './table.ts'

const options = z.object({
  epsilon: z.number().min(0).max(1).default(0.3).describe('The exploration rate (share of random moves)'),
  gamma: z.number().min(0).max(1).default(0.95).describe('The discount factor'),
  minVisits: z.int().positive().default(2).describe("How often an action must be tried to replace the usual policy's"),
  ratingWeight: z
    .number()
    .min(0)
    .default(0.5)
    .describe('What a good rating of a choice adds to its reward, and a bad one takes'),
})
type Options = z.infer<typeof options>

/** `next` is `null` at the end. */
type Transition = { state: number; action: number; reward: number; next: number | null }

const EPISODES = 40
const AT_ONCE = 4
const SWEEPS = 50
const TASKS = 1000

export const fittedQ: Trainer<Options> = {
  name: 'fitted-q',
  description: 'Improve a table of actions from your own sessions and a few real episodes',
  options,
  uses: ['environment', 'data', 'rewards'],
  takesRole: isTabular,
  learnsFromSessions: true,
  check: (job) => void spacesOf(job),
  async plays(job) {
    const count = episodesFor(job, await recordedIn(job))
    return { steps: Math.max(1, count), groups: [{ count, size: 1 }] }
  },
  policy: ({ weights }) => policyOf(weights),

  async *train(job) {
    const { options, resumed, seed } = job
    const { observation, action } = spacesOf(job)
    const seen = (resumed?.state as Transition[] | undefined) ?? (await recordedIn(job))
    const episodes = resumed ? (job.steps ?? EPISODES) : episodesFor(job, seen)
    const tasks = episodes > 0 ? await job.tasks('train', TASKS) : []
    if (episodes > 0 && tasks.length === 0) throw new UserError('There are no tasks to train on. Give other --data.')
    if (!resumed && seen.length > 0) job.note(`Starts from ${seen.length} choices in your sessions.`)
    const { act } = await job.usualPolicy(tasks[0] ?? { id: '', prompt: '' })
    const usual: number[] = []
    for (let state = 0; state < observation.size; state++)
      usual.push((await act?.({ observation: [state], history: [[state]], random: () => 0 }))?.[0] ?? 0)

    const total = Math.max(1, episodes)
    let weights = fit(seen, usual, action.size, options)
    for (let step = resumed?.step ?? 0; step < total; ) {
      const explorer = { name: 'explorer', ...policyOf(weights, options.epsilon) }
      const numbers = Array.from({ length: Math.min(AT_ONCE, episodes - step) }, (_, at) => step + at)
      const playing = numbers.map((at) => job.play(tasks[at % tasks.length], explorer, { seed: seedFrom(seed, at) }))
      const played = (await Promise.all(playing)).flat()
      played.forEach(refuseBroken)
      const [failure] = played.flatMap(({ episode: { ending } }) => (ending.status === 'failed' ? ending.error : []))
      if (failure && played.every(({ reward }) => reward === null)) throw new UserError(failure)
      seen.push(...played.flatMap((scored) => transitionsOf(job, scored)))
      const fitted = fit(seen, usual, action.size, options)
      weights = fitted
      step += Math.max(1, numbers.length)
      const means = new Means()
      means.addEpisodes(played, job)
      const changed = usual.filter((each, state) => fitted.chosen.data[state] !== each).length
      if (step === total && changed === 0)
        job.note('Nothing so far does clearly better than the usual policy, so it acts the same.')
      yield {
        step,
        total,
        metrics: { ...means.take(), choices: seen.length, changed_states: changed },
        samples: played,
        show: () => new QTable(fitted).heatMap(observation.labels, action.labels),
        checkpoint: () => ({ weights: fitted, info: { kind: 'q-table' }, state: [...seen] }),
      }
    }
  },
}

async function recordedIn(job: Job<Options>): Promise<Transition[]> {
  return (await job.sessions()).flatMap((session) => transitionsOf(job, session, session.ratings))
}

/** Sessions alone are enough, unless the user has asked for play. */
function episodesFor({ steps, data }: Job<Options>, recorded: Transition[]): number {
  return steps ?? (data || recorded.length === 0 ? EPISODES : 0)
}

/** Each message starts a new piece of work. The user's rating of what it ended with holds over the reward. */
function transitionsOf(
  { role, options }: Job<Options>,
  scored: ScoredEpisode,
  ratings: Record<string, number> = {},
): Transition[] {
  const { journal } = scored.episode
  const starts = [0, ...journal.flatMap(({ kind }, at) => (kind === 'input' ? at : []))]
  const pieces = starts
    .map((start, at) => journal.slice(start, starts[at + 1]))
    .filter((piece) => piece.some(({ kind }) => kind === 'action'))
  return pieces.flatMap((piece, at) => {
    const actions = piece.flatMap((entry) => (entry.kind === 'action' && entry.role === role.name ? entry : []))
    const result = piece.findLast(({ kind }) => kind === 'note')
    const outcome = (result && ratings[result.id]) ?? (at === pieces.length - 1 ? scored.reward : null)
    if (outcome === null && !actions.some(({ id }) => id in ratings)) return []
    return actions.map(({ id, observation: [state], action: [action] }, index) => {
      const next = actions[index + 1]?.observation[0] ?? null
      const rated = id in ratings ? options.ratingWeight * (2 * ratings[id] - 1) : 0
      return { state, action, next, reward: rated + (next === null ? (outcome ?? 0) : 0) }
    })
  })
}

function fit(seen: Transition[], usual: number[], actions: number, { gamma, minVisits }: Options): Weights {
  const { weights } = QTable.blank(usual.length, actions)
  const chosen = zeros([usual.length])
  chosen.data.set(usual)
  const visited = [...new Set(seen.map(({ state }) => state))].map((state) => {
    const here = seen.filter((each) => each.state === state)
    return {
      state,
      byAction: Array.from({ length: actions }, (_, action) => here.filter((each) => each.action === action)),
    }
  })
  const worth = usual.map(() => 0)
  for (let sweep = 0; sweep < SWEEPS; sweep++)
    for (const { state, byAction } of visited) {
      const targets = byAction.map((all) =>
        all.map(({ reward, next }) => reward + (next === null ? 0 : gamma * worth[next])),
      )
      const values = targets.map((all) => (all.length > 0 ? mean(all) : 0))
      const squares = sum(targets.flatMap((all, action) => all.map((target) => (target - values[action]) ** 2)))
      const variance = squares / Math.max(1, sum(targets.map(({ length }) => Math.max(0, length - 1))))
      const own = usual[state]
      // An action must lead by the standard error of the difference.
      const leadOf = (action: number) =>
        targets[action].length < minVisits || targets[own].length === 0
          ? 0
          : values[action] - values[own] - Math.sqrt(variance * (1 / targets[action].length + 1 / targets[own].length))
      const best = [...values.keys()].reduce(
        (one, other) => (leadOf(other) > Math.max(1e-9, leadOf(one)) ? other : one),
        own,
      )
      chosen.data[state] = best
      worth[state] = targets[best].length > 0 ? values[best] : mean(targets.flat())
      weights.values.data.set(values, state * actions)
      weights.visits.data.set(
        targets.map(({ length }) => length),
        state * actions,
      )
    }
  return { ...weights, chosen }
}

function policyOf(weights: Weights, epsilon = 0): Pick<Policy, 'act'> {
  const table = new QTable(weights)
  return {
    act({ observation: [state], allowed, random }) {
      if (random() < epsilon) return [table.choose(allowed, random)]
      const [best, chosen] = [table.best(state, allowed), weights.chosen.data[state]]
      return [(allowed?.[chosen] ?? true) ? chosen : best]
    },
  }
}
