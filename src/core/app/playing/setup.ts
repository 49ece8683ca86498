import { resolve } from 'node:path'
import { UserError } from '../../base/errors.ts'
import { parseOptions, refuseStraySettings, type Settings, settingsFor } from '../../base/options.ts'
import { seedFrom } from '../../base/random.ts'
import type { Calls, Decoding, Episode, Policy, Row, ScoredEpisode, Split, Task } from '../../contracts/index.ts'
import { type ConfiguredEnvironment, type Play, playEpisode } from '../../episodes/play.ts'
import { callsToPlay, callsToScore } from '../cost/calls.ts'
import { isPaid } from '../cost/forecast.ts'
import { makeCast } from '../names/cast.ts'
import { CAST, chooseRole, configureEnvironment, DECODING_OPTIONS } from '../names/environment.ts'
import { refuseRemade } from '../names/inputs.ts'
import { endpointBehind } from '../names/policies.ts'
import { Scorer } from '../names/score.ts'
import { EpisodeLog } from './episode-log.ts'
import { withTrainedSettings } from './inherit.ts'
import { Pace } from './pace.ts'
import type { ReplyLog, Seeded, Work } from './reply-log.ts'
import { sampleTasks, type TaskQuery, type TaskSample } from './tasks.ts'

export interface SetupRequest {
  environment: string
  split: Split
  /** At most this many tasks. */
  tasks: number
  /** Episodes for each task and policy. */
  samples?: number
  role?: string
  data?: string
  /** Rows that have been read already. `data` is then only their label. */
  rows?: Row[]
  rewards?: string[]
  /** Decoding by bare names, and the options of the environment and the rewards after theirs. */
  settings?: Settings
}

export interface SetupExtras extends Pick<TaskQuery, 'excludes' | 'seed' | 'policy'> {
  /** Who will play. A run brings the options that it was trained with, and the last run's also go to the rest. */
  policies?: string[]
  /** Further plugins whose options the settings may hold. */
  readers?: string[]
  /** Where replies and episodes are logged, so that the same command can go on from them. */
  log?: ReplyLog
}

/** Each of the `scorers` gets a task's episodes as one group, and `ofPairs` gets each beside the first policy's. */
type Scope = { tasks?: Task[]; scorers?: Scorer[]; ofPairs?: Scorer }

interface Round {
  tasks?: Task[]
  /** An episode that need not be played. */
  known?(task: Task, sample: number): Episode | undefined
}

/** What `resumably` needs to know of a command that plays episodes. */
export function workOf(command: string[], request: SetupRequest, writes?: string[]): Work {
  const { environment, role, split, tasks, samples = 1, data, settings = {} } = request
  const subject = [command, environment, role, split, data && resolve(data), Object.entries(settings).sort()]
  return { subject, size: [tasks, samples], writes }
}

/** Tasks, decoding, seeds and rewards that stay the same for every policy that is tried on them. */
export class EvaluationSetup {
  readonly resolver: Seeded
  readonly configured: ConfiguredEnvironment
  readonly role: string
  readonly scorer: Scorer
  decoding: Decoding
  readonly samples: number
  sample: TaskSample = { tasks: [], excluded: 0 }
  /** The settings that a policy plays with. */
  readonly settingsOf: (...policy: string[]) => Settings
  private readonly log?: ReplyLog

  private constructor(given: Seeded, request: SetupRequest, { policies = [], readers = [], log }: SetupExtras) {
    const environment = given.plugins.environment(request.environment)
    this.settingsOf = (...own) =>
      withTrainedSettings(given.workspace, environment, [...policies, ...own], request.settings)
    const settings = this.settingsOf()
    this.log = log
    this.resolver = log?.attach(given) ?? given
    this.configured = configureEnvironment(this.resolver, request.environment, settings)
    this.role = chooseRole(environment, request.role)
    this.scorer = new Scorer(this.resolver, this.configured, this.role, request.rewards, settings)
    for (const policy of policies) refuseRemade(given, policy, this)
    refuseStraySettings(settings, [environment.name, ...this.scorer.names, CAST, ...readers])
    this.decoding = parseOptions('decoding', DECODING_OPTIONS, settingsFor('decoding', settings, true))
    this.samples = request.samples ?? 1
  }

