import { UserError } from '../../../base/errors.ts'
import { parseOptions, refuseStraySettings } from '../../../base/options.ts'
import { seedFrom } from '../../../base/random.ts'
import type { Entry, Job, LoopExtras, Reward, Row, ScoredEpisode, Trainer } from '../../../contracts/index.ts'
import { turnsOf } from '../../../contracts/journal.ts'
import { dataText, FEEDBACK, partsOf } from '../../../data/names.ts'
import { allOf, RowFile } from '../../../data/row-file.ts'
import { inSplit } from '../../../data/split.ts'
import { hasFailed } from '../../../episodes/failures.ts'
import { playEpisode } from '../../../episodes/play.ts'
import type { RunSpec } from '../../../store/runs/spec.ts'
import { defaultPolicy, makeCast } from '../../names/cast.ts'
import { CAST, chooseRole, configureEnvironment, DEFAULT_DECODING } from '../../names/environment.ts'
import { modelsOf, openStart } from '../../names/policies.ts'
import type { Resolver } from '../../names/resolver.ts'
import { Scorer, type ScoringSetup } from '../../names/score.ts'
import { listTasks } from '../../playing/tasks.ts'
import { outlinesOfRole, rowsOfRole, splitTrainedBy } from './rows.ts'
import { scoredSessions } from './sessions.ts'

/** Where a run with an environment plays, and what scores it. */
export function scoringSetupOf(resolver: Resolver, spec: RunSpec, standIn?: Reward): ScoringSetup | undefined {
  if (spec.environment === undefined) return undefined
  const configured = configureEnvironment(resolver, spec.environment, spec.settings)
  const role = chooseRole(configured.environment, spec.role)
  return { configured, role, scorer: new Scorer(resolver, configured, role, spec.rewards, spec.settings, standIn) }
}

/** Gives a trainer what the run asked for. Names and options that are wrong are refused here. */
export function makeJob(
  resolver: Resolver,
  trainer: Trainer,
  spec: RunSpec,
  rows: Row[] | RowFile | undefined,
  extras: Pick<Job, 'note' | 'resumed' | 'starting'> & Pick<LoopExtras, 'best' | 'onActivity'>,
  scoring = scoringSetupOf(resolver, spec),
): Job & LoopExtras {
  const { settings } = spec
  const { configured, scorer, role = spec.role ?? '' } = scoring ?? {}
  refuseStraySettings(settings, [
    trainer.name,
    ...(configured ? [configured.environment.name, CAST] : []),
    ...(scorer?.names ?? []),
  ])
  const parts = partsOf(spec.data)
  const data = dataText(parts)
  for (const text of spec.notes ?? []) extras.note(text)
  const trained = rows && data !== FEEDBACK ? splitTrainedBy(spec, rows) : 'train'
  if (trained !== 'train')
    extras.note(`${data} has no train rows, so its ${trained} rows are trained on, and are not held out.`)
  let read: Promise<Row[]> | undefined
  async function own(): Promise<Row[] | undefined> {
    read ??= rows && allOf(rows, { signal: extras.starting })
    return read && rowsOfRole(spec, await read)
  }

  function needs(flag: string): never {
    throw new UserError(`${trainer.name} needs ${flag}.`)
  }

  return {
    ...extras,
    options: parseOptions(trainer.name, trainer.options, spec.options),
    steps: spec.steps,
    seed: spec.seed,
    model: spec.model ?? { name: resolver.config.defaultModel, base: resolver.config.defaultModel },
    data,
    trainsOnAll: spec.whole?.length === parts.length,
    rewards: spec.rewards,
    role: { name: role, ...(configured?.environment.roles[role] ?? { kind: 'chat' }) },
    metrics: configured?.environment.metrics,
    environmentOptions: configured?.options,
    models: modelsOf(resolver),
    openModel: () => openStart(resolver, spec.model),
    explain: async (episode) => (scorer ?? needs('--env')).explain(episode),
    sessions: () => scoredSessions(resolver, scoring ?? needs('--env')),
    async usualPolicy(task) {
      if (!configured) needs('--env')
      return makeCast(resolver, configured, role, defaultPolicy(resolver.config, configured, role))(role, task)
    },
    rows: async (split) => inSplit((await own()) ?? needs('--data: a dataset, a file or "feedback"'), split),
    outlines: rows instanceof RowFile ? (split) => outlinesOfRole(spec, rows, split) : undefined,
    tasks: async (split, limit) =>
      listTasks(resolver, configured ?? needs('--env'), { split, data: await own(), limit }),

    async play(task, policy, { seed, samples = 1, decoding = DEFAULT_DECODING, onReward }) {
      if (!configured || !scorer) needs('--env')
      const cast = makeCast(resolver, configured, role, policy)
      const onEntry =
        onReward &&
        ((entry: Entry) => {
          if (entry.kind === 'reward' && entry.role === role) onReward(scorer.environmentWeight * entry.value)
        })
      const play = (sample: number) =>
        playEpisode({ ...configured, task, cast, decoding, onEntry, seed: seedFrom(seed, sample) })
      const episodes = await Promise.all(Array.from({ length: samples }, (_, sample) => play(sample)))
      if (resolver.meter.refusal) throw resolver.meter.refusal
      const scored = await scorer.score(episodes)
      return configured.environment.external ? blamingCrashes(scored, role) : scored
    },
  }
}

/** A reply on which the user's program crashed would otherwise cost nothing. Where all crashed, nothing says that it was the reply. */
function blamingCrashes(group: ScoredEpisode[], role: string): ScoredEpisode[] {
  const rewards = group.flatMap(({ reward }) => reward ?? [])
  return group.map((each) => {
    const isBlamed = rewards.length > 0 && hasFailed(each.episode) && turnsOf(each.episode, role).length > 0
    return isBlamed ? { ...each, reward: Math.min(0, ...rewards) } : each
  })
}
