/** Two cells of the matrix that `npm run test:install` runs, and what the package holds. */
import { readFileSync } from 'node:fs'
import { beforeAll, expect, test } from 'vitest'
import { packagePath } from '../../src/core/base/package.ts'
import { makeSources, type Sources } from '../install/sources.ts'
import { type Cell, installAndUse, TITLE } from '../install/story.ts'

const node = Number.parseInt(process.versions.node, 10)
const CELLS: Cell[] = [
  { from: 'tarball', as: 'global', npm: 10, node },
  { from: 'git', as: 'dependency', npm: 11, node },
]

let sources: Sources
beforeAll(async () => {
  sources = await makeSources()
})

test('the tarball has every data file and every process, and nothing else of the checkout', () => {
  const { packed, tracked } = sources
  const wanted = tracked.filter((file) =>
    /^(data\/|docs\/|examples\/|src\/core\/code\/harness\/|src\/plugins\/trainers\/trl\/python\/|README\.md$|CHANGELOG\.md$|LICENSE$|package\.json$)/.test(
      file,
    ),
  )
  expect(packed.filter((file) => !file.startsWith('dist/')).sort()).toEqual(wanted.sort())

  const programs = tracked.flatMap((file) => /^src\/programs\/([\w-]+)\.tsx?$/.exec(file)?.[1] ?? [])
  const others = [
    'bundle.cjs',
    'loader.js',
    'index.js',
    'train.js',
    'code.js',
    'grammars/javascript.wasm',
    'grammars/python.wasm',
    'grammars/typescript.wasm',
    'select.js',
    'LICENSES.txt',
  ]
  const built = packed.flatMap((file) => /^dist\/(?!types\/|.*\.cache$)(.*)/.exec(file)?.[1] ?? [])
  expect(built.sort()).toEqual([...programs.map((name) => `${name}.js`), ...others].sort())
  expect(packed.filter((file) => /^dist\/types\/(ui|plugins)/.test(file))).toEqual([])
})

test('the lock file names no registry, and no package that users must have runs an install script', () => {
  const { packages } = JSON.parse(readFileSync(packagePath('package-lock.json'), 'utf8'))
  const entries = Object.entries<Record<string, unknown>>(packages)
  expect(entries.filter(([, { resolved }]) => resolved)).toEqual([])
  expect(entries.filter(([, entry]) => entry.hasInstallScript && !entry.dev && !entry.optional)).toEqual([])
})

test.for(CELLS)(TITLE, (cell) => installAndUse(cell, sources))
