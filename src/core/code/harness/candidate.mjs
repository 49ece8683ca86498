/** Loads the code and answers calls to it. The code can change anything here, so the tests trust none of it. */
import { createRequire } from 'node:module'
import { isDeepStrictEqual } from 'node:util'
import { decode, describe, encode, leave, receive, runScript, send } from './relay.mjs'

const DECLARED = /\b(?:function[\s*]+|(?:const|let|var|class)\s+)([\p{L}_$][\p{L}\p{N}_$]*)/gu

/** What the tests may ask of the functions and objects that stay here. */
const OPERATIONS = {
  apply: (run, self, ...args) => Reflect.apply(run, self, args),
  construct: (kind, _, ...args) => Reflect.construct(kind, args),
  get: (object, key) => object[key],
  set: Reflect.set,
  is: (kind, object) => object instanceof kind,
  iterate: (object) => object[Symbol.iterator](),
  take(iterator, count) {
    const items = []
    while (items.length < count) {
      const { done, value } = iterator.next()
      if (done) break
      items.push(value)
    }
    return items
  },
}

function load({ preamble, code, entryPoint }) {
  const module = { exports: {} }
  Object.assign(globalThis, { module, exports: module.exports, require: createRequire(import.meta.url) })
  const source = `${preamble}\n${code}`
  try {
    runScript(source, 'solution.js')
  } catch (error) {
    // Answers often go on to show the function in use, with input that is not there.
    if (typeof lookUp(entryPoint) !== 'function' || isOutOfMemory(error)) throw error
  }
  const names = [entryPoint, ...Array.from(source.matchAll(DECLARED), ([, name]) => name)]
  const found = [...Object.entries(module.exports), ...names.map((name) => [name, lookUp(name)])]
  return new Map(found.filter(([, value]) => typeof value === 'function'))
}

function lookUp(name) {
  try {
    return runScript(name)
  } catch {
    // It was declared inside a function.
    return undefined
  }
}

const isOutOfMemory = (error) => /allocation failed/.test(error?.message)

async function answer(request) {
  const args = decode(request.args).map((argument, index) => held.get(request.held[index]) ?? argument)
  const reply = {}
  try {
    const result = OPERATIONS[request.operation](...args)
    reply.awaited = result instanceof Promise
    Object.assign(reply, resultOf(reply.awaited ? await result : result, args))
  } catch (error) {
    if (isOutOfMemory(error)) throw error
    const kinds = []
    for (let kind = error?.constructor; kind?.name; kind = Object.getPrototypeOf(kind)) kinds.push(kind.name)
    reply.raised = { kinds, name: error?.name ?? 'Error', message: String(error?.message ?? error) }
  }
  reply.changed = decode(request.args).flatMap((before, index) =>
    request.held[index] || isDeepStrictEqual(before, args[index]) ? [] : [[index, encode(args[index])]],
  )
  return reply
}

function resultOf(value, args) {
  if (value instanceof Object && args.includes(value)) return { argument: String(args.indexOf(value)) }
  if (typeof value === 'function') return { function: hold(value) }
  if (typeof value?.next === 'function' && Symbol.iterator in value) return { iterator: hold(value) }
  try {
    return { value: encode(value) }
  } catch (error) {
    return { object: hold(value), unfit: describe(error.message) }
  }
}

const handles = new Map()

function hold(value) {
  if (!handles.has(value)) handles.set(value, `#${handles.size}`)
  held.set(handles.get(value), value)
  return handles.get(value)
}

let held
process.on('unhandledRejection', () => {})
try {
  held = load(receive())
} catch (error) {
  send({ problem: `the code did not ${error instanceof SyntaxError ? 'parse' : 'load'}: ${describe(error)}` })
  leave()
}
const functions = [...held.keys()]
send({ functions, errors: functions.filter((name) => held.get(name).prototype instanceof Error) })
for (;;) send(await answer(receive()))
