/** Chooses which of a round's samples are worth a person's vote. */
import type { ScoredEpisode } from '../../contracts/index.ts'
import { contextOf, turnsOf } from '../../episodes/journal.ts'
import { answerOf } from '../../sessions/rate.ts'
import type { Offer } from '../../store/offers.ts'
import type { Workspace } from '../../store/workspace.ts'

/** A person votes more slowly than most runs step, and Review serves the newest first. */
const PAIRS_A_ROUND = 2

interface Source {
  run: string
  step: number
  role: string
  /** The reward that is learning. */
  reward: string
}

/** Of two answers to the very same context, offers those that the reward model can least tell apart. */
export function offerPairs({ offers }: Workspace, samples: ScoredEpisode[], { run, step, role, reward }: Source): void {
  const replies = samples.flatMap(({ episode, parts }) => {
    const [last, score] = [turnsOf(episode, role).at(-1), parts[reward]]
    if (!last || typeof score !== 'number') return []
    // After a first turn, episodes seldom share a context.
    return [...new Set([last, turnsOf(episode, role)[0]])].map((turn) => {
      const prompt = contextOf(episode, turn)
      const answer = { ...answerOf(turn), model: run, revision: `step ${step - 1}` }
      return { environment: episode.environment, prompt, context: JSON.stringify(prompt), answer, score }
    })
  })
  const said = ({ answer }: (typeof replies)[number]) => JSON.stringify([answer.text.trim(), answer.toolCalls])
  const closest = [...new Set(replies.map(({ context }) => context))].flatMap((context) => {
    const ranked = replies.filter((reply) => reply.context === context).sort((a, b) => a.score - b.score)
    const neighbours = ranked.slice(1).map((upper, index) => ({ upper, lower: ranked[index] }))
    return neighbours
      .filter(({ upper, lower }) => said(upper) !== said(lower))
      .map((pair) => ({ ...pair, margin: pair.upper.score - pair.lower.score }))
      .sort((a, b) => a.margin - b.margin)
      .slice(0, 1)
  })
  const chosen = closest.sort((a, b) => a.margin - b.margin).slice(0, PAIRS_A_ROUND)
  offers.add(
    ...chosen.map(
      ({ upper: { environment, prompt, answer }, lower }): Offer => ({
        environment,
        role,
        prompt,
        answers: [answer, lower.answer],
        origin: { run, step },
      }),
    ),
  )
}
