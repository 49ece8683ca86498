import type { ZodType } from 'zod'
import type { Json, Split } from './data.ts'

/** Options as `--set` takes them. */
type Settings = Record<string, unknown>

/** What the stages that play tasks have in common. They take the defaults of their commands. */
interface Playing {
  environment: string
  split?: Split
  tasks?: number
  samples?: number
  role?: string
  data?: string
  rewards?: string[]
  settings?: Settings
}

/** What each kind of stage is asked. A `name` is that of the dataset, run or set of traces that it makes. */
export interface StageRequests {
  generate: { environment: string; name: string; rows?: number; documents?: string; model?: string }
  import: { paths: string[]; name: string; perDomain?: number }
  distill: Playing & { teacher: string; name: string; minReward?: number }
  collect: Playing & { policy: string; name: string; each?: string }
  pair: { traces: string; name: string; minGap?: number; maxPairs?: number; balance?: boolean }
  train: Partial<Pick<Playing, 'environment' | 'role' | 'rewards' | 'settings'>> & {
    trainer: string
    name: string
    model?: string
    data?: string | string[]
    /** The rows to learn from. Unless given, it is all of them if there are few. */
    split?: 'train' | 'all'
    /** With false, what the starting model was taught is not replayed. */
    replay?: boolean
    steps?: number
    /** Steps whose checkpoints are kept. */
    keep?: number[]
  }
  evaluate: Playing & { policies: string[]; metrics?: string[]; judge?: string }
}

/** A name, and exactly one of the requests. Names such as `agent.data` and `agent.train` make a part, `agent`. */
export interface RecipeStage extends Partial<StageRequests> {
  name: string
  /**
   * Decides whether to do it, from what `--json` would print for the stages before. The name of a run that is passed
   * over stands for the model that it would have started from.
   */
  when?(results: Record<string, Json>): boolean
}

/** Stages that run as one command, which goes on from where it was stopped. */
export interface Recipe<Options = unknown> {
  description?: string
  options?: ZodType<Options>
  stages: RecipeStage[] | MakeStages<Options>
}

export interface RecipeContext {
  /** The stem for the names of what is made. */
  name: string
  defaultModel: string
  /** Those that the user gave for plugins. They reach the stages without the recipe's help. */
  settings: Settings
}

/** A method, so that any recipe is a `Recipe`. */
type MakeStages<Options> = {
  make(options: Options, context: RecipeContext): RecipeStage[] | Promise<RecipeStage[]>
}['make']
