import { createRequire } from 'node:module'
import type { Plugin } from 'esbuild'

const NAMESPACE = 'lazy'

/**
 * Has the bundle load a CommonJS package when one of its exports is first read, not when it is imported.
 * So a trainer can import TensorFlow.js at its top, and listing that trainer still costs nothing.
 */
export function lazyPackage(name: string): Plugin {
  const exported = Object.keys(createRequire(import.meta.url)(name))
  // They are inherited, since esbuild copies a package's own properties for each file that imports it.
  const contents = `
    let loaded
    const getters = {}
    for (const key of ${JSON.stringify(exported)}) {
      Object.defineProperty(getters, key, { enumerable: true, get: () => (loaded ??= require('${name}'))[key] })
    }
    module.exports = Object.create(getters)`
  return {
    name: `lazy ${name}`,
    setup(build) {
      build.onResolve({ filter: new RegExp(`^${name}$`) }, ({ path, namespace }) =>
        namespace === NAMESPACE ? { path, external: true } : { path, namespace: NAMESPACE },
      )
      build.onLoad({ filter: /./, namespace: NAMESPACE }, () => ({ contents }))
    },
  }
}

/** The same for a bundled package that is a function: it is loaded at the first call. */
export function lazyFunction(name: string): Plugin {
  const namespace = `lazy ${name}`
  const contents = `let loaded; export default (...args) => (loaded ??= require('${name}').default ?? require('${name}'))(...args)`
  return {
    name: namespace,
    setup(build) {
      build.onResolve({ filter: new RegExp(`^${name}$`) }, (asked) =>
        asked.namespace === namespace ? undefined : { path: asked.resolveDir, namespace },
      )
      build.onLoad({ filter: /./, namespace }, ({ path }) => ({ contents, resolveDir: path }))
    },
  }
}
