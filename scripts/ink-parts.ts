import type { Plugin } from 'esbuild'

/** What Ink imports, and the export of src/ui/terminal/ink-parts.ts that it gets instead. */
const PARTS: Record<string, string> = {
  './output.js': 'Output',
  './measure-text.js': 'measureText',
  './sanitize-ansi.js': 'sanitizeAnsi',
  'widest-line': 'widestLine',
}

export const inkParts: Plugin = {
  name: 'ink parts',
  setup(build) {
    const missing = new Set(Object.values(PARTS))
    build.onResolve({ filter: /^(\.\/(output|measure-text|sanitize-ansi)\.js|widest-line)$/ }, ({ path, importer }) =>
      /[\\/]ink[\\/]build[\\/]/.test(importer) ? { path: PARTS[path], namespace: 'ink-part' } : undefined,
    )
    build.onLoad({ filter: /./, namespace: 'ink-part' }, ({ path }) => {
      missing.delete(path)
      return {
        contents: `export { ${path} as default } from './src/ui/terminal/ink-parts.ts'`,
        resolveDir: process.cwd(),
      }
    })
    build.onEnd(({ errors }) => {
      if (errors.length === 0 && missing.size > 0) throw new Error(`This Ink has no ${[...missing].join(' or ')}.`)
    })
  },
}
