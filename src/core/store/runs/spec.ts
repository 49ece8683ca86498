import type { Settings } from '../../base/options.ts'
import type { ModelSource } from '../../contracts/index.ts'
import type { Precision } from '../../contracts/models.ts'
import type { Digests } from '../../hub/digests.ts'
import type { Forecast } from '../spend.ts'

export const TRAINED_SPLITS = ['train', 'all'] as const

/** What a run waits for in the queue. */
export interface Needs {
  threads?: number
  /** The most runs of its group that may train at once. */
  atOnce: number
  /** One GPU of these that no other run has and, with `idle`, that nobody else is using either. */
  gpu?: {
    among: number[]
    idle: boolean
    /** A card that is held but not working, as by a chat, also does if so much of it is free. */
    bytes?: number
  }
}

export interface Placement {
  /** There for a run that goes through the queue. */
  needs?: Needs
  /** The GPUs of a run that does not. */
  gpus?: number[]
}

/** Which base model and which other runs a run was made from. It holds no path, so it outlasts a move of the project. */
export interface Inputs {
  /** The files of a base model that is a folder. A hub model has its revision. */
  base?: Digests
  /** When each run that it uses as a reward, a judge or a role was made, by `run` or `run@pick`. */
  runs: Record<string, string>
}

/** Without `steps`, the trainer did not say how much it plays, and the figures are for `SOME_EPISODES`. */
export type RunForecast = Forecast & {
  steps?: number
  /** The tasks of its report, whose calls are included. */
  reportTasks?: number
}

/** All that was asked for, resolved when the run was made. */
export interface RunSpec extends Placement {
  format: number
  name: string
  createdAt: string
  trainer: string
  /** The software that the job is handed to, if Reins does not train it itself. */
  backend?: string
  /** The trainer's options, with every default filled in. */
  options: Settings
  /** Those of the options that were left to the trainer, which chose them for this data and this model. */
  automatic?: string[]
  /** The options of the environment and the rewards, as `name.key`. */
  settings: Settings
  steps?: number
  /** Steps whose checkpoints are kept, besides the best and the last few. */
  keep?: number[]
  /** The most dollars that it may spend on endpoints, where the config's cap does not apply. */
  maxCost?: number
  /** The account of the command that started it, whose cap it shares with the rest of that command's work. */
  account?: string
  /** The paid calls that it was expected to make. */
  forecast?: RunForecast
  /** It is false if the command asked for no report at the end. */
  report?: false
  /** Only in a dry run: it stops before its first paid call, or after its second step. */
  dryRun?: 'unpaid' | 'paid'
  seed: number
  engine: string
  /** `--precision`, if it was given. What the trained model got is in `model`. */
  precision?: Precision | 'auto' | 'nf4'
  model?: ModelSource
  /** One source is a string. */
  data?: string | string[]
  /** A hash of each source's rows, to notice if they change before a resume. */
  fingerprint?: string | string[]
  /** `--split`, if it was given. */
  split?: (typeof TRAINED_SPLITS)[number]
  /** The sources from which the hash holds nothing out. */
  whole?: string[]
  /** What it replays of the runs before it, or false if it was told not to. */
  replay?: false | { rows: number; runs: string[]; fingerprint: string }
  /** What the user is told of those choices. */
  notes?: string[]
  /** Runs from Reins 0.1 have none. */
  inputs?: Inputs
  environment?: string
  role?: string
  /** The role is numeric, which decides between trainers that share a name. */
  numeric?: boolean
  rewards: string[]
  result: 'best' | 'last'
  /** The command that made it along with others, and its place among them. */
  group?: { name: string; index: number }
  /** Where the run was started, and with which config. */
  cwd: string
  config?: string
}
