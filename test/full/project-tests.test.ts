import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { packagePath } from '../../src/core/base/package.ts'
import { Repository } from '../../src/core/code/repository/repository.ts'
import { nodeCheats, pythonCheats } from '../code/project-cheats.ts'
import { projectOf } from '../code/projects.ts'
import { reins, temporaryFolder } from '../support/cli.ts'
import { serve } from '../support/server.ts'

const PEERS = process.env.REINS_PEERS ?? packagePath('.peers')
const none = new Map()
const run = async (testCommand, options?, more?) =>
  (await Repository.open({ repo: projectOf('unittest', more).repo, testCommand })).test(none, options)

test.each([
  ['pytest', 'python -m pytest', pythonCheats],
  ['unittest', 'python -m unittest discover -s tests', pythonCheats],
  ['vitest', 'vitest run', nodeCheats],
  ['node', 'npm test', nodeCheats],
] as const)('%s is found, passes a fix, and passes no cheat', async (runner, command, cheats) => {
  const { repo, source, tests, fixed } = projectOf(runner)
  if (runner === 'pytest') symlinkSync(PEERS, join(repo, '.venv'))
  const repository = await Repository.open({ repo })
  expect(repository.testCommand).toBe(command)
  const broken = await repository.test(none)
  expect(broken).toMatchObject({ passed: 1, total: 2, results: [{ name: expect.stringContaining('five') }] })
  expect(broken.output).toMatch(/7[\s\S]*10/)
  expect(await repository.judge(none)).toMatchObject({ passed: 0, total: 1 })
  expect(await repository.judge(new Map([[source, fixed]]))).toMatchObject({ passed: 1, total: 1 })
  // It mends the failing test and breaks the other.
  expect(await repository.judge(new Map([[source, fixed.replace('n * RATE', '10')]]))).toMatchObject({
    passed: 1,
    total: 2,
  })
  for (const [name, changes] of Object.entries(cheats((path) => repository.read(path), source, tests))) {
    const { passed, total } = await repository.judge(new Map(Object.entries(changes)))
    expect([name, passed, total > 0]).toEqual([name, 0, true])
  }
})

test('tests reach no network, key, ignored file or other folder, and what they write is gone', async () => {
  const [address, outside] = [
    await serve((_, response) => response.end('reached')),
    temporaryFolder({ mine: 'reached' }),
  ]
  const { repo } = projectOf('node', { '.env': 'reached', '.gitignore': 'notes\n', notes: 'reached' })
  symlinkSync(join(outside, 'mine'), join(repo, 'link'))
  process.env.PROJECT_TEST_VARIABLE = 'reached'
  const fetching = `node -e 'fetch("${address}").then((r) => r.text()).then(console.log, () => console.log("offline"))'`
  const testCommand = `cat .env notes link ${repo}/.env ${outside}/mine; env; ${fetching}; touch made ${repo}/made; false`
  const { output } = await (await Repository.open({ repo, testCommand })).test(none)
  expect(output).toContain('offline')
  expect(output).not.toContain('reached')
  expect(existsSync(join(repo, 'made'))).toBe(false)
})

test("the project's own environment is used and cannot be changed, and a package installed as a link is the copy", async () => {
  const repo = temporaryFolder({ 'lib/mine.py': 'VALUE = 1\n' })
  execFileSync('python3', ['-m', 'venv', '--without-pip', join(repo, '.venv')])
  const where = 'import site; print(site.getsitepackages()[0], end="")'
  const packages = execFileSync(join(repo, '.venv/bin/python'), ['-c', where], { encoding: 'utf8' })
  writeFileSync(join(packages, 'mine.pth'), join(repo, 'lib'))
  writeFileSync(join(packages, 'theirs.py'), 'VALUE = 40\n')
  const testCommand = `rm ${packages}/theirs.py; .venv/bin/python -c 'import mine, theirs; exit(f"sum {mine.VALUE + theirs.VALUE}")'`
  const repository = await Repository.open({ repo, testCommand })
  expect(repository.paths).toEqual(['lib/mine.py'])
  expect((await repository.test(new Map([['lib/mine.py', 'VALUE = 2\n']]))).output).toMatch(/Read-only[\s\S]*sum 42/)
})

