import type { Settings } from '../../options.ts'
import type { Finding } from './diagnosis.ts'

/** A run so far, as the rules see it. A metric that was never logged has no points. */
export interface Course {
  values(metric: string): number[]
  steps(metric: string): number[]
  step: number
  total: number
  options: Settings
}

export type Rule = (course: Course) => Finding | undefined
