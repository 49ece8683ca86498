import { expect, test } from 'vitest'
import { reins, temporaryFolder } from '../support/cli.ts'

test('the trained scheduler beats random and greedy on unseen conferences, and plans for 500', async () => {
  const place = { cwd: temporaryFolder() }
  const inSchedule = (...args: string[]) => reins([...args, '--env', 'schedule', '--json'], place)
  expect((await inSchedule('train', 'ppo', '--name', 'planner')).json.status).toBe('done')

  const { results } = (await inSchedule('eval', 'planner', 'random', 'greedy', '--tasks', '100')).json
  for (const { differences } of results.slice(1)) expect(differences.score.high).toBeLessThan(0)

  const large = await inSchedule('eval', 'planner', '--tasks', '1', '--set', 'schedule.attendees=500')
  expect(large.json.results[0].metrics.score.mean).toBeGreaterThan(0.88)
})

test('learned values, from none, plan better than greedy and as well as the written estimate of gain', async () => {
  const place = { cwd: temporaryFolder() }
  const trained = await reins(
    'train match-values --name values --steps 6 --set conferences=80 --no-report --json'.split(' '),
    place,
  )
  expect(trained.json.status).toBe('done')
  const { results } = (await reins('eval values greedy matching --env schedule --tasks 60 --json'.split(' '), place))
    .json
  expect(results[1].differences.score.high).toBeLessThan(0)
  expect(results[2].differences.score.mean).toBeLessThan(0.003)
})
