import type { ZodType } from 'zod'
import type { Weights } from '../base/arrays.ts'
import type { CompletionRow, Json, PreferenceRow, Row, RowOutline, Sourced, Split } from './data.ts'
import type { HeatMap, Role, Task } from './environment.ts'
import type { Episode } from './episode.ts'
import type { Calls, Models, Precision } from './models.ts'
import type { Decoding, Policy } from './policy.ts'
import type { Reward } from './reward.ts'

/** Everything that a trainer needs to go on from a step, and that its result is made of. */
export interface Checkpoint {
  /** What the run has learned. */
  weights: Weights
  /** How to use `weights`. */
  info: Json
  /** Needed only to go on training: optimiser moments, a critic, a replay buffer. */
  arrays?: Weights
  state?: Json
}

/** How a local model is prompted and sampled. */
export interface ModelOptions {
  /** Whether it reasons before it answers: a template's `enable_thinking`. Unset, the template decides. */
  thinking?: boolean
  /** The most tokens of reasoning that do not count towards a reply's `maxTokens`. */
  reasoningTokens?: number
  /** Train on rows that the chat template cannot write, such as those with tools, by putting that in the messages' text. */
  asText?: boolean
}

/** A local language model: a Hugging Face checkpoint, and optionally what training has changed in it. */
export interface ModelSource {
  name: string
  /** A hub id or an absolute path. */
  base: string
  revision?: string
  /** The folder of a run's checkpoint or of a PEFT adapter. */
  adapterPath?: string
  /** Tells that checkpoint from the run's others. */
  version?: string
  /** Only for a trainer with `anyModel`: the endpoint that answers, by its name in the config. */
  endpoint?: string
  /** Likewise, if `name` is a run of that trainer: its checkpoint's `info`. The rest is the model under that run. */
  learned?: Json
  options?: ModelOptions
  /** The one that a run trains in. Any other model gets that of `--precision`. */
  precision?: Precision
}

export interface ScoredEpisode {
  episode: Episode
  /** The weighted sum of `parts`; `null` if the episode failed or a reward gave no verdict. */
  reward: number | null
  /** Each reward's own score, by name. */
  parts: Record<string, number | null>
  /** The share of `reward` that names single turns, by turn id. */
  turns: Record<string, number>
}

export interface PlayOptions {
  seed: number
  samples?: number
  decoding?: Decoding
  /** Is told at once of each reward that the environment gives the role, times its weight. The rest is known only at the end. */
  onReward?(value: number): void
}

export interface Job<Options = unknown> {
  options: Options
  /** `--steps`, when the user gave it. */
  steps?: number
  seed: number
  /** Where a resumed run left off. */
  resumed?: Checkpoint & { step: number }
  /** Aborts if the run is stopped before its first step. A trainer that is slow to start may then throw. */
  starting?: AbortSignal
  /** The model to start from, for trainers that use one. */
  model: ModelSource
  /** What `--data` and `--reward` named, if anything. Sources are joined by ` + `, and any part of `feedback` is that. */
  data?: string
  rewards: string[]
  /** The role being trained. */
  role: Role & { name: string }
  /** The fields of an episode's result that the environment measures. */
  metrics?: string[]
  /** The checked options of the environment, if it has one. */
  environmentOptions?: unknown
  /** Opens other models, such as a teacher. Calls to endpoints count against the run's cap. */
  models: Models
  /** Opens the model to start from, for a trainer with `anyModel`. */
  openModel(): Promise<Policy>
  rows(split: Split): Promise<Row[]>
  /** The environment's tasks, or a sample of `limit` of them. */
  tasks(split: Split, limit?: number): Promise<Task[]>
  /** Plays a task `samples` times with `policy` in the trained role, and scores the episodes as a group. */
  play(task: Task, policy: Policy, options: PlayOptions): Promise<ScoredEpisode[]>
  /** The user's own sessions of the environment, scored, with the ratings of their entries by id, from 0 to 1. */
  sessions(): Promise<(ScoredEpisode & { ratings: Record<string, number>; isByPerson: boolean })[]>
  /** Who fills the trained role when nobody is named. */
  usualPolicy(task: Task): Promise<Policy>
  /** What each reward can say of its score for an episode, by name. */
  explain(episode: Episode): Promise<Record<string, string>>
  /** Tells whoever watches the run something worth knowing. */
  note(text: string): void
}

