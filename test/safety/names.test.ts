import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createPlugin } from '../../src/core/app/authoring/scaffold.ts'
import { writeProgress } from '../../src/core/app/recipes/progress.ts'
import { deleteRun } from '../../src/core/app/runs/manage.ts'
import { planRun } from '../../src/core/app/runs/planning/plan.ts'
import { deleteTraces, openTraces } from '../../src/core/app/traces/stored.ts'
import { UserError } from '../../src/core/base/errors.ts'
import { deleteDataset, loadRows } from '../../src/core/data/catalog.ts'
import { importDataset } from '../../src/core/data/import.ts'
import { CachedModel } from '../../src/core/hub/cache.ts'
import { openRepository } from '../../src/core/hub/repository.ts'
import { weightFilesOf } from '../../src/core/models/weights/sizes.ts'
import { findResult, RunFolder } from '../../src/core/store/runs/folder.ts'
import { Workspace } from '../../src/core/store/workspace.ts'
import { mockHub } from '../hub/mock-hub.ts'
import { temporaryFolder } from '../support/cli.ts'
import { tinyProject, tinyWorkbench } from '../support/workbench.ts'
import { filesUnder, SEEDED, textWith } from './support.ts'

test('whatever a name holds, its path is below the workspace or the cache, or it is refused', () => {
  const workspace = new Workspace(temporaryFolder())
  const cache = new CachedModel('acme/tiny')
  const places: [string, (name: string) => string][] = [
    [workspace.path('datasets'), (name) => workspace.path('datasets', name)],
    [workspace.path('runs'), (name) => new RunFolder(workspace, name).root],
    [cache.snapshot('commit'), (name) => cache.snapshot('commit', name)],
    [join(cache.blob('a'), '..'), (name) => cache.blob(name)],
  ]
  fc.assert(
    fc.property(textWith('..', '../', '/', '.', '\\', '\0'), fc.constantFrom(...places), (name, [parent, pathOf]) => {
      let path: string
      try {
        path = pathOf(name)
      } catch (error) {
        return error instanceof UserError
      }
      return !/^(\.\.(\/|$)|$)/.test(relative(parent, path))
    }),
    SEEDED,
  )
})

test('no action makes, changes or deletes a file under a name that leads outside', async () => {
  const project = tinyProject()
  const workbench = await tinyWorkbench({}, project)
  const { workspace } = workbench
  workspace.ensure()
  mkdirSync(join(project.cwd, 'mine'))
  const [data] = ['mine.jsonl', 'mine/run.json'].map((name) => join(project.cwd, name))
  for (const file of [data, join(project.cwd, 'mine/run.json')]) writeFileSync(file, '{"prompt": "Hi"}\n')
  const before = filesUnder(project.cwd)
  for (const name of ['../../mine', join(project.cwd, 'mine'), '..', '.', '', 'a/../../../mine', '..\\..\\mine']) {
    const actions = [
      () => planRun(workbench, { trainer: 'ppo', environment: 'cartpole', name }),
      () => deleteRun(workbench.workspace, name),
      () => importDataset(workspace, [data], { name }),
      () => deleteDataset(workspace, name),
      () => openTraces(workspace, name),
      () => deleteTraces(workspace, name),
      () => writeProgress(workspace, name, { recipe: 'a', settings: {}, stages: {} }),
      () => createPlugin(workbench, 'reward', name),
    ]
    for (const action of actions) await expect((async () => action())(), `${name} ${action}`).rejects.toThrow(UserError)
    expect(findResult(workspace, `${name}@last`)).toBeUndefined()
  }
  expect(filesUnder(project.cwd)).toEqual(before)
})

test('deleting removes a link, and not what it leads to', async () => {
  const workbench = await tinyWorkbench()
  const { workspace } = workbench
  const outside = temporaryFolder({ 'run.json': '{}', 'rows.jsonl': '{"prompt": "Hi"}\n' })
  const before = filesUnder(outside)
  await importDataset(workspace, [join(outside, 'rows.jsonl')], { name: 'real' })
  mkdirSync(workspace.path('runs', 'mine'), { recursive: true })
  writeFileSync(
    workspace.path('runs', 'mine', 'run.json'),
    JSON.stringify({ name: relative(workspace.path('runs'), outside) }),
  )
  symlinkSync(outside, workspace.path('runs', 'mine', 'checkpoints'))
  symlinkSync(outside, workspace.path('runs', 'linked'))
  symlinkSync(join(outside, 'rows.jsonl'), workspace.path('datasets', 'linked.jsonl'))

  deleteRun(workbench.workspace, 'mine')
  deleteDataset(workspace, 'linked')
  expect(() => deleteRun(workbench.workspace, 'linked')).toThrow('There is no run')
  expect(existsSync(workspace.path('runs', 'mine'))).toBe(false)
  expect(await loadRows(workspace, 'real')).toHaveLength(1)
  expect(filesUnder(outside)).toEqual(before)
})

test('ids, revisions and the files of an index stay in their model, and are not asked of the hub', async () => {
  const hub = await mockHub()
  const repository = await openRepository('acme/tiny')
  const asked = hub.requests.length
  for (const name of ['../../../token', '/etc/hostname', '', 'a\0']) {
    await expect(repository.file(name)).rejects.toThrow('points outside')
    await expect(openRepository('acme/tiny', { revision: name })).rejects.toThrow('points outside')
  }
  await expect(openRepository('acme/../../nowhere')).rejects.toThrow('is not a model')
  expect(hub.requests).toHaveLength(asked)

  const index = JSON.stringify({ weight_map: { a: '../other' } })
  const base = temporaryFolder({ 'config.json': '{}', 'model.safetensors.index.json': index })
  await expect(weightFilesOf({ name: base, base }, () => {})).rejects.toThrow('points outside')
})
