/** Times the command on made-up events, and checks each plan: npm run bench:event. */
import { execFileSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { packagePath } from '../src/core/base/package.ts'
import { csvOf, madeEvent, meetingsIn, violationsIn } from '../test/schedule/checker.ts'

const cwd = mkdtempSync(join(tmpdir(), 'reins-bench-'))
const COMMAND = 'play schedule --data people.csv --set schedule.event=event.json --out plan.csv'.split(' ')
for (const size of [40, 500, 5000])
  for (const tables of [size / 4, size / 2]) {
    const made = madeEvent(size, tables)
    writeFileSync(join(cwd, 'people.csv'), csvOf(made.people))
    writeFileSync(join(cwd, 'event.json'), JSON.stringify(made.event))
    const start = performance.now()
    execFileSync(process.execPath, [packagePath('dist', 'reins.js'), ...COMMAND], { cwd, stdio: 'ignore' })
    const seconds = ((performance.now() - start) / 1000).toFixed(1)
    const plan = readFileSync(join(cwd, 'plan.csv'), 'utf8')
    console.log(
      `${size} people, ${tables} tables: ${seconds} s, ${meetingsIn(plan).length} meetings, ${violationsIn(plan, made).length} violations`,
    )
  }
rmSync(cwd, { recursive: true })
