import { type Episode, type Reward, turnsOf } from 'reins'

export const ANSWERS = ['YES', 'NO']

/** "No doubt" and "YES or NO" open with no verdict. */
const OPENING = /^\W*(?:(?:recommendation|answer)\W+)?(yes\b|no\b(?! \w))(?!\W*or\b|\/)/i

/** The verdict that the answer opens with, or else the only one that it has in capitals. */
export function verdictIn(text: string): string | undefined {
  const capitals = [...new Set(text.match(/\b(YES|NO)\b/g))]
  return OPENING.exec(text)?.[1].toUpperCase() ?? (capitals.length === 1 ? capitals[0] : undefined)
}

/** Each thing done right is a rung up: saying something, finishing, using a tool, giving a verdict, being right. */
function climb(episode: Episode, role: string): number | null {
  const last = turnsOf(episode, role).at(-1)
  if (!last?.message.content.trim()) return -1
  if (last.finish !== 'stop' || last.message.toolCalls?.length) return -0.75
  if (!usedTool(episode)) return -0.5
  const verdict = verdictIn(last.message.content)
  if (!verdict) return -0.25
  const { reference } = episode.task
  if (reference === undefined) return null
  return verdict === reference ? 1 : 0.1
}

/** A call that came back as an error does not count. */
function usedTool({ journal }: Episode): boolean {
  return journal.some((entry) => entry.kind === 'tool' && !Object.hasOwn(Object(entry.result), 'error'))
}

export const ladder: Reward = {
  name: 'recommendation',
  description: '1 for the right YES or NO after using a tool, 0.1 for the wrong one, and less for no proper answer',
  score: (group, { role }) => group.map((episode) => climb(episode, role)),
}

export const toolUse: Reward = {
  name: 'tool-use',
  description: '1 for an episode in which a tool was called and gave no error',
  score: (group) => group.map((episode) => Number(usedTool(episode))),
}
