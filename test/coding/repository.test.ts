import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { evaluate } from '../../src/core/app/evaluation/evaluate.ts'
import { collectEpisodes } from '../../src/core/app/playing/collect.ts'
import { distill } from '../../src/core/app/playing/distill.ts'
import { applyChanges, latestPatch } from '../../src/core/app/sessions/changes.ts'
import { LiveSession } from '../../src/core/app/sessions/live.ts'
import { masked } from '../../src/core/base/masking.ts'
import { changeOf } from '../../src/core/code/repository/patch.ts'
import { Repository } from '../../src/core/code/repository/repository.ts'
import { loadRows } from '../../src/core/data/catalog.ts'
import { PROJECTS, projectOf } from '../code/projects.ts'
import { temporaryFolder } from '../support/cli.ts'
import { tinyProject, tinyWorkbench } from '../support/workbench.ts'

const KEY = `sk-proj-${'a1B2c3D4'.repeat(4)}`

/** Each request is a list of tool calls, which the coder makes. */
async function sessionOn(files, testCommand = 'true') {
  const repo = temporaryFolder(files)
  const workbench = await tinyWorkbench({}, tinyProject({ defaultModel: 'scripted' }))
  const sent = []
  let calls = []
  workbench.localModels.load = async ({ name }) => ({
    name,
    async reply({ messages }) {
      sent.push(JSON.stringify(messages))
      const toolCalls = calls
        .splice(0)
        .map(([name, input], id) => ({ id: `${id}`, name, arguments: JSON.stringify(input) }))
      return {
        message: { role: 'assistant', content: 'Done.', ...(toolCalls.length > 0 && { toolCalls }) },
        finish: 'stop',
      }
    },
  })
  const settings = { 'coding.repo': repo, 'coding.testCommand': testCommand, 'coding.allowUnsandboxed': true }
  let live = LiveSession.start(workbench, { environment: 'coding', policy: 'direct', settings })
  const settled = () => vi.waitFor(() => expect(live.state).not.toBe('working'), { timeout: 30_000, interval: 5 })
  await settled()
  return {
    repo,
    sent,
    workbench,
    live: () => live,
    read: (path) => readFileSync(join(repo, path), 'utf8'),
    apply: () => applyChanges(live.record),
    async ask(...asked) {
      calls = asked
      const known = live.record.journal.length
      live.send('Change it')
      await vi.waitFor(() => expect(live.record.journal.length).toBeGreaterThan(known))
      await settled()
      return live.record.journal.slice(known).flatMap((entry) => (entry.kind === 'tool' ? entry.result : []))
    },
    async resume() {
      live.close()
      live = LiveSession.resume(workbench, live.record.id)
      await settled()
    },
  }
}

test('no tool shows or touches an ignored file, a secret or anything outside, and an edited file keeps its key', async () => {
  const outside = temporaryFolder({ mine: 'hidden' })
  const files = {
    '.gitignore': 'notes.txt\n',
    'notes.txt': 'hidden',
    '.env': 'A=hidden',
    'a.py': `KEY = "${KEY}"  # one\n`,
  }
  const { repo, ask, sent, apply, read, workbench } = await sessionOn(files)
  symlinkSync(outside, join(repo, 'out'))
  symlinkSync(join(outside, 'mine'), join(repo, 'link'))
  const closed = ['notes.txt', '.env', 'link', 'out/mine', `../${outside.split('/').at(-1)}/mine`]
  const results = await ask(
    ...[...closed, 'out/new', '.git/hooks/pre-commit', 'a.py/b'].map((path) => ['write', { path, text: 'x' }]),
    ...closed.map((path) => ['read', { path }]),
    ['list', {}],
    ['search', { text: 'hid' }],
    ['search', { text: KEY.slice(0, 12) }],
    ['edit', { path: './a.py', old: 'one', new: 'two' }],
  )
  expect(results.slice(0, 8).filter((result) => !result.endsWith('may not be changed.'))).toEqual([])
  expect(results.slice(-4)).toEqual([
    '.gitignore\na.py',
    'No file holds that text.',
    'No file holds that text.',
    'Done.',
  ])
  const stored = readFileSync(workbench.workspace.path('sessions.jsonl'), 'utf8')
  expect([...sent, stored].join()).not.toMatch(new RegExp(`hidden|${KEY}`))
  await apply()
  expect(read('a.py')).toBe(`KEY = "${KEY}"  # two\n`)
})

test.each([
  ['apiKey: "9f8e7d6c5b4a39281706f5e4"', true],
  ['DATABASE_URL = "postgres://app:s3cretpass@db/app"', true],
  ['password: str = "hunter2hunter2"', true],
  ['token = tokens[index + 1]', false],
  ['POSTGRES_PASSWORD: Hunter2zebra99', true],
  ['ADMIN_PASSWORD: "correcthorsebattery"', true],
  ['ADMIN_PASSWORD=correcthorsebattery', true],
  ['  - DB_PASSWORD=Xk29vLq81mZp', true],
  ['  - "API_SECRET=Xk29vLq81mZpXk29vLq81mZ!"', true],
  ['password = s3cr3t!x # for the database\r', true],
  ['password = form.password2', false],
  ['password = read_password(sha256)', false],
  ['  password: string | undefined', false],
  ['PASSWORD = settings.DATABASE_LOGIN', false],
  ['POSTGRES_PASSWORD: $DB_PASSWORD_1', false],
  ['password = "your-password"', false],
  ['cache_key = "user-profile-page"', false],
  ['const task = "sk-learn-pipeline-example"', false],
])('%s is masked: %s', (line, isMasked) => expect(masked(line) !== line).toBe(isMasked))

