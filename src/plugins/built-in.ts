import type { BuiltIns } from '../core/registry/load.ts'

/** A config names one of these as `reins/NAME`, and all as `reins/*`. */
export const builtIns: BuiltIns = {
  chat: () => import('./environments/chat.ts'),
  rules: () => import('./rewards/rules.ts'),
  dpo: () => import('./trainers/dpo.ts'),
}
