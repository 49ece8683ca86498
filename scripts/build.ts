/**
 * Bundles src/ into dist/. Old chunks are left in place, because a run that is
 * still training may load one of them after a rebuild.
 */
import { build } from 'esbuild'
import { inkParts } from './ink-parts.ts'
import { lazyFunction, lazyPackage } from './lazy-package.ts'

await build({
  entryPoints: {
    reins: 'src/main.ts',
    worker: 'src/worker.ts',
    'dry-worker': 'src/dry-worker.ts',
    usher: 'src/usher.ts',
    host: 'src/host.ts',
    evaluator: 'src/evaluator.ts',
    'token-reader': 'src/token-reader.ts',
    adviser: 'src/adviser.ts',
    probe: 'src/probe.ts',
    index: 'src/index.ts',
  },
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  define: { 'process.env.NODE_ENV': '"production"' },
  // These load native code or their own files.
  external: ['@tensorflow/*', 'jiti', 'cosmiconfig', 'blessed', 'react-devtools-core', 'web-tree-sitter'],
  plugins: [inkParts, lazyFunction('string-width'), lazyPackage('@tensorflow/tfjs-core')],
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  logLevel: 'error',
})
