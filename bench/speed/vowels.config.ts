/** A reward for the grpo case that costs nothing and differs between any two replies, so that every group teaches. */
import type { Reward } from '../../src/core/contracts/index.ts'

const vowels: Reward = {
  name: 'vowels',
  description: "The share of a reply's characters that are vowels",
  score: (group) =>
    group.map(({ journal }) => {
      const text = journal.findLast((entry) => entry.kind === 'turn')?.message.content ?? ''
      return (text.match(/[aeiou]/g)?.length ?? 0) / Math.max(1, text.length)
    }),
}

export default { plugins: ['reins/*', { name: 'vowels', rewards: [vowels] }] }