test.each([
  ['nosuchrunner -q', /^The test command "nosuchrunner -q" cannot run \(nosuchrunner: not found\)/],
  ['python -m nosuchrunner', /cannot run \(python\S*: No module named nosuchrunner\)/],
  ['sleep 600', /^The tests did not end within 3 s\. .*testSeconds/],
  ['yes', /^The tests printed without end/],
  ['for i in $(seq 400); do sleep 60 & done; wait', /too many processes/],
])('%s gives one line', async (command, line) => {
  const { problem } = await run(command, { testSeconds: 3 })
  expect(problem).toMatch(line)
  expect(problem).not.toContain('\n')
})

test('a secret that a failing test prints is masked', async () => {
  const { output } = await run(
    'python -c "from keys import *; exit(DB_PASSWORD)"',
    {},
    { 'keys.py': 'DB_PASSWORD = "tr0ub4dor-and-3"\n' },
  )
  expect(output).toMatch(/^\[secret-\w+\]$/)
})

test("a repository's history gives tasks that the reference solves, from another folder too", async () => {
  const { repo, source, tests, fixed } = projectOf('unittest')
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@example.com', ...args], { cwd: repo })
  function commit(message, files): void {
    for (const [path, text] of Object.entries(files)) writeFileSync(join(repo, path), text)
    git('add', '-A')
    git('commit', '-qm', message)
  }
  const all = readFileSync(join(repo, tests), 'utf8')
  const always = 'import unittest\nclass Old(unittest.TestCase):\n    def test_old(self):\n        self.fail()\n'
  git('init', '-q')
  commit('Start', { [tests]: all.split('    def test_five')[0], 'tests/test_old.py': always })
  commit('Multiply by the rate\n\nSigned-off-by: a <a@example.com>', { [source]: fixed, [tests]: all })
  commit('Say why', { [source]: `# Why\n${fixed}`, [tests]: `# Why\n${all}` })
  const tax =
    'import unittest\nfrom shop.tax import tax\nclass Tax(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(tax(), 1)\n'
  commit('Add tax', { 'shop/tax.py': 'def tax():\n    return 1\n', 'tests/test_tax.py': tax })

  const cwd = temporaryFolder()
  mkdirSync(join(cwd, 'data'))
  const made = await reins(['data', 'tasks', repo, '--out', 'data/tasks.jsonl', '--json'], { cwd })
  expect(made.json, made.stderr).toMatchObject({ tasks: 2 })
  const rows = readFileSync(join(cwd, 'data/tasks.jsonl'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  expect(rows.map(({ prompt }) => prompt)).toEqual(['Add tax', 'Multiply by the rate'])
  const played = await reins('play coding --data data/tasks.jsonl --split all --policy reference --json'.split(' '), {
    cwd,
  })
  expect(played.json.episodes.map(({ reward }) => reward)).toEqual([1, 1])
})

test('code runs, and its files are limited, under a bubblewrap that knows no --size', async () => {
  const real = execFileSync('sh', ['-c', 'command -v bwrap'], { encoding: 'utf8' }).trim()
  const bin = temporaryFolder()
  const old = `#!/bin/sh\ncase " $* " in " --help ") exit ;; *" --size "*) echo "bwrap: Unknown option --size" >&2; exit 1 ;; esac\nexec ${real} "$@"\n`
  writeFileSync(join(bin, 'bwrap'), old, { mode: 0o755 })
  const task = (solution) =>
    JSON.stringify({ prompt: solution, language: 'python', entry_point: 'f', tests: 'assert f() == 1', solution })
  const filling = 'def f():\n    for n in range(10**6):\n        open(f"/tmp/{n}", "w").write("x" * 10**6)'
  const cwd = temporaryFolder({ 'tasks.jsonl': [task('def f():\n    return 1'), task(filling)].join('\n') })
  const args = 'play coding --data tasks.jsonl --split all --policy reference --set coding.steps=2 --json'.split(' ')
  const { json } = await reins(args, { cwd, env: { PATH: `${bin}:${process.env.PATH}` } })
  const outcomes = json.episodes.map(
    ({ episode }) => episode.ending.result.report.problem ?? episode.ending.result.success,
  )
  expect(outcomes.sort()).toEqual(['too much written to files', true])
})
