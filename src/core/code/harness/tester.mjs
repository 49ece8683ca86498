/** Runs the tests, on stand-ins for the code. They come as one program that says where each step begins and ends. */
import assert from 'node:assert'
import { createRequire, isBuiltin } from 'node:module'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { FRAMEWORK, runDeclared, runLastHooks } from './framework.mjs'
import { CLEAN_EXIT, fail, giveNoVerdict, report, running } from './outcome.mjs'
import { describe, leave, receive, runScript } from './relay.mjs'
import { errorStandIn, standIn } from './stand-ins.mjs'

const { program, names, modules, imagined, entryPoint, preamble } = receive()
const steps = names.map((name) => ({ name }))
const solution = {}

function furnish() {
  const load = createRequire(import.meta.url)
  const module = { exports: {} }
  function require(name) {
    if (name === 'node:test') return Object.assign(FRAMEWORK.test, FRAMEWORK)
    if (!imagined.includes(name)) return load(name)
    return Object.assign(entryPoint ? standIn(entryPoint) : {}, solution, { default: solution[entryPoint] })
  }
  const expect = () => giveNoVerdict("the tests use Jest's expect, which is not here: write them with assert")
  Object.assign(globalThis, FRAMEWORK, { assert, expect, module, exports: module.exports, require })
  require.main = module
  console.assert = assert.ok
  process.exit = (code = process.exitCode) => {
    if (code) fail(`the tests exited with ${code}`)
    throw CLEAN_EXIT
  }
}

let reported = 0

/** A failed statement that is no test fails the tests that follow it or, if all have passed, the last one. */
function verdictsOf(isOver) {
  let brokenSetup
  const verdicts = steps.flatMap(({ name, error, skipped, hasEnded }, index) => {
    if (!name) brokenSetup = steps[index - 1]?.name ? error : (brokenSetup ?? error)
    if (!name || !(hasEnded || isOver)) return []
    const cause = brokenSetup ?? error ?? (hasEnded ? undefined : 'it never finished')
    return { passed: !cause, error: cause, skipped }
  })
  const stray = steps.find(({ error }) => error)?.error ?? (steps.at(-1).hasEnded ? undefined : 'it never finished')
  if (isOver && stray && verdicts.every(({ passed }) => passed)) verdicts.splice(-1, 1, { passed: false, error: stray })
  return verdicts
}

/** Early, so that a limit costs only the tests after it, but never while a timer may still have a check to make. */
function reportSettled(isOver) {
  if (!isOver && process.getActiveResourcesInfo().some((kind) => /Timeout|Immediate|Req/.test(kind))) return
  const due = verdictsOf(isOver).slice(reported, isOver ? total : total - 1)
  for (const verdict of due) report(verdict)
  reported += due.length
}

let current = steps[0]
const noteExitCode = () => process.exitCode && fail(`the tests exited with ${process.exitCode}`, current)

const stepper = {
  fail,
  finish: runLastHooks,
  begin(index) {
    current = steps[index]
    running.enterWith(current)
  },
  async end() {
    await runDeclared().catch(fail)
    await nextTurn()
    noteExitCode()
    process.exitCode = undefined
    current.hasEnded = true
    if (current.name) reportSettled(false)
  },
}

const total = names.filter(Boolean).length
const missing = modules.find((name) => !isBuiltin(name))
if (missing) giveNoVerdict(`the tests import ${missing}, and only Node's own modules are here`)
furnish()
let run
try {
  run = runScript(`(async (__step) => {${program}\n})`, 'tests.js')
} catch (error) {
  giveNoVerdict(`the tests did not parse: ${describe(error)}`)
}
try {
  runScript(preamble)
} catch (error) {
  giveNoVerdict(`the task's given code did not load: ${describe(error)}`)
}
report({ names: names.filter(Boolean) })

const { problem, functions, errors } = receive()
if (problem || (entryPoint && !functions.includes(entryPoint))) {
  report({ problem: String(problem ?? `the code does not define ${entryPoint}`).slice(0, 300) })
  leave()
}
for (const name of functions) {
  if (name === entryPoint) globalThis[name] = standIn(name)
  else if (!(name in globalThis)) globalThis[name] = errors.includes(name) ? errorStandIn(name) : standIn(name)
  else continue
  if (!(name in Function.prototype)) solution[name] = globalThis[name]
}

for (const event of ['uncaughtException', 'unhandledRejection'])
  process.on(event, (error) => fail(error, running.getStore() ?? current))
process.on('beforeExit', () => {
  noteExitCode()
  reportSettled(true)
  leave()
})
run(stepper)
