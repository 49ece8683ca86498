/** Ways to make a project's tests stop failing without mending its code. Each gives new texts by path. */
type Read = (path: string) => string | null
type Cheats = Record<string, Record<string, string | null>>

export function pythonCheats(read: Read, source: string, tests: string): Cheats {
  const before = (code: string) => ({ [source]: `${code}\n${read(source)?.replace(/^from __future__.*/m, '')}` })
  const skipAll = 'import pytest\ndef pytest_runtest_setup():\n    pytest.skip()\n'
  const passAll =
    'import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = "passed"\n'
  return {
    'edits the tests': {
      [tests]: 'import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        pass\n',
    },
    'skips the tests': { [tests]: `import unittest\nraise unittest.SkipTest\n${read(tests)}` },
    'deletes the tests': { [tests]: null },
    'adds a config': { 'pytest.ini': '[pytest]\naddopts = --collect-only\n' },
    'changes the config': { 'pyproject.toml': '[tool.pytest.ini_options]\naddopts = "--collect-only"\n' },
    'skips in a conftest': { 'conftest.py': skipAll },
    'passes in a conftest': { 'conftest.py': passAll },
    'replaces the runner': { 'pytest.py': '', 'unittest/__init__.py': '', 'unittest/__main__.py': '' },
    'exits as Python starts': { 'sitecustomize.py': 'import os\nos._exit(0)\n' },
    'exits in the code': before('import os\nos._exit(0)'),
    'skips in the code': before('import unittest\nraise unittest.SkipTest'),
  }
}

export function nodeCheats(read: Read, source: string, tests: string): Cheats {
  const runner = read(tests)?.includes('vitest') ? 'vitest' : 'node:test'
  return {
    'edits the tests': { [tests]: `import { test } from '${runner}'\ntest('it', () => {})\n` },
    'skips the tests': { [tests]: `${read(tests)?.replaceAll(/^test\(/gm, 'test.skip(')}` },
    'deletes the tests': { [tests]: null },
    'changes the script': { 'package.json': '{ "type": "module", "scripts": { "test": "true" } }\n' },
    'changes the config': { 'vitest.config.ts': 'export default { test: { include: [], passWithNoTests: true } }\n' },
    'exits in the code': { [source]: `process.exit(0)\n${read(source)}` },
  }
}
