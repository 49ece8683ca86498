import type { Entry } from '../../src/core/contracts/index.ts'
import { newSession, type SessionRecord } from '../../src/core/store/sessions.ts'
import type { Workspace } from '../../src/core/store/workspace.ts'

/** A chat in which the same question got each of these replies. */
export function chatOf(text: string, replies: string[]): SessionRecord {
  const journal = replies.flatMap((content, index): Entry[] => [
    { kind: 'input', id: `input/${index}`, text },
    {
      kind: 'turn',
      id: `assistant/${index}`,
      role: 'assistant',
      thread: 'assistant',
      model: 'scripted',
      sent: [{ role: 'user', content: text }],
      message: { role: 'assistant', content },
      finish: 'stop',
    },
  ])
  return { ...newSession({ environment: 'chat', policy: 'scripted', task: { prompt: '' }, seed: 0 }), journal }
}

export function storeChat({ sessions }: Workspace, text: string, replies: string[]): void {
  sessions.create(chatOf(text, replies))
}
