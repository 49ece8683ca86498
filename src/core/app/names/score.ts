/** Turns the names of rewards, and of a judge, into scorers. */

import { Failure, messageOf, UserError } from '../../base/errors.ts'
import { describeOptions, type Settings } from '../../base/options.ts'
import { Callee } from '../../base/plugin-calls.ts'
import type { Credit, Episode, Reward, Score, ScoreContext, ScoredEpisode } from '../../contracts/index.ts'
import { turnsOf } from '../../contracts/journal.ts'
import { hasFailed } from '../../episodes/failures.ts'
import { type ConfiguredEnvironment, waitedFor } from '../../episodes/play.ts'
import { scoreContext } from '../../episodes/score-context.ts'
import { checkedScores, withUsage } from '../../episodes/shapes.ts'
import { readCheckpoint } from '../../store/runs/checkpoints.ts'
import { findResult, listResults } from '../../store/runs/folder.ts'
import type { Registry } from '../registry/registry.ts'
import { optionsOf, rowsNamed } from './environment.ts'
import { refuseChangedBase } from './inputs.ts'
import { factsOf, modelsOf } from './policies.ts'
import type { Project, Resolver } from './resolver.ts'

/** The rewards that the environment itself gave. */
const FROM_ENVIRONMENT: Reward = {
  name: 'environment',
  score: (group) => group.map(({ journal }) => journal.filter((entry) => entry.kind === 'reward')),
}

/** A program of the user's that gave none has not given 0. */
const FROM_PROGRAM: Reward = {
  ...FROM_ENVIRONMENT,
  score: async (group, context) =>
    (await FROM_ENVIRONMENT.score(group, context)).map((given) => (Object(given).length > 0 ? given : null)),
}

/** A plugin's reward, or a run that trained one, which is loaded when it is first asked for a score. */
function rewardNamed({ plugins, workspace }: Project, name: string): Reward {
  if (name === FROM_ENVIRONMENT.name) return FROM_ENVIRONMENT
  const result = plugins.rewards.some((reward) => reward.name === name) ? undefined : findResult(workspace, name)
  if (!result) return plugins.reward(name)
  const { reward: open } = plugins.trainer(result.spec.trainer, result.spec.numeric)
  if (!open)
    throw new UserError(`The run ${name} did not train a reward. Name a run of reward-model, or a reward plugin.`)
  refuseChangedBase(result.spec)
  let opened: ReturnType<typeof open> | undefined
  return {
    name,
    async score(group, context) {
      opened ??= open(readCheckpoint(result.folder))
      return (await opened)(group, context)
    },
  }
}

/** A reward as `--reward` takes it, without its weight. */
export function rewardName(weighted: string): string {
  return weighted.replace(/:[^:]*$/, '')
}

/** The runs whose names work as rewards. */
export function listRewardRuns({ plugins, workspace }: Project): string[] {
  const trainers = plugins.trainers.filter(({ reward }) => reward).map(({ name }) => name)
  return listResults(workspace).flatMap(({ spec }) => (trainers.includes(spec.trainer) ? spec.name : []))
}

interface Part {
  reward: Reward
  weight: number
  context: ScoreContext
  callee: Callee
}

/** Scores one role with a weighted sum of rewards. */
export class Scorer {
  /** The rewards are the environment's own. */
  readonly isUsual: boolean
  private readonly parts: Part[]

  /** Each of `named` is `reward` or `reward:weight`. With none, the environment's own are used. */
  constructor(
    resolver: Resolver,
    { environment }: ConfiguredEnvironment,
    private readonly role: string,
    named: string[] = [],
    settings: Settings = {},
    /** Takes the place of the reward of its name. */
    standIn?: Reward,
  ) {
    const usual = environment.rewards ?? [FROM_ENVIRONMENT.name]
    this.isUsual = named.every((text) => usual.includes(text))
    this.parts = (named.length > 0 ? named : usual).map((text) => {
      const [name, weight = '1'] = text.split(/:(?=[^:]*$)/)
      if (weight.trim() === '' || !Number.isFinite(Number(weight))) {
        throw new UserError(`"${weight}" is not a weight. Write a reward as ${name} or ${name}:0.5.`)
      }
      const reward =
        [standIn, environment.external ? FROM_PROGRAM : undefined].find((each) => each?.name === name) ??
        rewardNamed(resolver, name)
      const callee = new Callee(`The reward ${name}`)
      const context = scoreContext(name, {
        ...waitedFor(callee, modelsOf(resolver)),
        options: optionsOf(resolver.config, reward, settings),
        role,
        get signal() {
          return callee.signal
        },
        rows: (data) => rowsNamed(resolver, data),
        // Only a reward that keeps something asks, and it may write there by any means.
        get folder() {
          return resolver.workspace.folder('rewards', reward.name)
        },
        about: (model) => factsOf(resolver, model),
        note: (text) => resolver.onActivity({ text, isNote: true }),
      })
      return { reward, weight: Number(weight), context, callee }
    })
    const repeated = this.names.find((name, index) => this.names.indexOf(name) !== index)
    if (repeated)
      throw new UserError(`The reward ${repeated} is named twice. Give it once, with a weight such as ${repeated}:2.`)
  }

