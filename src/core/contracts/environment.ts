import type { ZodType } from 'zod'
import type { Json, Message, Row, Split, ToolSpec } from './data.ts'
import type { Episode } from './episode.ts'
import type { Folder } from './format.ts'
import type { Models } from './models.ts'
import type { Policy } from './policy.ts'

export type Box = { kind: 'box'; low: number[]; high: number[] }

export type Space = { kind: 'discrete'; size: number; labels?: string[] } | Box

export interface NumericRole {
  kind: 'numeric'
  observation: Space
  action: Space
  /** Where `action` is discrete: a box of actions that the environment also understands, for SAC and its like. */
  continuous?: Box
  /** Each of its choices can be selected and rated in a session. Its spaces then need labels. */
  isRated?: boolean
  /** How many numbers its observation had in earlier releases. A policy that was trained on so many sees only those. */
  grownFrom?: number[]
  /** A good policy to start from: for each discrete action, a weight for each number observed and then a bias. PPO adds these logits to its own. */
  start?: number[][]
}

export type Role = { kind: 'chat' } | NumericRole

export interface Task {
  id: string
  /** What is asked. It is empty in a session where the person at the keyboard has yet to speak. */
  prompt: string
  /** The conversation before `prompt`. */
  history?: Message[]
  /** The right answer, where there is one. Rewards read it; policies never see it. */
  reference?: string
  data?: Json
  /** Give it if roles are not asked `prompt` word for word. Feedback on the task's turns then stays in its split. */
  split?: Exclude<Split, 'all'>
}

export interface Tool<Arguments = unknown> {
  name: string
  description: string
  /** A zod schema or a JSON Schema. Arguments that do not fit it go back to the model as an error. */
  parameters: ZodType<Arguments> | { type: string; [keyword: string]: unknown }
  /** A replay runs it again, since it changes the environment's state. Whatever else it reads must be an effect. */
  replays?: boolean
  /** Of a tool in the config: it changes nothing, so a session runs it without asking. */
  readOnly?: boolean
  run(input: Arguments): Json | Promise<Json>
}

export interface ChatSetup<Arguments extends unknown[] = unknown[]> {
  system?: string
  history?: Message[]
  /** Written so that each tool's arguments are inferred from its own zod schema. */
  tools?: { [At in keyof Arguments]: Tool<Arguments[At]> }
  /** How many times in a row the role may call tools before its last words count as its answer. */
  maxToolRounds?: number
  /**
   * Constrains a local model. With `toolFirst` its first reply is a well-formed tool call, and with `answers` each
   * reply is such a call or opens with one of those. Endpoints are left free.
   */
  constrain?: { toolFirst?: boolean; answers?: string[] }
}

/** Something to show beside a session, as plain data. A `board` that is shown gets a pane of its own. */
export type Block =
  | { kind: 'text'; title?: string; text: string }
  | Item
  | Grid
  | { kind: 'code'; title?: string; language: string; text: string }
  | { kind: 'table'; title?: string; columns: string[]; rows: (string | number)[][] }
  | { kind: 'board'; title?: string; items: { label: string; text: string; tone?: 'good' | 'bad' }[] }
  | Patch
  | HeatMap

/** One of the things that a numeric role chose among. In a note, the user can select it and rate it. */
export interface Item {
  kind: 'item'
  /** Unique in its note. Its rating is known by the note's id, a slash and this. */
  key: string
  role: string
  /** What it was offered for, such as a question. */
  about: string
  title: string
  text: string
  /** One that was not chosen shows only its first line, until it is selected. */
  isChosen: boolean
}

/**
 * A plan that the user changes by key. `stage.ask` then gives `pin N`, `ban N` or `swap N` for the column N, from 1, with
 * a tab before each row's label; or `undo`, `replan`, `reload`, or `publish` once calendars have been exported.
 */
export interface Grid {
  kind: 'grid'
  title?: string
  /** Whose ratings those of its cells are. */
  role: string
  columns: string[]
  /** A cell can be rated if it has `rated`, and `stage.ratings` gives back its `about`. */
  rows: { label: string; cells: { text: string; detail?: string; rated?: { key: string; about: string } }[] }[]
  /** What came of the last command. */
  news?: string
  /** How many changes there are to undo. */
  changes: number
}

