/** A reporter for Node's runner, which prints the failures and writes JUnit XML. */
import { createWriteStream } from 'node:fs'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { junit } from 'node:test/reporters'

export default async function* report(source) {
  const events = []
  for await (const event of source) {
    events.push(event)
    const { name, message, details } = event.data
    const error = details?.error?.cause ?? details?.error
    if (event.type === 'test:fail')
      yield `FAILED ${name}\n${error?.stack?.split('\n    at ', 2).join('\n    at ') ?? error}\n`
    if (event.type === 'test:stderr' || event.type === 'test:stdout') yield message
  }
  await pipeline(junit(events), createWriteStream(join(process.env.REINS_RESULTS, `node-${process.pid}.xml`)))
}
