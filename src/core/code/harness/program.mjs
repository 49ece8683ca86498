/** Runs a program, which may use `require` and a top-level `await`. */
import { createRequire } from 'node:module'
import { receive, runScript } from './relay.mjs'

const { preamble, code } = receive()
const module = { exports: {} }
Object.assign(globalThis, { module, exports: module.exports, require: createRequire(import.meta.url) })
// Node's own report would quote this file's path and frames.
process.on('uncaughtException', (error) => {
  console.error(String(error))
  process.exit(1)
})
runScript(preamble)
await runScript(`(async () => {${code}\n})`)()