/** What the loop of `reins/train` also finds on a job. */
export interface LoopExtras {
  /** The job's rows, unread. It is there where the data is so large that `rows` takes seconds and much memory. */
  outlines?(split: Split): RowOutline[]
  /** What the run saved at its best step. */
  best?(): Job['resumed']
  /** The run was meant to set no rows aside, so it is no fault if none is held out. */
  trainsOnAll?: boolean
  /** Says what the run is doing before its first step. */
  onActivity?(activity: { text: string; done?: number; total?: number }): void
}

/** How a text has changed. */
export interface Diff {
  kind: 'diff'
  title?: string
  before: string
  after: string
}

export interface Progress {
  /** Counts from 1. */
  step: number
  total: number
  metrics: Record<string, number>
  /** Higher is better. The checkpoint with the highest is kept as the run's best. */
  selectionScore?: number
  samples?: ScoredEpisode[]
  /** The rows that this step learned from, and the held-out ones that it was measured on. Lineage is made of these. */
  trainedOn?: Sourced[]
  measuredOn?: Sourced[]
  /** What has been learned, shown beside the curves. */
  show?(): HeatMap | Diff
  /** Called before training goes on, whenever the run wants a checkpoint of this step. */
  checkpoint(): Checkpoint | Promise<Checkpoint>
}

/** A trained reward that goes on learning while another run is scored by it. */
export interface LiveReward {
  score: Reward['score']
  /** The share of these pairs and ratings that it gets right now, if it can read any. */
  accuracy(rows: Row[]): Promise<number | undefined>
  /** `earlier` are the rows that it has been taught so far. */
  learn(fresh: Row[], earlier: Row[], seed: number): Promise<void>
  checkpoint(): Checkpoint
}

/** A prompt with one reply, or with a chosen and a rejected one. */
export type ExampleRow = Sourced & { score?: number } & (
    | Pick<CompletionRow, 'prompt' | 'completion'>
    | Pick<PreferenceRow, 'prompt' | 'chosen' | 'rejected'>
  )

/** The stored rows that a trainer of language models learns from, and how it encodes them. */
export interface TrainingRows {
  rows: ExampleRow[]
  /** The most tokens in a sequence, unless that is left to the model and the memory. */
  maxLength?: number
  /** It is false if the model's chat template is not used. */
  template?: boolean
  /** It reads one number at a conversation's last token, where others take a loss on every token of the replies. */
  scores?: boolean
}

/** How much a job plays in all, validation included. */
export interface Plays {
  steps: number
  /** So many calls of `job.play`, each with so many samples. */
  groups: { count: number; size: number }[]
  /** Besides those, single episodes are played until the role has acted so many times. */
  actions?: number
  /** The limit on each reply. */
  maxTokens?: number
  /** The tokens that it adds to each request of the role. */
  promptTokens?: number
  /** The calls that it makes outside `job.play`. */
  calls?: Calls[]
}

/** What a trainer's options mean to the rest of Reins, which reads no option by its name. */
export interface TrainerTraits {
  /** The rows or tasks that a step takes, so that a dry run can go through the longest. */
  batchSize?: number
  /** What it samples for so many updates (`reuse`). Trainers are compared only on equal terms. */
  sampling?: { prompts: number; samples: number; temperature: number; maxTokens: number; reuse: number }
  /** Audit the rewards on the first step's `samples`. With `auto`, only if that calls no endpoint. */
  audit?: 'auto' | 'always'
  /** Send its `samples` to Review, and update the reward model from new feedback. */
  live?: boolean
  /** It was told how to spread over GPUs, so it is not held to one. */
  spreads?: boolean
  /** The KL from the starting model that it aims for, in nats an episode. */
  klTarget?: number
  /** Option values that spare a dry run the paid calls that are no part of a step, such as validation's. */
  dryRun?: Record<string, Json>
}

/** What a run can be given. Forms ask for these and no others. */
export type Input = 'model' | 'data' | 'environment' | 'rewards'

/** What a user asks of `reins engine install`. */
export interface Installation {
  /** `--from`: something that the user already has, to be used in place of a download. */
  from?: string
  /** Tells the user of a step that is about to take a while. */
  say(text: string): void
}

/** What a user asks of `reins join`. */
export interface JoinRequest {
  /** The backend's own file that describes the hosts. */
  file: string
  /** This host's number. The one that started the run is 0. */
  host: number
  say(text: string): void
}