  get names(): string[] {
    return this.parts.map(({ reward }) => reward.name)
  }

  get weights(): number[] {
    return this.parts.map(({ weight }) => weight)
  }

  /** The options of each reward, in the order of `names`. */
  get options(): unknown[] {
    return this.parts.map(({ context }) => context.options)
  }

  /** The weight of the environment's own rewards in the sum. */
  get environmentWeight(): number {
    return this.parts.find(({ reward }) => reward === FROM_ENVIRONMENT || reward === FROM_PROGRAM)?.weight ?? 0
  }

  /** The rewards as a user would write them. */
  get weighted(): string[] {
    return this.parts.map(({ reward, weight }) => (weight === 1 ? reward.name : `${reward.name}:${weight}`))
  }

  /** Scores episodes of one task. Those that failed or were cancelled get no verdict. */
  async score(group: Episode[]): Promise<ScoredEpisode[]> {
    const ended = group.filter(({ ending }) => ending.status === 'done' || ending.status === 'truncated')
    const scores = await Promise.all(this.parts.map((part) => (ended.length > 0 ? scoreWith(part, ended) : [])))
    return group.map((episode) => {
      const scored: ScoredEpisode = { episode, reward: 0, parts: {}, turns: {} }
      this.parts.forEach(({ reward, weight }, index) => {
        const credits = this.creditsIn(scores[index][ended.indexOf(episode)] ?? null, episode)
        const value = credits?.reduce((total, credit) => total + credit.value, 0) ?? null
        scored.parts[reward.name] = value
        scored.reward = value === null || scored.reward === null ? null : scored.reward + weight * value
        for (const { turn, value } of credits ?? [])
          if (turn) scored.turns[turn] = (scored.turns[turn] ?? 0) + weight * value
      })
      return scored
    })
  }

  /** By reward. One that has nothing to say of the episode gives its description. */
  async explain(episode: Episode): Promise<Record<string, string>> {
    const reasons = this.parts.map(async ({ reward, context, callee }) => {
      const said = hasFailed(episode) ? '' : await callee.call(async () => reward.explain?.(episode, context))
      return [reward.name, said ?? reward.description ?? '']
    })
    return Object.fromEntries(await Promise.all(reasons))
  }

  /** The part of a score that concerns the role. */
  private creditsIn(score: Score, episode: Episode): Credit[] | null {
    if (!Array.isArray(score)) return score === null ? null : [{ value: score }]
    const isOwn = (turn: string) => turnsOf(episode, this.role).some(({ id }) => id === turn)
    return score.filter(({ role = this.role, turn }) => role === this.role && (turn === undefined || isOwn(turn)))
  }
}

/** A reward that throws stops the work. */
async function scoreWith({ reward, context, callee }: Part, group: Episode[]): Promise<Score[]> {
  try {
    return checkedScores(reward.name, await callee.call(() => reward.score(group, context)), group.length)
  } catch (thrown) {
    const error = withUsage(thrown, callee.subject, 'score(episodes, context)')
    throw error instanceof UserError ? error : new Failure(`${callee.subject} failed: ${messageOf(error)}`)
  }
}

/** What the rewards of a run or of an evaluation are scored with. */
export interface ScoringSetup {
  configured: ConfiguredEnvironment
  role: string
  scorer: Scorer
}

/** The option that names the model which judges for it. */
export function judgeOptionOf(reward?: Reward): string | undefined {
  return describeOptions(reward?.options).find(({ names }) => names === 'judge')?.name
}

export function pairwiseJudge({ rewards }: Registry): Reward | undefined {
  return rewards.find((reward) => reward.pairwise && judgeOptionOf(reward))
}

/** The pairwise judge's name, if there is one, as a prefix that settings may have. */
export function judgeReaders(plugins: Registry): string[] {
  return [pairwiseJudge(plugins)?.name ?? []].flat()
}

/** Scores a group of two by which of them `model` prefers. */
export function pairwiseScorer(
  resolver: Resolver,
  configured: ConfiguredEnvironment,
  role: string,
  model: string,
  settings: Settings,
): Scorer {
  const reward = pairwiseJudge(resolver.plugins)
  if (!reward) throw new UserError("No plugin in the config can judge a pair. Add 'reins/judge' to its plugins.")
  const own = Object.entries({ ...reward.pairwise, [`${judgeOptionOf(reward)}`]: model })
  const judging = Object.fromEntries(own.map(([key, value]) => [`${reward.name}.${key}`, value]))
  return new Scorer(resolver, configured, role, [reward.name], { ...settings, ...judging })
}
