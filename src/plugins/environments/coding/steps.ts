import type { Agent } from '../../../core/code/prompts.ts'
import type { Episode } from '../../../core/contracts/index.ts'

/** What stood after an agent's work. `correct` is by the hidden tests, or `null` where there are none. */
export type Step = { agent: Agent; hasPlan: boolean; showsError: boolean; passed: boolean; correct: boolean | null }

export function stepsOf({ ending }: Episode): Step[] {
  return (ending.status === 'done' && (ending.result as { steps?: Step[] } | null)?.steps) || []
}