/** Changes to a folder. In a note, the user can rate them and apply them. */
export interface Patch {
  kind: 'patch'
  title?: string
  folder: string
  /** As `changeOf` in `reins/code` makes them. `before` and `after` are hashes, or `null` where there is no file. */
  files: { path: string; before: string | null; after: string | null; diff: string }[]
  /** A rating of the changes goes to the last reply that called one of these. */
  tools?: string[]
}

/** `null` is a cell with no value. */
export interface HeatMap {
  kind: 'heatmap'
  title?: string
  columns: string[]
  rows: { label: string; values: (number | null)[] }[]
}

/** A role behind an address and a key, for one episode. */
export interface Served {
  url: string
  key: string
  /** A call is waiting for the model. */
  readonly isAnswering: boolean
  /** Resolves with the error if a call fails or there are too many. */
  failure: Promise<unknown>
  close(): Promise<void>
}

/** The value of an option, and how many observations it rests on. */
export interface Estimate {
  value: Json
  trials: number
}

/**
 * An environment's only way to reach the world. Everything that passes through it is recorded, so that
 * running the environment again on the record reproduces the episode.
 */
export interface Stage<Options = unknown> {
  options: Options
  /** Asks a numeric role for an action. */
  act(role: string, observation: number[], allowed?: boolean[]): Promise<number[]>
  /** Opens a conversation with a chat role. Each call says something and resolves with the answer, tools included. */
  chat<Arguments extends unknown[] | []>(role: string, setup?: ChatSetup<Arguments>): (text: string) => Promise<string>
  /** One reply to a whole conversation, for an environment that keeps its own and runs its own tools. */
  complete(role: string, request: { messages: Message[]; tools?: ToolSpec[]; stop?: string[] }): Promise<Message>
  /** The same as an OpenAI-compatible API, for a program that the environment starts. It has to be `external`. */
  serve(role: string, maxCalls?: number): Promise<Served>
  /** The config's tools, for `chat`. With nobody at the keyboard, they are only those that it allows. */
  tools(): Promise<Tool[]>
  /** Whether the user chose a policy for a role that can be left out. Read it inside an effect, so that a replay agrees. */
  isCast(role: string): Promise<boolean>
  /** Asks the person at the keyboard to type. Resolves with `null` when there is nobody, as in training. */
  ask(): Promise<string | null>
  /** Any other input or output. On replay the recorded value comes back and `run` is not called. */
  effect<T extends Json>(name: string, run: () => Promise<T>): Promise<T>
  /** For use inside an effect or a tool, so that a replay needs no model. */
  models: Models
  /** The rows of a dataset by any name that `--data` takes. They are not recorded, so a replay reads them again. */
  rows(data: string): Promise<Row[]>
  /** The documents in a folder, or in one file. Nothing, if the name is a dataset's. They are not recorded either. */
  folder(path: string): Promise<Required<Folder> | undefined>
  /** The user's ratings of a role's items and cells in all sessions, from 0 to 1. Read them inside an effect. */
  ratings(role: string): { about: string; score: number }[]
  /** Shows how far a long piece of work has come. */
  progress(text: string, done: number, total: number): void
  reward(role: string, value: number): void
  /** Ends the episode at a limit, not at a true end: learners bootstrap from `observation`. */
  truncate(role: string, observation: number[]): never
  /** Shows blocks until the next are shown. `draw` is called only when someone is watching. */
  show(draw: () => Block[]): void
  /** Shows blocks for good, in place of the numeric steps before them and of the prompt of a turn that comes next. */
  note(blocks: Block[]): void
  /** Says why the episode's result may mislead. `reins play` and `reins eval` print it. */
  warn(text: string): void
  random(): number
  signal: AbortSignal
}

export interface TaskContext<Options = unknown> {
  options: Options
  /** The rows of `--data` that fall in the split, when the user gave any. */
  rows?: Row[]
  /** Those of every split. */
  allRows?: Row[]
  /** Who will play them in `reins play` or a session. Training and evaluation name nobody. */
  policy?: string
}

