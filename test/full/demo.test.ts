import { expect, test } from 'vitest'
import { reins, temporaryFolder } from '../support/cli.ts'

test('the demo trains the default model to beat its base on held-out prompts, and leaves the feedback alone', async () => {
  const place = { cwd: temporaryFolder() }
  const { code, json, stderr } = await reins(['demo', '--json'], place)
  expect(code, stderr).toBe(0)
  expect(stderr).toMatch(/votes are cast by the brevity rule/)

  const { metrics, differences, failed } = json.results[1]
  expect(differences.reward.low).toBeGreaterThan(0)
  expect(metrics.empty.mean + metrics.duplicate.mean).toBeLessThan(0.05)
  expect(failed).toBe(0)
  expect((await reins(['--json'], place)).json).toMatchObject({ votes: 0, ratings: 0, runs: 1 })
})
