import type { Episode } from '../contracts/index.ts'
import { turnsOf } from '../episodes/journal.ts'
import type { Language } from './language.ts'

const FENCED = /^[ \t]*```([\w+-]*)(?![\w+-])[^\n]*\n([\s\S]*?)(?:^[ \t]*```|(?![\s\S]))/gm
const TAGS = new Map<string, Language>([
  ['python', 'python'],
  ['py', 'python'],
  ['javascript', 'javascript'],
  ['js', 'javascript'],
])

export interface Code {
  code: string
  /** Where the fence or the environment says. */
  language?: Language
}

/**
 * The code in a reply: the last fenced block that defines `entryPoint`, or else the first, since later blocks are
 * often examples of use. A reply with no fence is taken whole.
 */
export function codeIn(reply: string, entryPoint?: string): Code {
  const blocks = [...reply.matchAll(FENCED)].map(([, tag, code]) => ({
    code: code.trimEnd(),
    language: TAGS.get(tag.toLowerCase()),
  }))
  const definition = new RegExp(`\\b(def|function|class|const|let|var)\\s+${entryPoint?.replace(/\W/g, '\\$&')}\\b`)
  return (
    (entryPoint ? blocks.findLast(({ code }) => definition.test(code)) : undefined) ??
    blocks[0] ?? { code: reply.trimEnd() }
  )
}

/** What an episode produced: the `code` in its result, where the environment gives one, or else that in the role's last reply. */
export function producedCode(episode: Episode, role: string, entryPoint?: string): Code | undefined {
  const { ending } = episode
  const result = ending.status === 'done' ? (ending.result as Partial<Code> | null) : null
  if (typeof result?.code === 'string') return { code: result.code, language: result.language }
  const last = turnsOf(episode, role).at(-1)
  return last && codeIn(last.message.content, entryPoint)
}
