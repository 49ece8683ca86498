/** Scores each question with a selector that was trained without it, since there may be too few to set any aside. */
import { deviation, mean } from 'reins'
import { START } from '../selection.ts'
import { imitate, meanF1, type Question } from './linear.ts'

export const FOLDS = 5
const FEWEST = 3
/** With so narrow a prior, only near ties are decided differently from the start. */
const CAUTIOUS_SPREAD = 0.1

/** For each question that has something to find, the F1 of what `learn` made of the others, and that of the start. */
export function crossValidate(
  questions: Question[],
  learn: (others: Question[]) => number[],
): Record<'after' | 'before', number>[] {
  const scored = questions.filter(({ example }) => example.gold.needed > 0)
  return Array.from({ length: Math.min(FOLDS, scored.length) }).flatMap((_, fold) => {
    const own = new Set(scored.filter((_, at) => at % FOLDS === fold))
    const weights = learn(questions.filter((each) => !own.has(each)))
    return [...own].map((each) => ({ after: meanF1([each], weights) ?? 0, before: meanF1([each], START) ?? 0 }))
  })
}

/** The selector may leave its start only if doing so leads by a standard error on questions that it has not seen. */
export function spreadFor(questions: Question[], wanted: number): number {
  const leads = crossValidate(questions, (others) => imitate(others, START, wanted)).map(
    ({ after, before }) => after - before,
  )
  const isBorneOut = leads.length >= FEWEST && mean(leads) > deviation(leads) / Math.sqrt(leads.length)
  return isBorneOut ? wanted : Math.min(wanted, CAUTIOUS_SPREAD)
}
