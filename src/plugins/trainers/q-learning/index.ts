/**
 * Tabular Q-learning (Watkins, 1989) for any role with discrete observations and actions. Each pair of a state and
 * an action has a learning rate of its own, which falls as it is visited. Episodes are played in small batches and
 * learned from backwards, so that a last reward reaches the first step at once.
 */
import type { Plugin, Policy, ScoredEpisode, Task, Trainer } from 'reins'
import { seedFrom, sum, UserError, ValidationSchedule } from 'reins'
import { z } from 'zod'
import { refuseBroken, trainingTasks } from '../../shared/control/env.ts'
import { Means, type NumericPolicy } from '../../shared/control/reporter.ts'
import { fittedQ } from './fitted.ts'
import { isTabular, QTable, spacesOf } from './table.ts'

const options = z.object({
  explore: z
    .enum(['epsilon', 'thompson', 'both'])
    .default('epsilon')
    .describe('The exploration: epsilon-greedy, Thompson sampling, or Thompson with random moves'),
  epsilon: z
    .number()
    .min(0)
    .max(1)
    .default(0.1)
    .describe('The exploration rate (share of random moves) at the end; it falls from 1 over the first half'),
  gamma: z.number().min(0).max(1).default(0.95).describe('The discount factor'),
  alphaDecay: z.number().min(0).max(1).default(0.8).describe('The learning rate is 1 / visits to this power'),
  confidence: z
    .int()
    .positive()
    .default(200)
    .describe("The most visits that Thompson's posterior counts, so that it never stops exploring"),
})
type Options = z.infer<typeof options>

const EPISODES = 200_000
const REPORTS = 50
const MOST_AT_ONCE = 50
const TASKS = 1000

/** Learns from one episode. The rewards that score the whole episode land on its last step. */
function learn(table: QTable, { episode, reward }: ScoredEpisode, role: string, { gamma, alphaDecay }: Options): void {
  if (reward === null) return
  const { journal, ending } = episode
  const given = journal.map((entry) => (entry.kind === 'reward' && entry.role === role ? entry.value : 0))
  let stepReward = reward - sum(given)
  // A time limit is no true end, so it bootstraps from where the episode was truncated.
  let future = ending.status === 'truncated' && ending.role === role ? table.value(ending.observation[0]) : 0
  for (let index = journal.length - 1; index >= 0; index--) {
    const entry = journal[index]
    stepReward += given[index]
    if (entry.kind !== 'action' || entry.role !== role) continue
    table.update(entry.observation[0], entry.action[0], stepReward + gamma * future, alphaDecay)
    future = table.value(entry.observation[0], entry.allowed)
    stepReward = 0
  }
}

function explorer(table: QTable, { explore, epsilon, confidence }: Options, progress: number): Policy {
  const randomShare = explore === 'thompson' ? 0 : epsilon + (1 - epsilon) * Math.max(0, 1 - 2 * progress)
  return {
    name: 'explorer',
    act({ observation: [state], allowed, random }) {
      if (random() < randomShare) return [table.choose(allowed, random)]
      if (explore === 'epsilon') return [table.best(state, allowed)]
      return [table.choose(allowed, (action) => table.draw(state, action, confidence, random))]
    },
  }
}

function greedy(table: QTable): NumericPolicy {
  return { act: ({ observation: [state], allowed }) => [table.best(state, allowed)] }
}

const qLearning: Trainer<Options> = {
  name: 'q-learning',
  description: 'Learn a table of the worth of each action in each state',
  options,
  uses: ['environment', 'rewards'],
  takesRole: isTabular,
  check: (job) => void spacesOf(job),
  plays({ steps = EPISODES }) {
    const { period, count } = new ValidationSchedule(steps, REPORTS)
    const measured = (count - 1) * Math.ceil(period / 10) + Math.ceil(steps / 10)
    return { steps, groups: [{ count: steps + measured, size: 1 }] }
  },
  policy: ({ weights }) => greedy(new QTable(weights)),

  async *train(job) {
    const { options, resumed, seed, steps: total = EPISODES } = job
    const { observation, action } = spacesOf(job)
    const table = resumed ? new QTable(resumed.weights) : QTable.blank(observation.size, action.size)
    const [tasks, heldOut] = [await trainingTasks(job, TASKS), await job.tasks('validation', TASKS)]
    const { period } = new ValidationSchedule(total, REPORTS)
    const atOnce = Math.min(MOST_AT_ONCE, Math.ceil(period / 10))

    /** Plays `count` episodes in batches, which are seeded by `step`. */
    async function* play(from: Task[], policy: Policy, count: number, step: number): AsyncIterable<ScoredEpisode[]> {
      for (let done = 0; done < count; done += atOnce) {
        const batch = { seed: seedFrom(seed, policy.name, step, done), samples: Math.min(atOnce, count - done) }
        const played = await job.play(from[batch.seed % from.length], policy, batch)
        played.forEach(refuseBroken)
        const { ending } = played[0].episode
        if (ending.status === 'failed' && played.every(({ reward }) => reward === null))
          throw new UserError(ending.error)
        yield played
      }
    }

    const means = new Means()
    const policy = { name: 'greedy', ...greedy(table) }
    for (let step = resumed?.step ?? 0; step < total; ) {
      const count = Math.min(period, total - step)
      for await (const played of play(tasks, explorer(table, options, step / total), count, step)) {
        for (const scored of played) {
          learn(table, scored, job.role.name, options)
          means.add('reward/exploring', scored.reward ?? 0)
        }
      }
      step += count

      // The greedy policy is evaluated on held-out tasks. The last report is the one that gets quoted, so it has more.
      const exploring = means.take()
      const episodes = Math.ceil((step === total ? total : period) / 10)
      for await (const played of play(heldOut.length > 0 ? heldOut : tasks, policy, episodes, step))
        means.addEpisodes(played, job)
      // The environment's own metrics come first, since the first is the headline of a run.
      const { reward, ...measured } = means.take()
      yield {
        step,
        total,
        metrics: { ...measured, ...(reward !== undefined && { reward }), ...exploring },
        show: () => table.heatMap(observation.labels, action.labels),
        checkpoint: () => ({ weights: table.weights, info: { kind: 'q-table' } }),
      }
    }
  },
}

export default { name: 'q-learning', trainers: [qLearning, fittedQ] } satisfies Plugin