  static async open(given: Seeded, request: SetupRequest, extras: SetupExtras = {}): Promise<EvaluationSetup> {
    const { split, data, rows, tasks: limit } = request
    const { excludes, seed = given.seed } = extras
    const setup = new EvaluationSetup(given, request, extras)
    setup.sample = await sampleTasks(setup.resolver, setup.configured, {
      split,
      data: rows ?? data,
      limit,
      seed,
      excludes,
      policy: extras.policy,
    })
    const { environment, options } = setup.configured
    const needed = setup.tasks.flatMap((task) => environment.maxTokens?.(options, task) ?? [])
    if (needed.length > 0 && request.settings?.maxTokens === undefined)
      setup.decoding = { ...setup.decoding, maxTokens: needed.reduce((most, each) => Math.max(most, each)) }
    if (setup.tasks.length > 0) return setup
    const source = data ?? request.environment
    throw new UserError(
      setup.sample.excluded > 0
        ? `All ${setup.sample.excluded} tasks of ${source} in the split "${split}" were trained on, so none is held out. Give other --data, or see what was memorised with --split train.`
        : `${source} has no tasks in the split "${split}". Try --split all${split === 'test' ? ' or validation' : ''}, or other --data.`,
    )
  }

  get tasks(): Task[] {
    return this.sample.tasks
  }

  /** The calls that are still to be made, for `announce`. It refuses work whose results could not be written. */
  async calls(
    policies: string[],
    { tasks = this.tasks, scorers = [this.scorer], ofPairs }: Scope = {},
  ): Promise<Calls[]> {
    await this.openLog()
    const { resolver, configured, role, decoding, samples } = this
    const playing = { configured, role, decoding, tasks }
    const unplayed = (policy: string) => {
      const episodes = this.episodeLogOf(this.configuredOf(policy), policy)
      const seeds = (task: Task) => Array.from({ length: samples }, (_, sample) => this.seedOf(task, sample))
      return tasks.flatMap((task) => seeds(task).filter((seed) => !episodes?.has(task, seed))).length
    }
    const score = (scorer: Scorer, groups: number, size: number) =>
      callsToScore(resolver, playing, scorer, { groups, size, policy: policies.at(-1) })
    // A metric that is also a reward is scored once.
    const distinct = scorers.filter(
      (scorer, at) => !scorers.slice(0, at).some(({ names }) => scorer.names.every((name) => names.includes(name))),
    )
    return [
      ...policies.flatMap((policy) => callsToPlay(resolver, playing, unplayed(policy), policy)),
      ...distinct.flatMap((scorer) => score(scorer, tasks.length, samples * policies.length)),
      ...(ofPairs ? score(ofPairs, tasks.length * samples * (policies.length - 1), 2) : []),
    ]
  }

  /**
   * The episodes of each task. If every one fails, the cause is thrown.
   * So is reaching the cap on cost, once `salvage` has had the episodes that ended before that.
   */
  async play(policy: string | Policy, tasks = this.tasks, salvage?: (episode: Episode) => void): Promise<Episode[][]> {
    const { groups, halt } = await this.playAll(policy, { tasks })
    if (!halt) return groups
    for (const episode of groups.flat()) if (episode.ending.status !== 'failed') salvage?.(episode)
    throw halt.error
  }

  /** Scores each task's episodes as they end. Where the cap or an error stops it, `salvage` gets the scored ones. */
  async playAndScore(
    policy: string,
    { salvage, ...round }: Round & { salvage?(groups: ScoredEpisode[][]): void } = {},
  ): Promise<ScoredEpisode[][]> {
    const scored: ScoredEpisode[][] = []
    const { halt } = await this.playAll(policy, round, async (group, task) => {
      scored[task] = await this.scorer.score(group)
    })
    if (!halt) return scored
    salvage?.(scored.filter(Boolean))
    throw halt.error
  }

