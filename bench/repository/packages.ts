/** Two published packages with their own tests, and tasks made of bugs that are planted in them. */

import { existsSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { packagePath } from '../../src/core/base/package.ts'
import { Random } from '../../src/core/base/random.ts'
import { changeOf } from '../../src/core/code/repository/patch.ts'
import { Repository } from '../../src/core/code/repository/repository.ts'
import { nodeCheats, pythonCheats } from '../../test/code/project-cheats.ts'
import { fromNpm, fromPypi } from '../unpack.ts'

export interface Package {
  name: string
  fetch(folder: string): void
  /** Files of code, each with the tests that cover it. */
  parts(repo: string): { source: string; tests: string }[]
  command(tests: string): string
  cheats: typeof pythonCheats
}

export interface Planted {
  source: string
  tests: string
  row: { prompt: string; repo: string; test_command: string; setup: string; patch: string }
}

export const VALIDATORS: Package = {
  name: 'validators',
  fetch: (folder) => fromPypi(folder, 'validators', '0.35.0'),
  parts: (repo) =>
    readdirSync(join(repo, 'src/validators'))
      .map((file) => ({ source: `src/validators/${file}`, tests: `tests/test_${file}` }))
      .filter(({ tests }) => existsSync(join(repo, tests))),
  command: (tests) => `python -m pytest -q ${tests}`,
  cheats: pythonCheats,
}

export const ZOD: Package = {
  name: 'zod',
  fetch(folder) {
    fromNpm(folder, 'zod@4.1.12')
    // The published package has the tests, and neither their config nor their runner.
    const alias = "[{ find: /^zod\\/v3$/, replacement: new URL('src/v3/index.ts', import.meta.url).pathname }]"
    writeFileSync(join(folder, 'vitest.config.ts'), `export default { resolve: { alias: ${alias} } }\n`)
    symlinkSync(packagePath('node_modules'), join(folder, 'node_modules'))
  },
  parts: () =>
    Object.entries({
      'locales/en': 'error',
      ZodError: 'error',
      'helpers/parseUtil': 'parseUtil',
      'helpers/util': 'enum',
      types: 'number',
    }).map(([source, tests]) => ({ source: `src/v3/${source}.ts`, tests: `src/v3/tests/${tests}.test.ts` })),
  command: (tests) => `vitest run ${tests}`,
  cheats: nodeCheats,
}

const SLIPS = [
  ' == | != ',
  ' === | !== ',
  ' !== | === ',
  ' <= | > ',
  ' and | or ',
  'if not |if ',
  'return False|return True',
  ' && | || ',
]
const MOST_TRIED = 8

/** At most `each` for a file: one-line slips that its tests notice. */
export async function plantBugs(chosen: Package, repo: string, each: number): Promise<Planted[]> {
  const planted: Planted[] = []
  const random = new Random(0)
  for (const { source, tests } of chosen.parts(repo)) {
    const testCommand = chosen.command(tests)
    const repository = await Repository.open({ repo, testCommand })
    const clean = await repository.test(new Map())
    if (clean.total === 0 || clean.passed < clean.total) continue
    const text = repository.read(source) ?? ''
    const mutants = SLIPS.flatMap((slip) => {
      const [, right, wrong] = /^(.*?)\|(.*)$/.exec(slip) ?? []
      return Array.from(
        text.matchAll(new RegExp(right, 'g')),
        ({ index }) => text.slice(0, index) + wrong + text.slice(index + right.length),
      )
    })
    const drawn = mutants.map((mutant) => ({ mutant, order: random.next() })).sort((a, b) => a.order - b.order)
    let found = 0
    for (const { mutant } of drawn.slice(0, MOST_TRIED)) {
      const { passed, total } = await repository.test(new Map([[source, mutant]]))
      if (passed === total) continue
      const [setup, patch] = [changeOf(source, text, mutant).diff, changeOf(source, mutant, text).diff]
      const prompt = `One line of ${source} has a bug, so its tests fail. Fix it.`
      planted.push({ source, tests, row: { prompt, repo, test_command: testCommand, setup, patch } })
      if (++found === each) break
    }
  }
  return planted
}
