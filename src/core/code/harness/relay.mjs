/** The line between the tests and the code. Only plain data crosses it, so no behaviour of the code's can. */
import { readSync, writeSync } from 'node:fs'
import { deserialize, serialize } from 'node:v8'
import { constants, runInThisContext } from 'node:vm'

const RELAY = 3
const NEWLINE = 10
const PLAIN = [Object, Array, Map, Set, Date, RegExp].map((kind) => kind.prototype)
let unread = Buffer.alloc(0)

// Otherwise endless output piles up unsent, and ends as a lack of memory.
for (const stream of [process.stdout, process.stderr]) stream._handle?.setBlocking?.(true)

/** Runs a script, in which `import()` works. */
export function runScript(source, filename) {
  return runInThisContext(source, { filename, importModuleDynamically: constants.USE_MAIN_CONTEXT_DEFAULT_LOADER })
}

/** The tests are given a `process.exit` that does not. */
export const leave = process.exit.bind(process, 0)

export function writeLine(descriptor, message) {
  const bytes = Buffer.from(`${JSON.stringify(message)}\n`)
  for (let sent = 0; sent < bytes.length; ) sent += orLeave(() => writeSync(descriptor, bytes, sent))
}

export const send = (message) => writeLine(RELAY, message)

export function receive() {
  const chunks = [unread]
  while (!chunks.at(-1).includes(NEWLINE)) {
    const chunk = Buffer.allocUnsafe(65536)
    const length = orLeave(() => readSync(RELAY, chunk))
    chunks.push(chunk.subarray(0, length))
  }
  const bytes = Buffer.concat(chunks)
  const end = bytes.indexOf(NEWLINE)
  unread = bytes.subarray(end + 1)
  return JSON.parse(bytes.subarray(0, end))
}

/** Leaves at once if the other side has gone, where no test can mistake that for an exception it expects. */
function orLeave(transfer) {
  try {
    return transfer() || leave()
  } catch {
    leave()
  }
}

export function encode(value) {
  if (value instanceof Object && !PLAIN.includes(Object.getPrototypeOf(value)) && !ArrayBuffer.isView(value)) {
    throw new TypeError(`a value of type ${value.constructor?.name} is not plain data`)
  }
  return serialize(value).toString('base64')
}

export const decode = (text) => deserialize(Buffer.from(text, 'base64'))

export const describe = (error) => String(error).slice(0, 300)
