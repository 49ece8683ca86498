import { expect, test } from 'vitest'
import { type Answer, mockEndpoint, say } from '../endpoints/mock-endpoint.ts'
import { reins } from '../support/cli.ts'
import { tinyProject } from '../support/workbench.ts'

const likesCats: Answer = (response, received) => {
  const question = String(received.body.messages[0].content)
  const checklist = [1, 2, 3, 4].map((line) => `${line}. ${question.includes('<reply>\ncat') ? 'yes' : 'no'}`)
  const verdict = `Verdict: ${question.includes('<reply_a>\ncat') ? 'A' : 'B'}`
  say(question.startsWith('Compare') ? verdict : checklist.join('\n'))(response, received)
}

test('one endpoint judges two others, as the reward and pair by pair, and is not asked twice', async () => {
  const [dog, cat, wise] = await Promise.all([say('dog'), say('cat'), likesCats].map((each) => mockEndpoint([each])))
  const models = Object.entries({ dog, cat, wise }).map(([model, { baseURL }]) => [model, { model, baseURL }])
  const place = tinyProject({ models: Object.fromEntries(models) })
  const args = 'eval dog cat --env chat --tasks 3 --judge wise --reward judge --json'.split(' ')

  expect((await reins(args, place)).json.results).toMatchObject([
    { policy: 'dog', n: 3, metrics: { reward: { mean: 0 } } },
    { policy: 'cat', differences: { reward: { mean: 1 } }, winRates: { judge: { mean: 1, n: 3 } } },
  ])
  // For each task: a checklist for each reply, and the pair in both orders.
  expect(wise.received).toHaveLength(12)
  const muddled = await reins([...args, '--judge', 'dog', '--set', 'judge.model=wise'], place)
  expect(muddled.json.warnings).toEqual([expect.stringContaining('no readable verdict on cat in 3 of 3 tasks')])
  expect(wise.received).toHaveLength(12)
})
