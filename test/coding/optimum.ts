/**
 * The best success rate in coding-sim with its default options, by value iteration. It is written from the rules and
 * shares no code with the simulator. It may see the hidden difficulty, so no orchestrator can do better.
 */
const DIFFICULTIES = [0.3, 0.3, 0.3, 0.5, 0.5, 0.5, 0.5, 0.6, 0.6, 0.8]

function chance(d: number, left: number, plan: boolean, code?: 'clean' | 'buggy'): number {
  if (left === 0) return 0
  const next = (plan: boolean, code?: 'clean' | 'buggy') => chance(d, left - 1, plan, code)
  const rewrite = (clean: number) => clean * next(plan, 'clean') + (1 - clean) * next(plan, 'buggy')
  const choices = [0.95 * next(true, code) + 0.05 * next(plan, code), rewrite((plan ? 0.85 : 0.6) * (1 - 0.3 * d))]
  if (code === 'clean') choices.push(0.9 + 0.1 * next(plan, code))
  if (code === 'buggy') choices.push(0.82 * next(plan, code), rewrite(0.7 * (1 - 0.2 * d)))
  return Math.max(...choices)
}

export const OPTIMUM = DIFFICULTIES.reduce((total, d) => total + chance(d, 5, false), 0) / DIFFICULTIES.length
