/** The blackboard as the user sees it. */
import type { Block } from 'reins'
import type { TestReport } from 'reins/code'

type Board = Extract<Block, { kind: 'board' }>
export type Item = Board['items'][number]

export interface Standing {
  plan?: string
  /** What has been written so far. */
  work: Item[]
  tests?: TestReport
  /** The code has changed since they ran. */
  isUntested?: boolean
  next: string
}

const FAILURES_NAMED = 3

export function boardOf({ plan, work, tests, isUntested, next }: Standing): Board {
  const items: Item[] = [
    { label: 'next', text: next },
    { label: 'tests', ...(tests && !isUntested ? verdictOf(tests) : { text: 'not run yet' }) },
    ...work,
    { label: 'plan', text: plan ?? 'none' },
  ]
  return { kind: 'board', title: 'Blackboard', items }
}

function verdictOf({ passed, total, results, problem }: TestReport): Omit<Item, 'label'> {
  if (problem) return { text: problem, tone: 'bad' }
  if (total === 0) return { text: 'there are none', tone: 'bad' }
  if (passed === total) return { text: `${passed} of ${total} passed`, tone: 'good' }
  const names = results.flatMap(({ name, passed }) => (passed ? [] : name)).slice(0, FAILURES_NAMED)
  return { text: [`${total - passed} of ${total} failed`, ...names].join('\n'), tone: 'bad' }
}
