/**
 * What a plugin's author needs, and no more: whatever is exported here is kept in every later release.
 * A type that is only part of another is left out, and is reached through it, as in `Trainer['backend']`.
 */

export { checkPlugin, type Finding } from '../core/app/authoring/conformance.ts'
export { defineConfig, type UserConfig } from '../core/app/config/define.ts'
export { measureEpisodes } from '../core/app/evaluation/measures.ts'
export { matrix, type NdArray, scalar, type Weights, zeros } from '../core/base/arrays.ts'
export { batched } from '../core/base/batched.ts'
export { BadRow, Failure, UserError } from '../core/base/errors.ts'
export type { OptionMeta } from '../core/base/options.ts'
export { Random, seedFrom } from '../core/base/random.ts'
export { deviation, mean, sigmoid, sum } from '../core/base/statistics.ts'
export { type Jitted, jit } from '../core/compute/jit.ts'
export { differentiate } from '../core/compute/ops.ts'
export type {
  CompletionRow,
  Document,
  Evidence,
  Json,
  Message,
  PreferenceRow,
  PromptRow,
  QuestionData,
  RatingRow,
  Row,
  Split,
  ToolCall,
} from '../core/contracts/data.ts'
export type {
  Baseline,
  Block,
  ChatSetup,
  Environment,
  Estimate,
  HeatMap,
  NumericRole,
  Role,
  Served,
  Space,
  Stage,
  Task,
  TaskContext,
  Tool,
} from '../core/contracts/environment.ts'
export type { Ending, Entry, Episode, Turn } from '../core/contracts/episode.ts'
export type { DataRecord, Folder, Format, FormatContext, Scale } from '../core/contracts/format.ts'
export { contextOf, turnsOf } from '../core/contracts/journal.ts'
export type { Calls, Classifier, Embedder, Models } from '../core/contracts/models.ts'
export type { Plugin } from '../core/contracts/plugin.ts'
export type { ActRequest, ChatRequest, Decoding, Policy, Reply } from '../core/contracts/policy.ts'
export type { Recipe, RecipeStage } from '../core/contracts/recipe.ts'
export type { Credit, Identity, Log, ModelFacts, Reward, Score, ScoreContext } from '../core/contracts/reward.ts'
export type { Checkpoint, Job, Plays, Progress, ScoredEpisode, Trainer } from '../core/contracts/trainer.ts'
export { questionData } from '../core/data/questions.ts'
export { columnKey } from '../core/data/read/fields.ts'
export { type FileLine, readRecords } from '../core/data/records.ts'
export { inSplit, splitOfRow } from '../core/data/split.ts'
export { type Answered, answeredIn } from '../core/episodes/answer.ts'
export { dot } from '../core/models/embedding/vectors.ts'
export { ValidationSchedule } from '../core/train/schedule.ts'
