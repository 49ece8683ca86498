import { join } from 'node:path'
import type { Rating, Verdict, Vote } from '../../src/core/store/feedback.ts'
import { Workspace } from '../../src/core/store/workspace.ts'
import { temporaryFolder } from '../support/cli.ts'

export function newWorkspace(): Workspace {
  return new Workspace(join(temporaryFolder(), '.reins'))
}

const answer = (text: string, model = 'base') => ({ text, model, finish: 'stop' as const })
const about = (content: string) => ({
  environment: 'chat',
  role: 'assistant',
  prompt: [{ role: 'user' as const, content }],
})

export function rate(workspace: Workspace, turn: string, value: number, by?: string): Rating {
  return workspace.feedback.rate({
    ...about('Hi'),
    scale: 'score',
    value,
    session: 's',
    turn,
    answer: answer('Hello'),
    by,
  })
}

export function vote(workspace: Workspace, prompt: string, verdict: Verdict, [a, b] = ['base', 'base']): Vote {
  return workspace.feedback.vote({ ...about(prompt), shown: [answer('left', a), answer('right', b)], verdict })
}
