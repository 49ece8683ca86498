import { beforeAll, test } from 'vitest'
import { makeSources, type Sources } from '../../install/sources.ts'
import { type Cell, installAndUse, TITLE } from '../../install/story.ts'

const CELLS = (['tarball', 'git'] as const).flatMap((from) =>
  (['dependency', 'global'] as const).flatMap((as) =>
    [10, 11].flatMap((npm) => [20, 22, 24].map((node): Cell => ({ from, as, npm, node }))),
  ),
)

let sources: Sources
beforeAll(async () => {
  sources = await makeSources()
})

test.for(CELLS)(TITLE, (cell) => installAndUse(cell, sources))
