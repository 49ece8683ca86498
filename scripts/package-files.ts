/** What the package holds beside the bundle. */
import { execFileSync } from 'node:child_process'
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { LANGUAGES } from '../src/core/code/parsing/language.ts'

const TYPES = join('dist', 'types')

/** Their packages also hold native code and an install script, which users are spared. */
export function copyGrammars(): void {
  mkdirSync('dist/grammars', { recursive: true })
  for (const name of LANGUAGES)
    copyFileSync(`node_modules/tree-sitter-${name}/tree-sitter-${name}.wasm`, `dist/grammars/${name}.wasm`)
}

/** The bundle is a copy of other people's code, and their licences go with it. */
export function writeLicences(inputs: string[]): void {
  const bundled = inputs.flatMap((file) => /^[^:]*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [])
  const folders = new Set([...bundled, ...LANGUAGES.map((name) => `node_modules/tree-sitter-${name}`)])
  const notices = Array.from(folders, (folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file))
    const texts = files.map((file) => readFileSync(join(folder, file), 'utf8').trim())
    return [`${name} ${version} (${license})`, ...texts].join('\n\n')
  })
  writeFileSync('dist/LICENSES.txt', `${notices.sort().join(`\n\n${'-'.repeat(80)}\n\n`)}\n`)
}

/** Writes the declarations that src/sdk/ leads to, and no others. */
export function writeTypes(): void {
  const all = join('dist', 'all-types')
  const tsc = join('node_modules', 'typescript', 'bin', 'tsc')
  execFileSync(process.execPath, [tsc, '--noCheck', '--outDir', all], { stdio: 'inherit' })
  rmSync(TYPES, { recursive: true, force: true })
  function keep(file: string): void {
    if (existsSync(join(TYPES, file))) return
    const text = readFileSync(join(all, file), 'utf8')
    mkdirSync(dirname(join(TYPES, file)), { recursive: true })
    writeFileSync(join(TYPES, file), text)
    for (const [, path] of text.matchAll(/['"](\.[^'"]+)\.ts['"]/g)) keep(join(dirname(file), `${path}.d.ts`))
  }
  for (const folder of ['sdk', 'library'])
    for (const file of readdirSync(join(all, folder))) {
      // The entries go at the top, where the manual tells an editor to look.
      writeFileSync(join(all, file), readFileSync(join(all, folder, file), 'utf8').replaceAll("'../", "'./"))
      keep(file)
    }
  rmSync(all, { recursive: true })
}
