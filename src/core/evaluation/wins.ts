import type { Episode } from '../contracts/index.ts'
import type { Scorer } from '../episodes/score.ts'
import type { Interval } from '../statistics.ts'
import { averageByTask, shareOf } from './by-task.ts'
import type { Result } from './evaluate.ts'

/** How often a policy beat the first, out of `n` comparisons. A tie counts as half, except in votes, which leave ties out. */
export type WinRate = Interval & { n: number }

/** The judge's verdict on each task where it gave one. */
export async function judged(judging: Scorer, own: Episode[], first: Episode[], samples: number): Promise<number[]> {
  const verdicts = await Promise.all(own.map((episode, index) => judging.score([episode, first[index]])))
  const byTask = averageByTask(
    verdicts.map(([{ reward }]) => ({ reward })),
    samples,
  )
  return byTask.get('reward')?.filter((value) => value !== undefined) ?? []
}

export function judgeWarnings(results: Result[], tasks: number): string[] {
  return results.flatMap(({ policy, winRates }) => {
    const missing = tasks - (winRates?.judge?.n ?? tasks)
    return missing > 0
      ? `The judge gave no readable verdict on ${policy} in ${missing} of ${tasks} tasks, which its win rate leaves out.`
      : []
  })
}

export function winRateOf(outcomes: number[]): WinRate {
  return { ...shareOf(outcomes), n: outcomes.length }
}