/** Written as a method, so that an environment with options of its own still is an `Environment`. */
export type Baseline<Options = unknown> = {
  make(task: Task, options: Options): Pick<Policy, 'reply' | 'act'>
}['make']

/** Gives a file's text or bytes, or rows of cells to be written as CSV. A method too, for the same reason. */
export type Exporter<Options = unknown> = {
  write(episode: Episode, options: Options): string | string[][] | Promise<Uint8Array>
}['write']

/** What an environment that makes up its own tasks can also do. */
export interface Simulator {
  /** `tasks` never ends and has no order, so the first are taken as a sample and no more are made. */
  endless?: boolean
  /** Labelled rows without end, about none of its tasks, for `reins data generate`. */
  examples?(seed: number): Iterable<Row>
  /** For `reins fit`: estimates its options from episodes of the environment that it stands in for. */
  fit?: { from: string; estimate(episodes: Episode[]): Record<string, Estimate> }
}

export interface Writing<Options = unknown> {
  options: Options
  folder: Folder
  count: number
  /** What the dataset has already, without its documents. */
  earlier: Row[]
  seed: number
  /** The name of the model that `ask` asks. */
  model: string
  ask(system: string, text: string): Promise<string>
  /** Counts a reply that gave no row. The reason follows a number, as in "3 copied their passage". */
  drop(reason: string): void
}

export interface Replies {
  count: number
  /** The tokens that the role reads for one, besides the task's own. */
  input?: number
  /** How many passages it answers from. */
  contexts?: number
}

export interface Environment<Options = unknown> {
  name: string
  description?: string
  options?: ZodType<Options>
  /** The first role is the one that is trained and evaluated unless `--role` names another. */
  roles: Record<string, Role>
  /** A session starts with an empty prompt and `run` asks the person, instead of taking one of `tasks`. */
  interactive?: boolean
  /** It runs a program that Reins does not see into. So it is never replayed, and an episode may have no reward. */
  external?: boolean
  /** Rewards to use when the user names none. Without any, what `stage.reward` gave is the reward. */
  rewards?: string[]
  /** Its tasks are whatever the user brings, so `rewards` is no measure of them. Evaluation finds one in the data. */
  openEnded?: boolean
  /** Fixed policies to compare against, by name. Each is made for one task. */
  baselines?: Record<string, Baseline<Options>>
  /** The baseline that the form for a new session offers for the main role, if not the first. */
  sessionBaseline?: string
  /** By trainer, the options that suit this environment better than the trainer's own defaults, and its `steps` and `result`. */
  suits?: Record<string, Record<string, Json | undefined> & { steps?: number; result?: 'best' | 'last' }>
  /** Fields of `run`'s result that evaluation averages. */
  metrics?: string[]
  /** The one of `metrics` that the environment exists for, higher being better. Verdicts follow it, and else the reward. */
  objective?: string
  /** Rewards that evaluation also reports, outside `reward`, when episodes have an answer and a reference. */
  measures?: string[]
  /** The ids of the turns worth imitating in an episode that ended well. Without it, all of them are. */
  turnsToImitate?(episode: Episode): string[]
  simulator?: Simulator
  /** For `reins data generate`: has a model write up to `count` rows about the user's documents. */
  writeRows?(request: Writing<Options>): AsyncIterable<Row>
  /** By extension, such as `.csv`, the text of each file that `reins play --out` can make of a finished episode. */
  exports?: Record<string, Exporter<Options>>
  /** Where the environment reads a kind of file of its own: the option that names it, which `--data` then sets. */
  dataOption?: string
  /** The longest reply that a task needs, where that is not the usual. The user's own limit holds over it. */
  maxTokens?(options: Options, task: Task): number | undefined
  /** How often each role is likely to reply or act in an episode, for telling the cost beforehand. Without it, once. */
  replies?(options: Options, isCast: (role: string) => boolean): Record<string, Replies>
  tasks(split: Split, context: TaskContext<Options>): Iterable<Task> | AsyncIterable<Task> | Promise<Iterable<Task>>
  run(task: Task, stage: Stage<Options>): Promise<Json>
}