  /** `halt` is the error that stopped it early, in which case the groups have gaps. */
  private async playAll(
    policy: string | Policy,
    { tasks = this.tasks, known }: Round,
    onGroup?: (group: Episode[], task: number) => Promise<void>,
  ): Promise<{ groups: Episode[][]; halt?: { error: unknown } }> {
    const { resolver, log, decoding, samples } = this
    const { meter } = resolver
    const name = typeof policy === 'string' ? policy : policy.name
    const configured = typeof policy === 'string' ? this.configuredOf(policy) : this.configured
    const cast = makeCast(resolver, configured, this.role, policy)
    const episodes = typeof policy === 'string' ? this.episodeLogOf(configured, policy) : undefined
    const isCapped =
      meter.cap !== undefined &&
      callsToPlay(resolver, { configured, role: this.role, tasks, decoding }, 1, name).some(
        ({ model, count }) => count > 0 && isPaid(resolver.config, endpointBehind(resolver, model)),
      )
    const total = tasks.length * samples
    const groups = tasks.map((): Episode[] => [])
    const missing = tasks.map(() => samples)
    const errors: unknown[] = []
    const halts: unknown[] = []
    const whyHalted = () => halts[0] ?? meter.refusal ?? log?.fault
    let done = 0

    /** Gives nothing if the cap refused one of its calls, even where the environment caught that error and went on. */
    const playOne = async (task: Task, seed: number): Promise<Episode | undefined> => {
      const earlier = log?.isResumed && (await episodes?.take(task, seed))
      if (earlier) return earlier
      let isWhole = true
      const episode = await playEpisode({
        ...configured,
        task,
        cast: isCapped ? watched(cast, () => (isWhole &&= !whyHalted())) : cast,
        decoding,
        seed,
        onError: (error) => errors.push(error),
      })
      if (!isWhole) return undefined
      if (episode.ending.status === 'failed') return whyHalted() ? undefined : episode
      await episodes?.put(episode)
      return episode
    }

    const fill = async (at: number, sample: number): Promise<Episode | undefined> => {
      const episode = known?.(tasks[at], sample) ?? (await playOne(tasks[at], this.seedOf(tasks[at], sample)))
      if (!episode) return undefined
      groups[at][sample] = episode
      if (--missing[at] === 0) await onGroup?.(groups[at], at)
      if (++done > errors.length) resolver.onActivity({ text: `Playing ${name}`, done, total })
      return episode
    }

    await this.openLog()
    // A wrong name should fail once, not in every episode.
    await cast(this.role, tasks[0])
    const pace = new Pace(resolver, meter, isCapped)
    for (let index = 0; index < total; index++) {
      await pace.untilRoom()
      if (whyHalted()) break
      pace.start(() => fill(Math.floor(index / samples), index % samples).catch((error) => void halts.push(error)))
    }
    await pace.untilOver()
    const error = whyHalted() ?? (errors.length === total ? errors[0] : undefined)
    return { groups, halt: error === undefined ? undefined : { error } }
  }

  private async openLog(): Promise<void> {
    if (this.log?.writes.length) await this.log.open()
  }

  private configuredOf(policy: string): ConfiguredEnvironment {
    return configureEnvironment(this.resolver, this.configured.environment.name, this.settingsOf(policy))
  }

  private seedOf(task: Task, sample: number): number {
    return seedFrom(this.resolver.seed, task.id, sample)
  }

  private episodeLogOf(configured: ConfiguredEnvironment, policy: string): EpisodeLog | undefined {
    const { resolver, log, role, decoding } = this
    return log?.writes.length ? new EpisodeLog(resolver, log, { configured, role, policy, decoding }) : undefined
  }
}

/** The same cast, which also tells of each reply that fails. */
function watched(cast: Play['cast'], onFailure: () => void): Play['cast'] {
  const watching = async (role: string, task: Task): Promise<Policy> => {
    const policy = await cast(role, task)
    const { reply } = policy
    if (!reply) return policy
    return {
      ...policy,
      reply: async (request) => {
        try {
          return await reply.call(policy, request)
        } catch (error) {
          onFailure()
          throw error
        }
      },
    }
  }
  return Object.assign(watching, { isNamed: cast.isNamed })
}
