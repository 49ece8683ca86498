import { expect, test } from 'vitest'
import { importProblems } from '../../scripts/import-rules.ts'

const importing = (specifier: string) => `import { a } from '${specifier}'`

test.each([
  ['src/core/base/a.ts', '../contracts/b.ts', 'contracts is not below base'],
  ['src/core/store/runs/a.ts', '../../compute/b.ts', 'compute is not below store'],
  ['src/core/compute/a.ts', '../store/b.ts', 'store is not below compute'],
  ['src/core/app/names/a.ts', '../workbench.ts', 'workbench.ts is not below names'],
  ['src/core/app/runs/logs/a.ts', '../../review/b.ts', 'review is not below runs'],
  ['src/core/app/runs/a.ts', '../../../plugins/built-in.ts', 'plugins is not below core'],
  ['src/core/app/runs/a.ts', '../../../ui/b.ts', 'ui is not below core'],
  ['src/core/train/a.ts', 'reins/train', 'sdk is not below core'],
  ['src/core/base/a.ts', 'ink', 'only src/ui draws'],
  ['src/ui/a.tsx', '../plugins/built-in.ts', 'plugins is not below ui'],
  ['src/plugins/trainers/trl/a.ts', '../../../ui/b.ts', 'ui is not below plugins'],
  ['src/plugins/trainers/sac.ts', '../../core/base/b.ts', 'a built-in imports only'],
  ['src/plugins/trainers/sac.ts', '../../sdk/index.ts', 'a built-in imports only'],
  ['src/plugins/trainers/sac.ts', './ddpg.ts', 'a built-in imports only'],
  ['src/plugins/trainers/ppo/a.ts', '../trl/b.ts', 'a built-in imports only'],
  ['src/plugins/shared/a.ts', '../rewards/judge/b.ts', 'a built-in imports only'],
  ['src/plugins/rewards/a.ts', 'reins/core', 'the SDK is'],
  ['examples/a.ts', '../src/core/base/b.ts', 'an example imports only'],
  ['examples/one/a.ts', '../two/b.ts', 'an example imports only'],
])('%s may not import %s', (file, specifier, reason) => {
  expect(importProblems({ [file]: importing(specifier) })).toEqual([expect.stringContaining(reason)])
})

test('imports that keep to the rules pass', () => {
  const allowed = {
    'src/core/app/runs/a.ts': '../../store/b.ts',
    'src/core/models/a.ts': './weights/b.ts',
    'src/ui/a.tsx': 'ink',
    'src/plugins/trainers/sac.ts': '../shared/control/b.ts',
    'src/plugins/trainers/ppo/a.ts': './b.ts',
    'src/plugins/trainers/dpo.ts': 'reins/train',
    'src/plugins/trainers/trl/a.ts': '../../../core/train/b.ts',
    'examples/one/a.ts': './b.ts',
  }
  const sources = Object.entries(allowed).map(([file, specifier]) => [file, importing(specifier)])
  expect(importProblems(Object.fromEntries(sources))).toEqual([])
})

test.each([
  "import type { A } from '%'",
  "import '%'",
  "export * from '%'",
  "export type { A } from '%'",
  "const load = async () => <b>{(await import('%')).a}</b>",
  "type A = Array<typeof import('%')>",
])('%s counts as an import', (form) => {
  expect(importProblems({ 'src/ui/a.tsx': form.replace('%', '../plugins/b.ts') })).toHaveLength(1)
})

test.each([
  ['two subfolders', { 'one/deep/a.ts': '../../two/b.ts', 'two/b.ts': '../one/c.ts' }],
  ['a folder and its subfolder', { 'a.ts': './one/b.ts', 'one/c.ts': '../d.ts' }],
  ['three folders', { 'one/a.ts': '../two/a.ts', 'two/b.ts': '../three/a.ts', 'three/b.ts': '../one/b.ts' }],
])('%s may not form a cycle', (_, files) => {
  const sources = Object.entries(files).map(([file, specifier]) => [`src/core/models/${file}`, importing(specifier)])
  expect(importProblems(Object.fromEntries(sources))).toEqual([expect.stringContaining('is a cycle')])
})

test('the SDK only re-exports', () => {
  const problemsOf = (text: string) => importProblems({ 'src/sdk/index.ts': text })
  expect(problemsOf("export { a, type B } from '../core/base/a.ts'")).toEqual([])
  expect(problemsOf('export const a = 1')).toEqual(['src/sdk/index.ts may only re-export.'])
})

test('a new folder has to be given a layer', () => {
  expect(importProblems({ 'src/core/app/unheard-of/a.ts': '' })).toEqual([expect.stringContaining('is in no layer')])
})
