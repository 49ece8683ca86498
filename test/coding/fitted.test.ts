import { expect, test } from 'vitest'
import { evaluate } from '../../src/core/app/evaluation/evaluate.ts'
import { collectEpisodes } from '../../src/core/app/playing/collect.ts'
import { ratablesOf, rateTurn } from '../../src/core/app/sessions/rate.ts'
import { loadRows } from '../../src/core/data/catalog.ts'
import { ORCHESTRATOR } from '../../src/plugins/environments/coding/workflow.ts'
import { reins } from '../support/cli.ts'
import { tinyProject, tinyWorkbench } from '../support/workbench.ts'

const environment = 'coding-sim'
/** A team that a plan only misleads, and that cannot debug. */
const settings = { 'coding-sim.cleanWithPlan': 0, 'coding-sim.cleanWithoutPlan': 0.9, 'coding-sim.fixes': 0 }

async function project() {
  const place = tinyProject()
  async function train({ name, settings }) {
    const set = Object.entries(settings).map(([key, value]) => `--set=${key}=${value}`)
    const { code, stderr } = await reins(['train', 'fitted-q', '--env', environment, '--name', name, ...set], place)
    expect(code, stderr).toBe(0)
  }
  return { workbench: await tinyWorkbench({}, place), train }
}

async function successes(workbench, given) {
  const { results } = await evaluate(workbench, ['fixed', 'mine'], {
    environment,
    split: 'test',
    tasks: 200,
    settings: given,
  })
  return results.map(({ metrics }) => metrics.success.mean)
}

test('from 40 episodes it learns to leave out a planner that does harm', async () => {
  const { workbench, train } = await project()
  await train({ name: 'mine', settings })
  const [fixed, trained] = await successes(workbench, settings)
  expect(fixed).toBe(0)
  expect(trained).toBeGreaterThan(0.6)
})

test('recorded sessions alone teach it, and no language model is taught the ratings of choices', async () => {
  const { workbench, train } = await project()
  const { workspace } = workbench
  const alike = {
    'coding-sim.cleanWithPlan': 1,
    'coding-sim.cleanWithoutPlan': 1,
    'coding-sim.codeDifficulty': 0,
    'coding-sim.passesClean': 1,
    'coding-sim.plans': 1,
  }
  const request = { environment, split: 'train', tasks: 3, settings: alike }
  for (const policy of ['fixed', 'direct']) await collectEpisodes(workbench, request, policy)
  async function firstChoiceOf(name) {
    await train({ name, settings: { ratingWeight: 2 } })
    const { episodes } = await collectEpisodes(workbench, { ...request, tasks: 1 }, name)
    workspace.sessions.delete(episodes[0].session)
    return ORCHESTRATOR.action.labels[episodes[0].episode.journal[0].action[0]]
  }
  expect(await firstChoiceOf('quicker')).toBe('coder')
  for (const record of workspace.sessions.list()) {
    const [first] = ratablesOf(record, { orchestrator: ORCHESTRATOR })
    rateTurn(workspace, record, first, 'thumbs', Number(first.message.content === 'planner'))
  }
  expect(await firstChoiceOf('rated')).toBe('planner')
  expect(await loadRows(workspace, 'feedback')).toEqual([])
})