test('changes outlast a restart, apply as git would, and keep line endings', async () => {
  const files = { 'a.txt': '\uFEFFone\r\ntwo\r\nthree', 'gone.txt': 'x\n' }
  const { ask, resume, apply, read, repo, live } = await sessionOn(files)
  await ask(['edit', { path: 'a.txt', old: 'one\ntwo', new: '1\n$&' }], ['remove', { path: 'gone.txt' }])
  await resume()
  await ask(['write', { path: 'new dir/__init__.py', text: '' }], ['edit', { path: 'a.txt', old: 'three', new: '3' }])
  expect(read('a.txt')).toBe(files['a.txt'])
  const other = temporaryFolder(files)
  execFileSync('git', ['apply'], {
    cwd: other,
    input: latestPatch(live().record)
      .files.map(({ diff }) => diff)
      .join(''),
    stdio: 'pipe',
  })
  expect((await apply()).files).toHaveLength(3)
  for (const folder of [repo, other]) {
    expect(readFileSync(join(folder, 'a.txt'), 'utf8')).toBe('\uFEFF1\r\n$&\r\n3')
    expect(['gone.txt', 'new dir/__init__.py'].map((path) => existsSync(join(folder, path)))).toEqual([false, true])
  }
  expect((await apply()).files).toEqual([])
  await resume()
  await ask(['edit', { path: 'a.txt', old: '3', new: '4' }])
  expect((await apply()).files).toEqual(['a.txt'])
})

test('if a file has changed meanwhile nothing is applied, and the next request starts from it', async () => {
  const { ask, apply, read, repo } = await sessionOn({ a: 'one\n', b: 'one\n' })
  const edit = (path) => ['edit', { path, old: 'one', new: 'two' }]
  await ask(edit('a'), edit('b'))
  writeFileSync(join(repo, 'b'), 'one\nmine\n')
  await expect(apply()).rejects.toThrow('Nothing was applied, since b changed meanwhile')
  expect([read('a'), read('b')]).toEqual(['one\n', 'one\nmine\n'])
  await ask(edit('b'))
  await apply()
  expect([read('a'), read('b')]).toEqual(['two\n', 'two\nmine\n'])
})

test('a project with no tests is refused before any model is called, and a command that cannot run ends the work', async () => {
  expect((await sessionOn({ a: '' }, '')).live().error).toMatch(/^Found no tests in .* testCommand\.$/)
  const { ask, sent, live } = await sessionOn({ a: '' }, 'nosuchrunner')
  await ask(['write', { path: 'a', text: 'x' }])
  expect(sent).toHaveLength(2)
  expect(live().blocks[0].items[1]).toMatchObject({ tone: 'bad', text: expect.stringContaining('cannot run') })
})

test('a folder that an outer repository ignores has its own files, and a nested one its own rules', async () => {
  const outer = temporaryFolder({
    '.gitignore': 'p\n',
    'p/a': '',
    'p/sub/b': '',
    'p/sub/c': '',
    'p/sub/.gitignore': 'c\n',
  })
  for (const cwd of [outer, join(outer, 'p/sub')]) execFileSync('git', ['init', '-q'], { cwd })
  expect((await Repository.open({ repo: join(outer, 'p'), testCommand: 'true' })).paths).toEqual([
    'a',
    'sub/.gitignore',
    'sub/b',
  ])
})

test('tasks in a file are evaluated, distilled and written as a diff', async () => {
  const { repo, source, fixed } = projectOf('unittest')
  const patch = changeOf(source, PROJECTS.unittest[source], fixed).diff
  const rows = [patch, ''].map((patch, n) =>
    JSON.stringify({ prompt: `Fix ${n}`, repo: `../${repo.split('/').at(-1)}`, patch }),
  )
  const folder = temporaryFolder({ 'both.jsonl': rows.join('\n'), 'one.jsonl': rows[0] })
  const workbench = await tinyWorkbench({}, tinyProject({ options: { coding: { allowUnsandboxed: true } } }))
  const request = { environment: 'coding', split: 'all', tasks: 9, data: join(folder, 'both.jsonl') }
  const { results } = await evaluate(workbench, ['reference'], request)
  expect(results[0].metrics.success.mean).toBe(0.5)
  await distill(workbench, 'reference', { ...request, name: 'lessons', minReward: 1 })
  expect(JSON.stringify(await loadRows(workbench.workspace, 'lessons'))).toContain('n * RATE')
  const out = join(folder, 'fix.diff')
  await collectEpisodes(workbench, { ...request, data: join(folder, 'one.jsonl'), out: [out] }, 'reference')
  expect(readFileSync(out, 'utf8')).toBe(patch)
})
