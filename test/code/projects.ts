/** Small projects with one bug, one for each runner. */
import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { packagePath } from '../../src/core/base/package.ts'
import { temporaryFolder } from '../support/cli.ts'

const PYTHON = {
  'shop/__init__.py': '',
  'shop/rates.py': 'RATE = 2\n',
  'shop/price.py': 'from .rates import RATE\n\n\ndef price(n):\n    return n + RATE\n',
}

export const PROJECTS = {
  pytest: {
    ...PYTHON,
    'tests/test_price.py':
      'from shop.price import price\n\n\ndef test_two():\n    assert price(2) == 4\n\n\ndef test_five():\n    assert price(5) == 10\n',
  },
  unittest: {
    ...PYTHON,
    'tests/test_price.py':
      'import unittest\nfrom shop.price import price\n\n\nclass Price(unittest.TestCase):\n    def test_two(self):\n        self.assertEqual(price(2), 4)\n\n    def test_five(self):\n        with self.subTest(n=5):\n            self.assertEqual(price(5), 10)\n',
  },
  vitest: {
    'package.json': '{ "type": "module", "scripts": { "test": "vitest" }, "devDependencies": { "vitest": "4" } }',
    'vitest.config.ts': 'export default {}\n',
    'shop/price.ts': 'const RATE = 2\nexport const price = (n: number): number => n + RATE\n',
    'shop/price.test.ts':
      "import { expect, test } from 'vitest'\nimport { price } from './price.ts'\ntest('two', () => expect(price(2)).toBe(4))\ntest('five', () => expect(price(5)).toBe(10))\n",
  },
  node: {
    'package.json': '{ "type": "module", "scripts": { "test": "node --test" } }',
    'shop/price.js': 'const RATE = 2\nexport const price = (n) => n + RATE\n',
    'test/price.js':
      "import assert from 'node:assert'\nimport { test } from 'node:test'\nimport { price } from '../shop/price.js'\ntest('two', () => assert.equal(price(2), 4))\ntest('five', () => assert.equal(price(5), 10))\n",
  },
}

export function projectOf(runner: keyof typeof PROJECTS, more: Record<string, string> = {}) {
  const paths = Object.keys(PROJECTS[runner])
  const repo = temporaryFolder({ ...PROJECTS[runner], ...more })
  if (runner === 'vitest') symlinkSync(packagePath('node_modules'), join(repo, 'node_modules'))
  const source = paths.find((path) => /^shop\/price\.\w+$/.test(path))
  return { repo, source, tests: paths.at(-1), fixed: PROJECTS[runner][source].replace('n + RATE', 'n * RATE') }
}
