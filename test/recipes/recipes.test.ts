import { expect, test } from 'vitest'
import { z } from 'zod'
import { openRecipe } from '../../src/core/app/recipes/catalog.ts'
import { runChain } from '../../src/core/app/recipes/run.ts'
import { deleteTraces } from '../../src/core/app/traces/stored.ts'
import { tinyProject, tinyWorkbench } from '../support/workbench.ts'

const environment = 'conference'
const chain = {
  options: z.object({ tasks: z.int().default(4) }),
  stages: ({ tasks }, { name }) => [
    { name: 'data.meetings', generate: { environment, name: `${name}-meetings`, rows: 5 } },
    { name: 'data.traces', collect: { environment, name: `${name}-traces`, policy: 'playbook', tasks } },
    {
      name: 'polish',
      when: (results) => results['data.traces'].traces > 100,
      train: { trainer: 'sft', name: 'polished', model: 'oracle', data: 'none' },
    },
    { name: 'report', evaluate: { environment, policies: ['polished', 'always-yes'], tasks: 5 } },
  ],
}

function runner(workbench) {
  return async (recipe: string, { only, ...request } = {}) => {
    const reports = await runChain({ workbench }, { ...(await openRecipe(workbench, recipe, request)), only })
    return { reports, statuses: reports.map(({ status }) => status).join(' ') }
  }
}

test('a recipe goes on from where it got to, and does again only what a change touches', async () => {
  const workbench = await tinyWorkbench({ recipes: { chain } })
  const run = runner(workbench)
  expect((await run('chain', { only: ['data'] })).statuses).toBe('done done needless left')

  const { statuses, reports } = await run('chain')
  expect(statuses).toBe('kept kept needless done')
  expect(reports.at(-1).result.results.map(({ policy }) => policy)).toEqual(['oracle', 'always-yes'])

  expect((await run('chain', { settings: { tasks: '6' } })).statuses).toBe('kept done needless done')
  expect((await run('chain')).statuses).toBe('kept kept needless kept')
  deleteTraces(workbench.workspace, 'chain-traces')
  expect((await run('chain')).statuses).toBe('kept done needless done')
  expect((await run('chain', { name: 'other' })).statuses).toBe('done done needless done')
})

test("a plugin's setting reaches the stages that use the plugin, and a mistake stops everything first", async () => {
  const run = runner(await tinyWorkbench({ recipes: { chain } }))
  await expect(run('chain', { settings: { 'confrence.persona': 'cautious' } })).rejects.toThrow('Nothing in use reads')
  await expect(run('chain', { only: ['reprot'] })).rejects.toThrow('Its stages: data.meetings, data.traces')
  await expect(run('chian')).rejects.toThrow('The recipes are: compare, distill, crag, conference, chain')
  await expect(run('chain', { settings: { 'conference.persona': 'rude' } })).rejects.toThrow('option "persona"')
  expect((await run('chain')).statuses).toBe('done done needless done')
})

test('a recipe in the config is plain data, and a fault in it is named', async () => {
  const recipes = {
    mine: { stages: [{ name: 'only', evaluate: { environment, policies: ['oracle'], tasks: 2 } }] },
    faulty: { stages: [{ name: 'only', evaluate: { environment, policy: 'oracle' } }] },
  }
  const run = runner(await tinyWorkbench({}, tinyProject({ recipes })))
  expect((await run('mine')).reports[0].result.results[0].metrics.accuracy.mean).toBe(1)
  await expect(run('faulty')).rejects.toThrow(/In the recipe faulty, .*stages.*policies/)
})

test('the setting that a recipe asks for is one that it takes', async () => {
  const workbench = await tinyWorkbench()
  const { message } = await openRecipe(workbench, 'distill', {}).catch((error) => error)
  const [, key] = /Add --set (\S+)=…/.exec(message)
  const { stages } = await openRecipe(workbench, 'distill', { settings: { [key]: 'oracle' } })
  expect(stages[0].distill.teacher).toBe('oracle')
})
