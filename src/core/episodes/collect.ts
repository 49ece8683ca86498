import type { ScoredEpisode } from '../contracts/index.ts'
import type { Workbench } from '../workbench.ts'
import { understudy } from './cast.ts'
import { withoutTokens } from './journal.ts'
import { Trial, type TrialRequest } from './trial.ts'

/** Plays tasks with one policy, scores the episodes and keeps them as sessions, where they can be read and rated. */
export async function collectEpisodes(
  workbench: Workbench,
  request: TrialRequest,
  named?: string,
): Promise<{ policy: string; episodes: (ScoredEpisode & { session: string })[] }> {
  const trial = await Trial.open(workbench, request)
  const policy = named ?? understudy(workbench, trial.scene, trial.role)
  const groups = await trial.play(policy)
  // Saved first, so that a reward that fails does not cost the episodes.
  const sessions = groups
    .flat()
    .map((episode) => workbench.workspace.sessions.save(withoutTokens(episode), policy, request.settings).id)
  const scored = (await Promise.all(groups.map((group) => trial.scorer.score(group)))).flat()
  return {
    policy,
    episodes: scored.map((each, index) => ({
      ...each,
      episode: withoutTokens(each.episode),
      session: sessions[index],
    })),
  }
}
