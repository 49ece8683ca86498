/** Keeps what was read of a conversation while its tools run or its user types, so that the next turn reads only what is new. */
import { sharedLength } from '../../base/shared-length.ts'
import type { Adapter } from '../weights/adapter.ts'
import type { KvCache } from './kv-cache.ts'

/** Tokens, and where their keys and values lie. */
export interface Prefix {
  tokens: number[]
  cache: KvCache
  slot: number
  /** What its conversation waits for. A person's reply may never come, so only the latest of those is kept. */
  until?: Pause
}

export type Pause = 'tool' | 'reply'

const MAX_BYTES = 1.5e9

export class Prefixes {
  private kept: Prefix[] = []
  private updates?: number

  /** Forgets all that was computed from other weights. */
  validFor(adapter?: Adapter): this {
    if (adapter?.updates !== this.updates) this.kept = []
    this.updates = adapter?.updates
    return this
  }

  keep(prefix: Prefix): void {
    this.kept = [...this.kept.filter(({ until }) => until !== 'reply' || prefix.until !== 'reply'), prefix]
    while (this.kept.reduce((bytes, { cache }) => bytes + cache.bytes, 0) > MAX_BYTES) this.kept.shift()
  }

  /**
   * The longest start of `prompt` that is kept or `active`. It stops short of the end of every prompt in its `pack`,
   * since a last token has to be read for what follows it. One that the prompt goes on from is no longer kept.
   */
  longest(prompt: number[], active: Prefix[], pack: number[][]): Prefix | undefined {
    const ends = pack.filter((other) => sharedLength(prompt, other) === other.length).map(({ length }) => length - 1)
    let [best, most] = [undefined as Prefix | undefined, 0]
    for (const candidate of [...this.kept, ...active]) {
      const shared = sharedLength(prompt, candidate.tokens)
      if (shared > most) [best, most] = [candidate, shared]
    }
    if (most === best?.tokens.length) this.kept = this.kept.filter((prefix) => prefix !== best)
    return best && { ...best, tokens: prompt.slice(0, Math.min(most, ...ends)) }
  }
}
