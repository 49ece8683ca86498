/** Decoding in TRL's processes. Reins's sampler still decides who is in the batch, what is allowed and each random number. */
import type { Choice } from '../../../core/models/sampling/choose-token.ts'
import type { Batch } from '../../../core/models/sampling/sampler.ts'
import type { Channel } from './channel.ts'

let lastBatch = 0

export function remoteBatch(ask: Channel['ask']): Batch {
  const batch = ++lastBatch
  /** Of the sequences, by slot. */
  const active: number[] = []
  let nextId = 0

  async function decode(choices: (Choice & { tokens: number[] })[], ids: number[]) {
    const rows = choices.map(({ tokens, draw, allowed, decoding: { temperature, topP } }, at) => ({
      ...{ id: ids[at], tokens, draw, allowed, temperature, topP },
    }))
    const picked = await ask<[number, number | null][]>({ do: 'decode', batch, rows, active })
    return picked.map(([token, logProb]) => ({ token, logProb: logProb ?? Number.NaN }))
  }

  return {
    add(prompts) {
      const ids = prompts.map(() => nextId++)
      active.push(...ids)
      return decode(prompts, ids)
    },
    advance: (steps) =>
      decode(
        steps.map((step) => ({ ...step, tokens: [step.token] })),
        active,
      ),
    remove(slot) {
      active[slot] = active[active.length - 1]
      active.pop()
    },
    // If the process has gone, the sampler has already been told.
    close: () => void (nextId > 0 && ask({ do: 'drop', batch }).catch(() => {})),
  }
}
