import type { Settings } from '../../base/options.ts'
import type { ModelOptions, Plugin, Recipe } from '../../contracts/index.ts'
import type { EndpointConfig } from '../../models/endpoint/config.ts'
import type { Rates } from '../../store/runs/events.ts'

/** One that Reins starts, or one at an address. */
export type McpServer =
  { command: string; args?: string[]; env?: Record<string, string> } | { url: string; headers?: Record<string, string> }

/** What plugins.config.ts exports. Relative paths start from the folder that it is in. */
export interface UserConfig {
  /** Built-ins (`reins/chat`, or `reins/*` for all), files (`./plugins/mine.ts`), npm packages or plugin objects. */
  plugins?: (string | Plugin)[]
  /** Those of `plugins` that are switched off, such as `reins/coding`. */
  disabled?: string[]
  /** Names for models: a Hugging Face id, a folder or an OpenAI-compatible endpoint. */
  models?: Record<string, string | EndpointConfig>
  /** Options of local models, by the name that each is used by. A run keeps those that it was trained with. */
  modelOptions?: Record<string, ModelOptions>
  defaultModel?: string
  engine?: string
  /** Of local models' frozen weights. `auto` is fp32 where that fits with ease, and otherwise int8. */
  precision?: 'auto' | 'fp32' | 'bf16' | 'int8' | 'nf4'
  /** Default options, by the name of an environment, reward or trainer. */
  options?: Record<string, Settings>
  /** Tools for chats, by a name of your own: a file whose default export is a tool or a list of them, or an MCP server. */
  tools?: Record<string, string | McpServer>
  /** The tools, or keys of `tools`, that may run unasked. No others run in training and evaluation. */
  allowedTools?: string[]
  /** Stages to run as one command, by name. */
  recipes?: Record<string, Recipe>
  /** The most dollars that any one session, run or command may spend on endpoints. */
  maxCost?: number
  /** With false, runs end without measuring whether they worked. */
  report?: boolean
  /** Rebinds the TUI's keys: for a usual key, such as `+` or `ctrl+p`, the one that you want. */
  keys?: Record<string, string>
  /** What a run's energy and CO2 are worked out from. */
  energy?: Partial<Rates>
}

/** Gives an editor the config's type. */
export function defineConfig(config: UserConfig): UserConfig {
  return config
}
