export type Json = null | boolean | number | string | Json[] | { [key: string]: Json }

export interface ToolCall {
  id: string
  name: string
  /** The arguments as the model wrote them: JSON text, which may be malformed. */
  arguments: string
  /** Whatever else the endpoint attached to the call and wants sent back. */
  extra?: Json
}

/** A tool as a model sees it. */
export interface ToolSpec {
  name: string
  description: string
  /** A JSON Schema. */
  parameters: Json
}

export interface Message {
  role: 'system' | 'user' | 'assistant' | 'tool'
  content: string
  /** What a reasoning model thought before it answered. It is never part of `content`. */
  reasoning?: string
  toolCalls?: ToolCall[]
  /** On a conversation's first message, the tools on offer. Training then shows the model what it saw. */
  tools?: ToolSpec[]
  /** In a `tool` message, the call that it answers. */
  toolCallId?: string
  /** The reply was cut off, so training must not teach that it ends there. */
  unfinished?: boolean
  /** 0 marks a reply as context: the model sees it, and takes no loss on it. */
  weight?: 0
  /** Set where an endpoint may want its reasoning back: a hash of its address and model, and OpenRouter's blocks. */
  origin?: { endpoint: string; reasoningDetails?: Json[] }
}

export type Split = 'train' | 'validation' | 'test' | 'all'

/** A row, or an example that was made of rows. */
export interface Sourced {
  /** The ids of the ratings and votes that it comes from, if it comes from the workspace's feedback. */
  sources?: string[]
}

interface RowBase extends Sourced {
  prompt: Message[]
  /** The file held plain strings, not message lists, and an export writes strings again. */
  plain?: boolean
  /** The agent role that the row is about, where the source says. */
  role?: string
  /** Set when a file is read, or by the task that it is feedback on. Without one, a hash of the prompt decides. */
  split?: Exclude<Split, 'all'>
  /** Its source named it a validation or test row, or it is a vote that was cast to measure something. */
  isHeldOut?: boolean
  /** Its reply, or its chosen one, is not to be imitated: it has been corrected, or is another row's correction. */
  isSuperseded?: boolean
}

export interface PromptRow extends RowBase {
  kind: 'prompt'
  /** The right answer, for rewards such as `exact-match`. */
  reference?: string
  /** The worked answer that ends in `reference`. Fine-tuning imitates this, where there is one. */
  solution?: string
  /** Whatever else an environment needs to make a task of it, such as hidden tests. */
  data?: Json
}

export type Document = {
  title: string
  /** Plain text, with no markup. */
  text: string
  outline?: Outline
}

/** What is known of a document that was read from a file. Numbers are offsets into its `text`. */
export type Outline = {
  /** From the folder. */
  file?: string
  /** Where each of the file's lines starts, or each of its pages. A Word file has neither. */
  lines?: number[]
  pages?: number[]
  headings?: { start: number; end: number; level: number }[]
  code?: { start: number; end: number }[]
}

/** A stretch of a document that holds what the answer needs. Offsets are into its `text`; `end` is past the last. */
export type Evidence = { document: number; start: number; end: number }

/** A prompt row's `data`, where it comes with documents to answer from. A dataset stores each document once. */
export type QuestionData = {
  /** Questions on one corpus share these objects, so they must not be changed. */
  documents: Document[]
  /** Absent where the source marks none. */
  evidence?: Evidence[]
  /** Other answers as right as the row's `reference`. */
  alternatives?: string[]
  domain?: string
  /** The model that wrote the question, and whether a person has kept it since. */
  writtenBy?: string
  isChecked?: boolean
}

/** A reply to imitate. Unprompted text has an empty `prompt`; in a dialogue, `completion` starts at the first reply. */
export interface CompletionRow extends RowBase {
  kind: 'completion'
  completion: Message[]
}

export interface PreferenceRow extends RowBase {
  kind: 'preference'
  chosen: Message[]
  rejected: Message[]
  /** What its raters wrote, a line each. It is exported, and carries no loss. */
  note?: string
  /** A person wrote `chosen`, in place of `rejected`. */
  isCorrection?: boolean
}

export interface RatingRow extends RowBase {
  kind: 'rating'
  completion: Message[]
  /** From 0 (worst) to 1 (best). */
  score: number
  /** What its rater wrote. It is exported, and carries no loss. */
  note?: string
}

/** One row of a dataset, whatever format it came in. */
export type Row = PromptRow | CompletionRow | PreferenceRow | RatingRow

/** What is known of a row without reading it. */
export interface RowTraits {
  kind: Row['kind']
  split: Exclude<Split, 'all'>
  role?: string
  /** A rating's. */
  score?: number
  /** It is a prompt with a right answer. */
  hasReference: boolean
  isSuperseded?: boolean
  /** Rows with the same number have the same kinds of message. */
  messageKinds: number
}

/** A row that may still be on the disk. */
export interface RowOutline {
  readonly traits: RowTraits
  read(): Row
}
