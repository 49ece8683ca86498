import { UserError } from '../../base/errors.ts'
import { hashOf } from '../../base/hash.ts'
import { asStored } from '../../base/secrets.ts'
import type { Episode, ScoredEpisode } from '../../contracts/index.ts'
import { withoutTokens } from '../../contracts/journal.ts'
import type { ConfiguredEnvironment } from '../../episodes/play.ts'
import { newSession, type SessionRecord } from '../../store/sessions.ts'
import { spendOnTurns } from '../cost/calls.ts'
import { announce } from '../cost/forecast.ts'
import { defaultPolicy } from '../names/cast.ts'
import { chooseRole, configureEnvironment } from '../names/environment.ts'
import { Scorer } from '../names/score.ts'
import type { Workbench } from '../workbench.ts'
import { episodeOf, episodeWriter } from './episode-files.ts'
import { resumably } from './reply-log.ts'
import { EvaluationSetup, type SetupRequest, workOf } from './setup.ts'

export interface Collected {
  configured: ConfiguredEnvironment
  policy: string
  episodes: (ScoredEpisode & { session: string })[]
}

/** `out` names the files to make of the episode, of which there must then be only one. */
export type CollectRequest = SetupRequest & { out?: string[] }

/** Plays tasks with one policy, scores the episodes and keeps them as sessions, where they can be read and rated. */
export function collectEpisodes(workbench: Workbench, request: CollectRequest, named?: string): Promise<Collected> {
  const { out = [] } = request
  const writes = [workbench.workspace.path('sessions.jsonl'), ...out]
  return resumably(workbench, workOf(['play', named ?? ''], request, writes), async (log) => {
    const usual = configureEnvironment(workbench, request.environment, request.settings)
    const policy = named ?? defaultPolicy(workbench.config, usual, chooseRole(usual.environment, request.role))
    const setup = await EvaluationSetup.open(workbench, request, { policies: named ? [named] : [], policy, log })
    const write = episodeWriter(setup.configured, out, request.data)
    if (out.length > 0 && setup.tasks.length * setup.samples > 1)
      throw new UserError('--out writes one episode. Leave out --tasks and --samples.')
    const { sessions: store } = workbench.workspace
    const copies = new Map<string, number>()
    // The id is the same in each attempt, so a session that an earlier one stored is not stored again.
    const save = (played: Episode) => {
      const episode = withoutTokens(played)
      const key = hashOf([log.id, asStored(episode)])
      copies.set(key, (copies.get(key) ?? 0) + 1)
      const id = hashOf([key, copies.get(key)]).slice(0, 12)
      const { journal, ending, ...start } = episode
      const session = newSession({ ...start, policy, settings: setup.settingsOf(policy) })
      if (!store.find(id)) store.create({ ...session, id, spent: spendOnTurns(workbench, episode), journal, ending })
      return id
    }
    announce(workbench, await setup.calls([policy]))
    const groups = await setup.play(policy, setup.tasks, save)
    // Saved first, so that a reward that fails does not cost the episodes.
    const sessions = groups.flat().map(save)
    const scored = (await Promise.all(groups.map((group) => setup.scorer.score(group)))).flat()
    await write(scored[0].episode)
    const episodes = scored.map((each, at) => ({
      ...each,
      episode: withoutTokens(each.episode),
      session: sessions[at],
    }))
    return { configured: setup.configured, policy, episodes }
  })
}

/** The newest finished session of an environment, whoever played it, as if it had just been collected. */
export async function recallEpisode(workbench: Workbench, request: CollectRequest): Promise<Collected> {
  const { environment, role, rewards, out = [] } = request
  let record: SessionRecord | undefined
  for (const each of workbench.workspace.sessions.list()) {
    const played = each.environment === environment && (await episodeOf(workbench, each))
    if (played && played.ending.status === 'done') record = { ...each, ending: played.ending }
    if (record) break
  }
  if (!record?.ending)
    throw new UserError(`No session of ${environment} has finished yet. Leave out --last to play one.`)
  const { id, policy, task, seed, journal, ending } = record
  const settings = { ...record.settings, ...request.settings }
  const configured = configureEnvironment(workbench, environment, settings)
  const episode = { environment, task, seed, journal, ending }
  const scorer = new Scorer(workbench, configured, chooseRole(configured.environment, role), rewards, settings)
  const [scored] = await scorer.score([episode])
  await episodeWriter(configured, out, request.data)(episode)
  return { configured, policy, episodes: [{ ...scored, session: id }] }
}
