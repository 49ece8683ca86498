import { type Interval, proportionInterval } from '../evaluation/statistics.ts'
import { madeAt } from '../runs/folder.ts'
import type { Answer, Vote } from '../store/feedback.ts'
import type { Workspace } from '../store/workspace.ts'

export interface Tally {
  wins: number
  losses: number
  /** Ties and "both bad". */
  ties: number
  /** The share of decisive votes that were won. It is absent until there is one. */
  winRate?: Interval
}

/** The winner and the loser of a vote, if it had them. */
export function outcomeOf({ verdict, shown: [a, b] }: Vote): { winner: Answer; loser: Answer } | undefined {
  if (verdict === 'a') return { winner: a, loser: b }
  if (verdict === 'b') return { winner: b, loser: a }
  return undefined
}

/** How `model` did in the votes that set it against `other`. */
export function tally(votes: Vote[], model: string, other: string): Tally {
  const met = votes.filter(({ shown: [a, b] }) =>
    a.model === model ? b.model === other : a.model === other && b.model === model,
  )
  const outcomes = met.flatMap((vote) => outcomeOf(vote) ?? [])
  const wins = outcomes.filter(({ winner }) => winner.model === model).length
  return {
    wins,
    losses: outcomes.length - wins,
    ties: met.length - outcomes.length,
    winRate: outcomes.length > 0 ? proportionInterval(wins, outcomes.length) : undefined,
  }
}

/**
 * The tally of a workspace's votes, less those on a deleted run whose name one of the two has since taken.
 * A vote on a fork is not blind, so it is left out too.
 */
export function tallyIn(workspace: Workspace, model: string, other: string): Tally {
  const births = [model, other].flatMap((name) => madeAt(workspace, name) ?? [])
  const votes = workspace.feedback
    .votes()
    .filter(({ at, origin }) => !origin?.session && births.every((birth) => at >= birth))
  return tally(votes, model, other)
}
