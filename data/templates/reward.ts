// A reward scores episodes. This one prefers replies that do not repeat themselves.
// Try it:  reins eval MODEL --env chat --reward my-reward --tasks 5
import type { Episode, Plugin, Reward } from 'reins'
import { z } from 'zod'

// Each option can be changed with --set my-reward.minWords=5, or under `options` in the config.
const options = z.object({
  minWords: z.int().min(1).default(3).describe('Shorter replies score 0'),
})

function lastReply({ journal }: Episode, role: string): string | undefined {
  const turns = journal.filter((entry) => entry.kind === 'turn')
  return turns.findLast((turn) => turn.role === role)?.message.content
}

const reward: Reward<z.infer<typeof options>> = {
  name: 'my-reward',
  description: "The share of a reply's words that are distinct",
  options,

  // The group holds episodes of one task, so a reward may also compare them. Give one score for each, in order.
  score(group, { options, role }) {
    return group.map((episode) => {
      const reply = lastReply(episode, role)
      // null is "no verdict". It is counted and left out, never read as 0.
      if (reply === undefined) return null
      const words = reply.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []
      return words.length < options.minWords ? 0 : new Set(words).size / words.length
    })
  },
}

export default { name: 'my-reward', rewards: [reward] } satisfies Plugin
