/** Has vitest write JUnit XML too, however it was started. Every process of Node imports this first. */
import { join } from 'node:path'

if (/[/\\]vitest(\.m?js)?$/.test(process.argv[1] ?? '')) {
  const file = join(process.env.REINS_RESULTS, `vitest-${process.pid}.xml`)
  process.argv.push('--reporter=dot', '--reporter=junit', `--outputFile.junit=${file}`)
}
