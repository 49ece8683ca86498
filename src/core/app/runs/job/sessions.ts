import type { Job } from '../../../contracts/index.ts'
import { scoreOf } from '../../../data/feedback.ts'
import { PERSON } from '../../../store/feedback.ts'
import type { Resolver } from '../../names/resolver.ts'
import type { ScoringSetup } from '../../names/score.ts'
import { episodeOf } from '../../playing/episode-files.ts'

/** Those of held-out tasks are left out, and so are those that stopped part of the way. */
export async function scoredSessions(
  resolver: Resolver,
  { configured, scorer }: ScoringSetup,
): ReturnType<Job['sessions']> {
  const { sessions, feedback } = resolver.workspace
  const ratings = new Map<string, Record<string, number>>()
  for (const rating of feedback.ratings())
    ratings.set(rating.session, Object.assign(ratings.get(rating.session) ?? {}, { [rating.turn]: scoreOf(rating) }))
  const scored: Awaited<ReturnType<Job['sessions']>> = []
  for (const record of sessions.list()) {
    if (record.environment !== configured.environment.name || (record.task.split ?? 'train') !== 'train') continue
    const episode = await episodeOf(resolver, record)
    const own = { ratings: ratings.get(record.id) ?? {}, isByPerson: record.policy === PERSON }
    if (episode.ending.status === 'done') scored.push({ ...(await scorer.score([episode]))[0], ...own })
  }
  return scored
}