/** Software outside Reins that trainers hand their jobs to. `reins engine` lists and installs it. */
export interface Backend {
  name: string
  /** `reason` says what it is or, where it is not available, what mends that. */
  status(): Promise<{ available: boolean; reason: string }>
  install(installation: Installation): Promise<void>
  /** Lends this machine to a run that another has started, until that run ends. */
  join?(request: JoinRequest): Promise<void>
}

/** What the rest of Reins can ask of a trainer that was made with `reins/train`. */
export interface LoopHooks<Options> {
  /** It can train an encoder, and starts from this one unless the user names a model. */
  encoder?: string
  /** There if it can learn from stored rows. */
  dataset?: {
    /** It learns by imitating replies, as SFT does. */
    imitates: boolean
    /** Only held-out rows can show what it has learned. */
    needsHeldOut: boolean
    /** What it makes of the train split. */
    examples(job: Job<Options>): Promise<{ length: number; read(index: number): ExampleRow }>
  }
  /** As `reward`, for a run with live feedback. It may change the checkpoint's arrays. `options` are its own run's. */
  liveReward?(checkpoint: Checkpoint, options: Options): Promise<LiveReward>
}

/** What the user's feedback, or a dataset, has to learn from. */
export interface RowCounts {
  /** Votes, and the pairs that different ratings of replies to one prompt make. */
  pairs: number
  corrections: number
  /** Ratings that make no pair. Middling ones are neither. */
  good: number
  bad: number
  /** Replies to imitate, and prompts with a right answer. */
  examples: number
  notes: number
  /** Prompts that come with documents. */
  questions?: number
}

/** How well a trainer suits some rows. */
export interface Fit {
  /** How many of them it is made for. The trainer with the most is proposed. */
  count: number
  /** It is false if the trainer needs more before it can start. */
  isEnough?: boolean
  /** A clause of some 45 characters, such as "it learns from pairs (12)". */
  why: string
}

export interface Trainer<Options = unknown> {
  name: string
  /** With this, the trainer replaces the one of the same name when `--backend` names it. */
  backend?: Backend
  description?: string
  options?: ZodType<Options>
  uses: Input[]
  /** It calls its model and changes no weights. So that may be an endpoint, and its `policy` counts as a model. */
  anyModel?: boolean
  /** Takes this trainer's place, under the same name, when the role to train is numeric. */
  numeric?: Trainer
  /** The dataset to learn from when the user names neither data nor a reward. */
  defaultData?: string
  /** Says what it can use, so that it is proposed where it fits best. */
  fits?(counts: RowCounts, model: ModelSource): Fit | undefined
  /** Which roles the Train form offers. Without it: chat roles if it uses a model, and otherwise numeric ones. */
  takesRole?(role: Role): boolean
  /** It needs no data besides `job.sessions`, so `t` in a session offers it where the environment `suits` it. */
  learnsFromSessions?: boolean
  /** Which checkpoint the run's name stands for. It is the last unless this says otherwise. */
  result?: 'best' | 'last'
  /** Throws when the job cannot work, so that the user hears why before a run is made. It should be quick. */
  check?(job: Job<Options>): void | Promise<void>
  /** Values that suit this job, for the options whose meta says `automatic`. The run keeps those that it uses. */
  defaultsFor?(job: Job<Options>): Record<string, unknown> | Promise<Record<string, unknown>>
  /** Declares what its options mean, to get the audit, live feedback and the like. */
  traits?(options: Options): TrainerTraits
  /** For telling beforehand what the job's calls to endpoints will cost. */
  plays?(job: Job<Options>): Plays | Promise<Plays>
  train(job: Job<Options>): AsyncIterable<Progress>
  /** For the token view. Nothing, if this job has none. */
  examples?(job: Job<Options>): Promise<TrainingRows | undefined>
  /** Turns a checkpoint into a way of scoring, so that a run's name works wherever a reward's does. */
  reward?(checkpoint: Checkpoint): Reward['score'] | Promise<Reward['score']>
  /** Turns a checkpoint into a policy, so that a run's name works wherever a policy's does. */
  policy?(
    checkpoint: Checkpoint,
    run: { openModel(): Promise<Policy> },
  ): Pick<Policy, 'reply' | 'act' | 'inputs'> | Promise<Pick<Policy, 'reply' | 'act' | 'inputs'>>
  /** The prompt that a checkpoint holds, for `runs export`. */
  text?(checkpoint: Checkpoint): string
  /** `reins/train` sets it. It is private to Reins, and may change. */
  loop?: LoopHooks<Options>
}
