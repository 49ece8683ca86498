/** Bundles src/ into one script in dist/, with a small file to start each program in it. See src/loader.ts. */
import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { chmodSync, readdirSync, rmSync } from 'node:fs'
import { parse } from 'node:path'
import { type BuildOptions, build } from 'esbuild'
import { writeWhole } from '../src/core/base/files.ts'
import { BUNDLE, cacheName, readCache } from '../src/loader.ts'
import { inkParts } from './ink-parts.ts'
import { inkWithoutAwait } from './ink-without-await.ts'
import { lazyFunction, lazyPackage } from './lazy-package.ts'
import { copyGrammars, writeLicences, writeTypes } from './package-files.ts'
import { quietLockfile } from './quiet-lockfile.ts'

/** Each exports `main`, which dist/NAME.js runs. */
const PROGRAMS = Object.fromEntries(
  readdirSync('src/programs').map((file) => [parse(file).name, `./src/programs/${file}`]),
)
const SDK = Object.fromEntries(
  ['sdk', 'library'].flatMap((folder) =>
    readdirSync(`src/${folder}`).map((file) => [parse(file).name, `./src/${folder}/${file}`]),
  ),
)
const FOR_NODE = { platform: 'node', target: 'node20', write: false, logLevel: 'error' } satisfies BuildOptions

const isPackage = process.argv.includes('--package')
if (isPackage) rmSync('dist', { recursive: true, force: true })
const { hash, inputs } = await writeBundle()
await writeStarters()
copyGrammars()
cacheCompiledCode(hash)
if (isPackage) {
  writeLicences(inputs)
  writeTypes()
}

async function writeBundle(): Promise<{ hash: string; inputs: string[] }> {
  const entries = Object.entries({ ...PROGRAMS, ...SDK })
  const contents = entries.map(([name, file]) => `exports['${name}'] = () => require('${file}')`).join('\n')
  const { outputFiles, metafile } = await build({
    ...FOR_NODE,
    stdin: { contents, resolveDir: process.cwd() },
    bundle: true,
    metafile: true,
    format: 'cjs',
    // Cached code cannot use import(). A module is still run only when it is first imported.
    supported: { 'dynamic-import': false },
    define: { 'process.env.NODE_ENV': '"production"', 'import.meta.url': 'bundleUrl' },
    banner: { js: '"use strict";' },
    // These load native code or their own files.
    external: ['@tensorflow/*', 'jiti', 'cosmiconfig', 'blessed', 'web-tree-sitter', 'highs'],
    plugins: [
      inkParts,
      inkWithoutAwait,
      quietLockfile,
      lazyFunction('string-width'),
      lazyFunction('cli-truncate'),
      lazyFunction('markdown-it'),
      lazyPackage('@tensorflow/tfjs-core'),
    ],
  })
  // esbuild leaves other characters in patterns and comments, and one of them would double the text's size in memory.
  const code = outputFiles[0].text.replace(
    /[\x80-\uffff]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
  const hash = createHash('sha256').update(code).digest('hex').slice(0, 16)
  writeWhole(`dist/${BUNDLE}`, `// ${hash}\n${code}`)
  return { hash, inputs: Object.keys(metafile.inputs) }
}

async function writeStarters(): Promise<void> {
  const compile = (file: string) => build({ ...FOR_NODE, entryPoints: [file], format: 'esm', metafile: true })
  writeWhole('dist/loader.js', (await compile('./src/loader.ts')).outputFiles[0].text)
  const head = "import { load } from './loader.js'\n"
  for (const [name, file] of Object.entries(SDK)) {
    const [{ exports }] = Object.values((await compile(file)).metafile.outputs)
    writeWhole(`dist/${name}.js`, `${head}export const { ${exports.join(', ')} } = load('${name}')\n`)
  }
  for (const name of Object.keys(PROGRAMS)) {
    writeWhole(`dist/${name}.js`, `#!/usr/bin/env node\n${head}await load('${name}').main()\n`)
    chmodSync(`dist/${name}.js`, 0o755)
  }
}

function cacheCompiledCode(hash: string): void {
  for (const name of readdirSync('dist'))
    if (name.endsWith('.cache') && !name.startsWith(hash)) rmSync(`dist/${name}`, { force: true })
  const file = `dist/${cacheName(hash)}`
  if (readCache(file)) return
  const script = `import { compiledCode } from './dist/loader.js'; await import('./dist/warm-up.js'); process.stdout.write(compiledCode())`
  const { status, stdout, stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', script], {
    maxBuffer: Infinity,
  })
  if (status === 0) writeWhole(file, stdout)
  else console.error(`Reins will start more slowly, since its compiled code could not be saved:\n${stderr}`)
}
