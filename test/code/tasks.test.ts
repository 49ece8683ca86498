import { join } from 'node:path'
import { expect, test } from 'vitest'
import { codingTasks } from '../../src/plugins/environments/coding/formats/tasks.ts'
import plugin from '../../src/plugins/rewards/tests.ts'
import { codeTaskOf } from '../../src/plugins/shared/code-tasks.ts'
import { readRows } from '../datasets/read-rows.ts'
import { saying, scorer } from '../rewards/support.ts'
import { temporaryFolder } from '../support/cli.ts'

function read(...records: object[]) {
  const folder = temporaryFolder({ 'tasks.jsonl': records.map((record) => JSON.stringify(record)).join('\n') })
  return readRows(join(folder, 'tasks.jsonl'))
}

const own = {
  prompt: 'Double a number.',
  language: 'JavaScript',
  entry_point: 'twice',
  tests: ['assert.equal(twice(2), 4)', 'assert.equal(twice(3), 6)'],
}

test('the starter tasks fill every split, and each names its function and language', () => {
  expect(['train', 'validation', 'test'].map((split) => codingTasks(split).length)).toEqual([32, 6, 10])
  for (const task of codingTasks('all')) {
    const { entryPoint, language } = codeTaskOf(task)
    expect(task.prompt).toContain(entryPoint)
    expect(task.prompt.toLowerCase()).toContain(language)
  }
})

test('my own tasks import, and a prompt is told what it left out', () => {
  const { rows, problems } = read(own, { ...own, language: 'cobol' }, { ...own, tests: 'twice(2)' })
  expect(codingTasks('all', rows)[0].prompt).toBe('Double a number.\n\nWrite it in JavaScript, as `twice`.')
  expect(problems.map(({ problem }) => problem)).toEqual([
    '"language" is "cobol", which is not one of python, javascript, typescript',
    '"tests" asserts nothing',
  ])
})

test("HumanEval's helpers become the preamble, and MBPP's prompt gains the signature", () => {
  const [humanEval] = codingTasks(
    'all',
    read({ prompt: 'import math\n\ndef f(x):\n', entry_point: 'f', test: 'assert f(1)' }).rows,
  )
  expect(codeTaskOf(humanEval)).toMatchObject({ entryPoint: 'f', preamble: 'import math\n\n' })
  const code = 'def helper(x): pass\ndef area(w, h): pass'
  const [mbpp] = codingTasks('all', read({ prompt: 'Find an area.', code, test_list: ['assert area(1, 2) == 2'] }).rows)
  expect(mbpp.prompt).toContain('Python, starting with `def area(w, h):`')
})

test('rows with no tests are refused', () => {
  expect(() => codingTasks('all', read({ prompt: 'Why?' }).rows)).toThrow(/no tests/)
})

test('the tests reward pays the share passed, reuses a report, and has no verdict without tests', async () => {
  const [task] = codingTasks('all', read(own).rows)
  const answering = (body: string) => ({ ...saying(`\`\`\`js\nconst twice = (x) => ${body}\n\`\`\``), task })
  const reported = { ...answering('0'), ending: { status: 'done', result: { report: { passed: 3, total: 4 } } } }
  const score = scorer(plugin.rewards[0], { allowUnsandboxed: true })
  expect(await score(answering('x * 2'), answering('x * x'), reported, saying('Hi'))).toEqual([1, 0.5, 0.75, null])
})

test('a definition may be spaced or decorated, and tests may check by raising', () => {
  const prompt = 'import functools\n@functools.cache\ndef f (x):\n'
  const [task] = codingTasks('all', read({ prompt, entry_point: 'f', test: 'if f(1): raise ValueError' }).rows)
  expect(codeTaskOf(task).preamble).toBe('import functools\n')
})

test('the tests reward does not reuse a report that was made under another limit', async () => {
  const [task] = codingTasks('all', read(own).rows)
  const result = { code: 'const twice = (x) => x * 2', report: { passed: 0, total: 2 }, seconds: 10 }
  const episode = { ...saying(''), task, ending: { status: 'done', result } }
  expect(await scorer(plugin.rewards[0], { allowUnsandboxed: true, seconds: 30 })(episode)).toEqual([1])
})

test('the tests reward says why it has no verdict', async () => {
  const [task] = codingTasks(
    'all',
    read({ ...own, tests: 'const { assert } = require("chai")\nassert(twice(1))' }).rows,
  )
  const notes = []
  const score = scorer(plugin.rewards[0], { allowUnsandboxed: true }, { note: (text) => notes.push(text) })
  expect(await score({ ...saying('const twice = (x) => x * 2'), task })).toEqual([null])
  expect(notes).toEqual([expect.stringMatching(/no verdict.*chai/)])
})
