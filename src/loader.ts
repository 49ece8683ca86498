/**
 * Runs the bundle from the code that V8 compiled for it at build time, which halves the time to start. Node 20 can do
 * that only for a script, not for a module. Without a cache that fits, the bundle is compiled as usual.
 */
import { existsSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { fileURLToPath } from 'node:url'
import { Script } from 'node:vm'

export const BUNDLE = 'bundle.cjs'

let script: Script
let entries: Record<string, () => unknown> | undefined

/** V8 would run a cache that was made for another machine, or for other code of the same length. */
export function cacheName(hash: string): string {
  return `${hash}-${process.version}-${process.platform}-${process.arch}.cache`
}

/** What one of the entries in scripts/build.ts exports. */
export function load(name: string): unknown {
  entries ??= runBundle()
  return entries[name]()
}

/** The code of every function that has run so far. */
export function compiledCode(): Buffer {
  return script.createCachedData()
}

function runBundle(): Record<string, () => unknown> {
  const url = new URL(BUNDLE, import.meta.url)
  const code = readFileSync(url, 'latin1')
  const cache = new URL(cacheName(code.slice('// '.length, code.indexOf('\n'))), url)
  script = new Script(`(function (exports, require, bundleUrl) {${code}\n})`, {
    filename: fileURLToPath(url),
    cachedData: existsSync(cache) ? readFileSync(cache) : undefined,
  })
  const exports = {}
  script.runInThisContext()(exports, createRequire(url), url.href)
  return exports
}
