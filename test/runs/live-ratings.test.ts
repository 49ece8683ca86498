import { expect, test } from 'vitest'
import { ratingsSince } from '../../src/core/runs/live/ratings.ts'
import type { Origin, Vote } from '../../src/core/store/feedback.ts'
import { newWorkspace } from '../store/support.ts'
import { promptsIn } from '../trainers/support.ts'

test('a live run learns nothing about a held-out prompt, unless it trains on that prompt itself', () => {
  const { feedback } = newWorkspace()
  const about = { environment: 'talk', role: 'assistant' }
  const shown = ['x', 'y'].map((text) => ({ text, model: 'base', finish: 'stop' })) as Vote['shown']
  const vote = (prompt: Vote['prompt'], origin?: Origin) =>
    feedback.vote({ ...about, prompt, shown, verdict: 'a', origin }).id
  const rate = (prompt: Vote['prompt'], session: string) =>
    feedback.rate({ ...about, prompt, session, turn: '1', answer: shown[0], scale: 'thumbs', value: 1 }).id
  const [[train], [validation], tests] = [promptsIn('train', 1), promptsIn('validation', 1), promptsIn('test', 3)]

  const taught = [vote(train), vote(tests[0], { run: 'live', step: 1 }), rate(tests[0], 'run:live:1:abc')]
  vote(validation)
  vote(tests[1], { dataset: 'set' })
  vote(tests[2], { run: 'other', step: 1 })
  rate(tests[1], 'run:live-2:1:abc')
  const rows = ratingsSince(feedback, { name: 'live', createdAt: '' }, 'assistant')
  expect([...rows.values()].flatMap(({ sources }) => sources)).toEqual(taught)
})
