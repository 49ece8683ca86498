/** Times `select` on folders of 1,000 and 10,000 chunks, with an empty cache. The text is that of real manuals. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { packagePath } from '../../src/core/base/package.ts'
import { median } from '../../src/core/base/statistics.ts'
import type { Document } from '../../src/core/contracts/index.ts'
import { readFolder } from '../../src/core/data/read/folder.ts'
import { select } from '../../src/library/select.ts'
import { chunksOf } from '../../src/plugins/environments/chunks/chunking.ts'
import { MANUALS } from './manuals.ts'

const SECTIONS_A_FILE = 20

async function seconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now()
  await work()
  return (performance.now() - start) / 1000
}

export async function measureSpeed(scratch: string): Promise<void> {
  process.env.REINS_CACHE = join(scratch, 'cache')
  const documents: Document[] = []
  for (const [name, fetch] of Object.entries(MANUALS).slice(0, 3)) {
    fetch(join(scratch, name))
    documents.push(...(await readFolder(join(scratch, name, 'docs'))).documents)
  }
  const texts = chunksOf(documents, 500).map(({ text }) => text.replace(/[\s<>#`]+/g, ' ').slice(0, 700))
  const questions =
    readFileSync(packagePath('bench', 'chunks', 'manuals', 'pino.csv'), 'utf8').match(/^[^,]+\?/gm) ?? []
  // Loads the models, which is no part of indexing.
  await select('What is first?', texts.slice(0, 30))

  const plain = { options: { reranker: 'none' } }
  for (const count of [1000, 10_000]) {
    const folder = join(scratch, `${count}`)
    mkdirSync(folder)
    for (let first = 0; first < count; first += SECTIONS_A_FILE) {
      const numbers = Array.from({ length: SECTIONS_A_FILE }, (_, at) => first + at)
      const sections = numbers.map((at) => `## Part ${at} of ${count}\n\n${texts[(at * 37) % texts.length]}\n\n`)
      writeFileSync(join(folder, `${first}.md`), sections.join(''))
    }
    const indexing = await seconds(() => select('What is indexed?', folder, plain))
    console.log(
      `${chunksOf((await readFolder(folder)).documents, 500).length} chunks are indexed in ${indexing.toFixed(1)} s`,
    )
    for (const [label, options] of Object.entries({ without: plain, with: {} })) {
      const times: number[] = []
      for (const question of questions)
        times.push(await seconds(() => select(`${question} (${label} ${count})`, folder, options)))
      const [usual, worst] = [median(times), Math.max(...times)].map((time) => (1000 * time).toFixed(0))
      console.log(`  a new question ${label} the cross-encoder: median ${usual} ms, at most ${worst} ms`)
    }
  }
}
