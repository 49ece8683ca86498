import type { Environment } from './environment.ts'
import type { Reward } from './reward.ts'
import type { Trainer } from './trainer.ts'

/** The default export of a plugin's module. */
export interface Plugin {
  name: string
  environments?: Environment[]
  rewards?: Reward[]
  trainers?: Trainer[]
}
