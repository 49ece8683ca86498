import { writeSync } from 'node:fs'
import { Workspace } from '../../src/core/store/workspace.ts'

// Votes the given number of times, and prints each vote's id once the store has acknowledged it.
const [root, count] = process.argv.slice(2)
const { feedback } = new Workspace(root)
const answer = { text: 'long '.repeat(1000), model: 'base', finish: 'stop' as const }
for (let index = 0; index < Number(count); index++) {
  const { id } = feedback.vote({
    environment: 'chat',
    role: 'assistant',
    prompt: [],
    shown: [answer, answer],
    verdict: 'a',
  })
  writeSync(1, `${id}\n`)
}
