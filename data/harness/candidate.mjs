/** Loads the code and answers calls to it. The code can change anything here, so the tests trust none of it. */
import { createRequire } from 'node:module'
import { runInThisContext } from 'node:vm'
import { decode, describe, encode, receive, send } from './relay.mjs'
import { asScript } from './steps.mjs'

const DECLARED = /\b(?:function[\s*]+|(?:const|let|var)\s+)([\p{L}_$][\p{L}\p{N}_$]*)/gu

function load({ preamble, code }) {
  const module = { exports: {} }
  Object.assign(globalThis, { module, exports: module.exports, require: createRequire(import.meta.url) })
  const source = asScript(`${preamble}\n${code}`)
  runInThisContext(source, 'solution.js')
  const declared = Array.from(source.matchAll(DECLARED), ([, name]) => [name, lookUp(name)])
  return new Map([...Object.entries(module.exports), ...declared].filter(([, value]) => typeof value === 'function'))
}

function lookUp(name) {
  try {
    return runInThisContext(name)
  } catch {
    // It was declared inside a function.
    return undefined
  }
}

async function answer(run, args) {
  let value
  try {
    value = await run(...args)
  } catch (error) {
    if (/allocation failed/.test(error?.message)) throw error
    return { raised: String(error?.name), message: describe(error?.message ?? error) }
  }
  try {
    return value === undefined ? { args: encode(args) } : { value: encode(value) }
  } catch (error) {
    return { unfit: describe(error) }
  }
}

let functions
try {
  functions = load(receive())
} catch (error) {
  send({ problem: `the code did not ${error instanceof SyntaxError ? 'parse' : 'load'}: ${describe(error)}` })
  process.exit(0)
}
send({ functions: [...functions.keys()] })
for (;;) {
  const [name, args] = decode(receive())
  send(await answer(functions.get(name), args))
}
