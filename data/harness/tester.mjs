/** Runs the tests. Each function of the code is a stand-in here, which makes its call over the relay. */
import assert from 'node:assert'
import { createRequire } from 'node:module'
import { runInThisContext } from 'node:vm'
import { decode, describe, encode, receive, send, writeLine } from './relay.mjs'
import { stepsOf } from './steps.mjs'

const ERRORS = [TypeError, RangeError, SyntaxError, ReferenceError]
const report = (statement) => writeLine(4, statement)

/** An answer that was not plain data. It fails the step even if a test expected an exception. */
let unfit
let pending = []

function giveUp(problem) {
  report({ problem: problem.slice(0, 300) })
  process.exit(0)
}

function standIn(name) {
  return (...args) => {
    send(encode([name, args]))
    let reply
    try {
      reply = receive()
      if (reply.unfit) throw reply.unfit
      if (reply.value) return decode(reply.value)
      if (reply.args) return copyBack(args, decode(reply.args))
    } catch (error) {
      unfit = describe(error)
      throw error
    }
    throw new (ERRORS.find((kind) => kind.name === reply.raised) ?? Error)(reply.message)
  }
}

/** A function that returns nothing works by changing its arguments. */
function copyBack(args, changed) {
  for (const [index, argument] of args.entries()) {
    if (typeof argument !== 'object' || argument === null) continue
    for (const key of Object.keys(argument)) delete argument[key]
    if (Array.isArray(argument)) argument.length = 0
    for (const [key, value] of Object.entries(changed[index])) if (key !== '__proto__') argument[key] = value
  }
}

function furnish() {
  const test = (_name, body) => void pending.push(body())
  const framework = Object.assign(test, { test, it: test, describe: test })
  const require = createRequire(import.meta.url)
  Object.assign(globalThis, framework, {
    assert,
    require: (name) => (name === 'node:test' ? framework : require(name)),
  })
  console.assert = assert.ok
}

async function attempt(code) {
  unfit = undefined
  pending = []
  try {
    await Promise.all([runInThisContext(code, 'tests.js'), ...pending])
    return unfit
  } catch (error) {
    return unfit ?? describe(error)
  }
}

const { tests, entryPoint, preamble } = receive()
let steps
try {
  steps = stepsOf(tests, entryPoint)
} catch (error) {
  giveUp(`the tests did not parse: ${describe(error)}`)
}
report({ names: steps.flatMap(({ name }) => name ?? []) })

const { problem, functions } = receive()
if (problem) giveUp(String(problem))
if (entryPoint && !functions.includes(entryPoint)) giveUp(`the code does not define ${entryPoint}`)
furnish()
runInThisContext(preamble)
for (const name of functions) if (name === entryPoint || !(name in globalThis)) globalThis[name] = standIn(name)

let brokenSetup
let afterTest = false
for (const { code, name } of steps) {
  const error = await attempt(code)
  if (name) report({ passed: !(brokenSetup ?? error), error: brokenSetup ?? error })
  else brokenSetup = afterTest ? error : (brokenSetup ?? error)
  afterTest = Boolean(name)
}
process.exit(0)
