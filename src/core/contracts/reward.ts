import type { ZodType } from 'zod'
import type { Row } from './data.ts'
import type { Episode } from './episode.ts'
import type { Policy } from './policy.ts'

/** Part of a score, for one turn, for one role or, when it names neither, for the whole episode. */
export interface Credit {
  value: number
  role?: string
  turn?: string
}

/** `null` is no verdict. It is counted and left out, never read as 0. */
export type Score = number | null | Credit[]

/** A model that gives a text one logit for each of its labels. */
export interface Classifier {
  labels: string[]
  /** A text has exactly one of the labels, so their logits compete. Otherwise each stands alone. */
  exclusive: boolean
  /** Of a text too long for the model, only the start is read, or only the end. Calls made together are batched. */
  logits(text: string, keep?: 'start' | 'end'): Promise<number[]>
}

export interface ScoreContext<Options = unknown> {
  options: Options
  /** The role that is being trained or evaluated. */
  role: string
  signal: AbortSignal
  /** A model by any name that `--model` takes. */
  policy(name: string): Promise<Policy>
  /** A text classifier, by Hugging Face id, folder or name from the config. */
  classifier(name: string): Promise<Classifier>
  /** The rows of a dataset by any name that `--data` takes. */
  rows(data: string): Promise<Row[]>
  /** A folder in the workspace where this reward may keep files. It may not exist yet. */
  folder: string
}

export interface Reward<Options = unknown> {
  name: string
  description?: string
  options?: ZodType<Options>
  /** Scores episodes of one task, one score for each, in order. */
  score(group: Episode[], context: ScoreContext<Options>): Score[] | Promise<Score[]>
}
