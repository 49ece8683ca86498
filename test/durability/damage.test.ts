import {
  appendFileSync,
  chmodSync,
  cpSync,
  lstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { switchPlugin } from '../../src/core/app/config/edit.ts'
import { latestEvaluation } from '../../src/core/app/evaluation/saved.ts'
import { FORMAT_VERSION } from '../../src/core/store/migrations.ts'
import { listCheckpoints, readCheckpoint, writeCheckpoint } from '../../src/core/store/runs/checkpoints.ts'
import { RunFolder } from '../../src/core/store/runs/folder.ts'
import { Workspace } from '../../src/core/store/workspace.ts'
import { VerdictCache } from '../../src/plugins/shared/judge/verdict-cache.ts'
import { contextWith } from '../rewards/support.ts'
import { newWorkspace, rate } from '../store/support.ts'
import { temporaryFolder } from '../support/cli.ts'
import { answer, command, fixtureProject } from './support.ts'

const READERS = [
  'sessions list',
  'review votes',
  'review queue',
  'data list',
  'data show questions',
  'traces list',
  'runs samples live',
  'lineage live',
  'lineage imitator',
]
const TYPES = ['progress', 'start', 'queued', 'energy', 'spent', 'note', 'diagnoses', 'end']
/** Lines that are no JSON, and lines that are JSON and lack what their kind needs. */
const NONSENSE = [
  '\0\0\0\0',
  'null',
  '{"format":1,"kind":"vo',
  '{"use":"learned","step":1}',
  ...TYPES.map((type) => JSON.stringify({ type })),
]

async function readAll(cwd: string) {
  const seen = []
  for (const line of READERS) seen.push(await answer(cwd, line))
  const runs = await answer(cwd, 'runs list')
  return [...seen, runs.map(({ notes, ...run }) => run)]
}

function lineFiles(cwd: string): string[] {
  const names = readdirSync(join(cwd, '.reins'), { recursive: true }) as string[]
  return names.filter((name) => /\.(jsonl|documents)$/.test(name)).map((name) => join(cwd, '.reins', name))
}

test('with damaged lines and a torn end in every JSON Lines file, all else reads as before, and the damage is named', async () => {
  const cwd = fixtureProject(FORMAT_VERSION)
  const before = await readAll(cwd)
  for (const file of lineFiles(cwd)) {
    const [text, nonsense] = [readFileSync(file, 'utf8'), `${NONSENSE.join('\n')}\n`]
    writeFileSync(file, `${nonsense}${text}${nonsense}${text.slice(0, 25)}`)
  }
  expect(await readAll(cwd)).toEqual(before)
  for (const [line, file] of [
    ['', 'feedback.jsonl'],
    ['', 'sessions.jsonl'],
    ['data show pairs', 'pairs.jsonl'],
    ['data show questions', 'questions.documents'],
    ['traces export talks --out talks.jsonl', 'talks.jsonl'],
    ['runs show halfway', 'events.jsonl'],
    ['', 'offers.jsonl'],
    ['review queue', 'offers.jsonl'],
    ['runs samples live', 'samples.jsonl'],
    ['lineage live', 'lineage.jsonl'],
    ['lineage imitator', 'feedback.jsonl'],
    ['tokens imitator', 'rows.jsonl'],
  ]) {
    const { stdout, stderr } = await command(cwd, line)
    expect(stdout + stderr).toContain(`${file}:1 is damaged`)
  }
  const judging = {
    folder: join(cwd, '.reins/rewards/judge'),
    options: {},
    note: vi.fn(),
    policy: async () => ({ name: 'scripted', revision: 'scripted' }),
  }
  const kept = readFileSync(join(judging.folder, 'verdicts.jsonl'), 'utf8').split('\n')[NONSENSE.length]
  const question = { text: JSON.parse(kept).question, read: () => null }
  expect(await new VerdictCache(contextWith('judge', judging), 'scripted').ask(question)).toBe(1)
  expect(judging.note).toHaveBeenCalledWith(expect.stringContaining('verdicts.jsonl:1 is damaged'))
})

test("a line that follows straight on a dying writer's fragment is kept", () => {
  const [workspace, other] = [newWorkspace(), newWorkspace()]
  rate(workspace, 't1', 1)
  rate(other, 't2', 2)
  const line = readFileSync(other.path('feedback.jsonl'), 'utf8')
  appendFileSync(workspace.path('feedback.jsonl'), line.slice(0, 70) + line)
  expect([workspace.feedback.ratings().map(({ value }) => value), workspace.problems()]).toEqual([[1, 2], []])
})

test('a damaged heat map, evaluation, checkpoint or run costs only itself', async () => {
  const cwd = fixtureProject(FORMAT_VERSION)
  const workspace = new Workspace(join(cwd, '.reins'))
  const table = new RunFolder(workspace, 'table')
  const last = listCheckpoints(table.checkpoints).at(-1)
  const checkpoint = readCheckpoint(last.folder, true)
  for (const file of [table.shown, workspace.path('evaluations', '9999.json'), join(last.folder, 'checkpoint.json')])
    writeFileSync(file, '{"form')
  writeFileSync(workspace.path('runs', 'scorer', 'run.json'), 'null')

  expect((await answer(cwd, 'runs show table')).status).toBe('done')
  expect(latestEvaluation(workspace, 'imitator').results).toHaveLength(2)
  expect(table.result().step).toBeLessThan(last.step)
  writeCheckpoint(table.checkpoints, last.step, undefined, checkpoint)
  expect(table.result().step).toBe(last.step)
  expect((await command(cwd, 'runs show scorer')).stderr).toMatch(/run.json cannot be read.*reins runs delete scorer/)
  expect((await command(cwd, 'runs list')).stdout).toContain('halfway')
  await answer(cwd, 'runs delete scorer')
  expect(readdirSync(workspace.path('runs'))).toHaveLength(5)
})

test('a config that is edited keeps its permissions, and stays the link that it was', async () => {
  const folder = temporaryFolder({ 'shared.json': '{"plugins": []}' })
  const [real, link] = [join(folder, 'shared.json'), join(folder, 'plugins.config.json')]
  chmodSync(real, 0o600)
  symlinkSync(real, link)
  await switchPlugin(link, './mine.ts', true)
  expect([lstatSync(link).isSymbolicLink(), statSync(real).mode & 0o777]).toEqual([true, 0o600])
  expect(readFileSync(real, 'utf8')).toContain('./mine.ts')
})

test("a copied project's runs use the copy's files, and a workspace that moved alone uses those that stayed", () => {
  const home = fixtureProject(FORMAT_VERSION)
  const specIn = (root: string) => new RunFolder({ root }, 'halfway').spec()
  const pathsIn = (cwd: string) => ({
    cwd,
    config: join(cwd, 'plugins.config.json'),
    model: { base: join(cwd, 'model') },
  })
  new RunFolder({ root: join(home, '.reins') }, 'halfway').writeSpec(specIn(join(home, '.reins')))

  const copy = join(temporaryFolder(), 'copy')
  cpSync(home, copy, { recursive: true })
  expect(specIn(join(copy, '.reins'))).toMatchObject(pathsIn(copy))
  const alone = join(temporaryFolder(), '.reins')
  renameSync(join(home, '.reins'), alone)
  expect(specIn(alone)).toMatchObject(pathsIn(home))
})
