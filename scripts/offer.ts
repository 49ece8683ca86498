/** Adds what is newly offered to the record. It takes nothing out. */
import { writeFileSync } from 'node:fs'
import { offered } from './offered/index.ts'
import { compare, complaint, extended, RECORD, readRecord } from './offered/record.ts'

const [recorded, now] = [readRecord(), await offered()]
const { lost, added } = compare(recorded, now)
if (lost.length > 0) {
  console.error(complaint(recorded, now))
  process.exit(1)
}
writeFileSync(RECORD, `${extended(recorded, now).join('\n')}\n`)
console.log([...added, `Recorded ${added.length} more.`].join('\n'))
