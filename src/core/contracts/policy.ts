import type { Json, Message, ToolSpec } from './data.ts'

export interface Decoding {
  /** 0 always takes the likeliest token. */
  temperature: number
  topP: number
  maxTokens: number
}

export interface ChatRequest {
  messages: Message[]
  tools?: ToolSpec[]
  /** A model that can be held to it starts its reply with a call of one of these tools, or with one of these texts. */
  allowedPrefixes?: { tools: string[]; texts: string[] }
  /** The reply ends before the first of these texts. */
  stop?: string[]
  /** Fields of a chat completion that an endpoint is sent as they are, such as `tool_choice`. */
  passOn?: Record<string, Json>
  decoding: Decoding
  seed: number
  /** Aborting ends the reply early: it resolves with the text so far and the finish `cancelled`. */
  signal?: AbortSignal
  /** Called with all of the reply so far, each time that it grows. */
  onText?(partial: { content: string; reasoning?: string }): void
  /** Nobody is waiting for this reply, so it gives way to those that someone is. */
  background?: boolean
}

/** The exact tokens behind a reply from a local model. */
export interface Sampled {
  prompt: number[]
  tokens: number[]
  /** Of each token, at `temperature`, among those that were allowed and before any top-p cut. */
  logProbs: number[]
  /** Where `allowedPrefixes` held the first tokens: what each of them could have been. One with no rival was forced. */
  allowed?: number[][]
  temperature: number
}

export interface Reply {
  message: Message
  finish: 'stop' | 'length' | 'cancelled'
  /** Token counts, where the model reports them. `cached` is the part of `input` that a server had cached. */
  usage?: { input: number; output: number; cached?: number }
  /** Settings of the request's `decoding` that the endpoint refused or overrode, or reasoning that had to be off. */
  ignored?: (keyof Decoding | 'reasoning')[]
  sampled?: Sampled
}

export interface ActRequest {
  observation: number[]
  allowed?: boolean[]
  /** The role's observations in this episode, ending with this one. The same list grows until the episode ends. */
  history: readonly number[][]
  random(): number
}

/** Whatever fills a role: an endpoint, a local model, a checkpoint or a rule. */
export interface Policy {
  name: string
  /** Which version answered: a model's commit, or a run's step. */
  revision?: string
  /** How many numbers it was trained to observe, if it needs just so many. */
  inputs?: number
  reply?(request: ChatRequest): Promise<Reply>
  act?(request: ActRequest): number[] | Promise<number[]>
}
