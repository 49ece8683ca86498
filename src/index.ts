/** What a plugin's author needs, and no more: whatever is exported here is kept in every later release. */
export { jit } from './core/compute/jit.ts'
export { defineConfig } from './core/config/define.ts'
export type * from './core/contracts/index.ts'
export { checkPlugin } from './core/registry/conformance.ts'
