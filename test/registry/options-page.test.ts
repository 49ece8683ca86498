import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { optionsDocument } from '../../scripts/options-document.ts'
import { packagePath } from '../../src/core/package.ts'

test('docs/options.md is what "npm run docs" writes', async () => {
  expect(readFileSync(packagePath('docs', 'options.md'), 'utf8')).toBe(await optionsDocument())
})
