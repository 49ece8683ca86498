/** Which code may import which. Types and dynamic imports count like any other. */
import { posix } from 'node:path'
import { parse } from '@babel/parser'

/** The entries of a folder, lowest first. Each imports only from rows before its own. */
const LAYERS: Record<string, string[]> = {
  src: ['loader.ts', 'core', 'sdk', 'plugins ui', 'programs library'],
  'src/core': ['base', 'contracts', 'formats hub', 'compute store', 'models data', 'episodes', 'train code', 'app'],
  'src/core/app': [
    'config',
    'registry',
    'names',
    'cost',
    'workbench.ts',
    'playing machine',
    'audit sessions traces',
    'runs serving',
    'review tokens',
    'evaluation',
    'report recipes authoring exporting',
  ],
}

const SDK: Record<string, string> = {
  reins: 'src/sdk/index.ts',
  'reins/train': 'src/sdk/train.ts',
  'reins/code': 'src/sdk/code.ts',
  'reins/select': 'src/library/select.ts',
}
const SHARED = 'src/plugins/shared'
/** The list of the built-ins, and the backend that reads the files of Reins's own runs. */
const MAY_IMPORT_CORE = ['src/plugins/built-in.ts', 'src/plugins/trainers/trl']
const TERMINAL_PACKAGES = /^(ink|react)($|[/-])/

interface Import {
  file: string
  /** As it is written. */
  specifier: string
  /** The file that it stands for, unless it is a package. */
  target?: string
}

/** A sentence for each rule that is broken. `sources` has each file's text, by its path from the repository's root. */
export function importProblems(sources: Record<string, string>): string[] {
  const problems: string[] = []
  const imports: Import[] = []
  for (const [file, text] of Object.entries(sources)) {
    const { program } = parse(text, {
      sourceType: 'module',
      createImportExpressions: true,
      plugins: [['typescript', { dts: file.endsWith('.d.ts') }], ...(file.endsWith('x') ? ['jsx' as const] : [])],
    })
    if (isIn('src/sdk', file) && !program.body.every((node) => node.type.startsWith('Export') && sourceOf(node)))
      problems.push(`${file} may only re-export.`)
    for (const folder of Object.keys(LAYERS))
      if (isIn(folder, file) && rowOf(folder, file) < 0)
        problems.push(`${file} is in no layer of ${folder}. Give it one in scripts/import-rules.ts.`)
    for (const specifier of new Set(specifiersIn(program))) {
      const target = specifier.startsWith('.') ? posix.join(file, '..', specifier) : SDK[specifier]
      imports.push({ file, specifier, target })
    }
  }
  for (const each of imports) {
    const reason = layerFault(each) ?? pluginFault(each) ?? packageFault(each)
    if (reason) problems.push(`${each.file} imports ${each.specifier}, but ${reason}.`)
  }
  return [...problems, ...folderCycles(imports.filter(({ file }) => isIn('src/core', file)))]
}

function layerFault({ file, target }: Import): string | undefined {
  for (const folder of Object.keys(LAYERS)) {
    if (!target || !isIn(folder, file) || !isIn(folder, target)) continue
    const [from, to] = [entryOf(folder, file), entryOf(folder, target)]
    if (from !== to && rowOf(folder, target) >= rowOf(folder, file)) return `${to} is not below ${from} in ${folder}`
  }
}

/** Built-ins and examples have only what an outsider's plugin has. */
function pluginFault({ file, specifier, target }: Import): string | undefined {
  if (!target || !specifier.startsWith('.')) return undefined
  if (isIn('examples', file)) {
    const own = `examples/${entryOf('examples', file)}`
    return isIn(own, target) ? undefined : 'an example imports only the SDK by name, packages and its own folder'
  }
  if (!isIn('src/plugins', file) || MAY_IMPORT_CORE.some((place) => isIn(place, file))) return undefined
  const own = file.split('/').slice(0, 4).join('/')
  if (isIn(own, target) || isIn(SHARED, target)) return undefined
  return `a built-in imports only the SDK by name, packages, its own folder and ${SHARED}`
}

function packageFault({ file, specifier }: Import): string | undefined {
  if (specifier.startsWith('reins/') && !SDK[specifier]) return `the SDK is ${Object.keys(SDK).join(', ')}`
  if (TERMINAL_PACKAGES.test(specifier) && !isIn('src/ui', file) && !isIn('src/programs', file))
    return 'only src/ui draws on the terminal'
}

/** At every depth, a folder's subfolders and its own files must have an order. Its own files count as one. */
function folderCycles(imports: Import[]): string[] {
  const edges = new Map<string, Map<string, Import>>()
  for (const each of imports) {
    if (!each.target) continue
    const [from, to] = [each.file, each.target].map((path) => posix.dirname(path).split('/'))
    let depth = 0
    while (depth < from.length && from[depth] === to[depth]) depth++
    const [one, other] = [from, to].map((parts) => parts.slice(0, depth + 1).join('/') + (parts[depth] ? '' : '/*'))
    if (one !== other) edges.set(one, (edges.get(one) ?? new Map()).set(other, each))
  }
  const cycles: string[] = []
  const finished = new Set<string>()
  function visit(path: string[]): void {
    const folder = path[path.length - 1]
    for (const next of edges.get(folder)?.keys() ?? []) {
      if (path.includes(next)) {
        const loop = [...path.slice(path.indexOf(next)), next]
        const steps = loop.slice(1).flatMap((to, index) => edges.get(loop[index])?.get(to) ?? [])
        const causes = steps.map(({ file, specifier }) => `${file} imports ${specifier}`)
        cycles.push(`${loop.join(' → ')} is a cycle: ${causes.join(', and ')}.`)
      } else if (!finished.has(next)) visit([...path, next])
    }
    finished.add(folder)
  }
  for (const folder of edges.keys()) if (!finished.has(folder)) visit([folder])
  return cycles
}

function specifiersIn(node: unknown): string[] {
  if (typeof node !== 'object' || node === null) return []
  return [sourceOf(node) ?? [], ...Object.values(node).map(specifiersIn)].flat()
}

/** What an import, a re-export, an `import()` or a type's `import()` names. */
function sourceOf(node: object): string | undefined {
  const { type, source, argument } = node as { type?: string } & Record<string, { value?: string } | undefined>
  return (type === 'TSImportType' ? argument : source)?.value
}

function isIn(place: string, path: string): boolean {
  return path === place || path.startsWith(`${place}/`)
}

function entryOf(folder: string, path: string): string {
  return path.slice(folder.length + 1).split('/')[0]
}

function rowOf(folder: string, path: string): number {
  return LAYERS[folder].findIndex((row) => row.split(' ').includes(entryOf(folder, path)))
}
