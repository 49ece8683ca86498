/** What a project's tests need from this machine: its interpreters and installed packages. Nothing of it is run here. */
import { existsSync, readFileSync, realpathSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { parseJson } from '../../base/json.ts'
import { tryProgram } from '../../base/run-program.ts'
import type { Files } from './files.ts'

export interface Toolchain {
  /** Folders that the tests may read. */
  readable: string[]
  /** Where programs are looked for. */
  programs: string[]
  /** Where Python finds the packages that the user installed outside any environment. */
  packages: string[]
  /** The folders of installed packages, by their path from the project's own. */
  installed: Map<string, string>
  /** The Python that `python` stands for, where there is no such name. */
  python?: string
}

const VENVS = ['.venv', 'venv', 'env']
const WHERE_IS_PYTHON = `
import json, site, sys
print(json.dumps([sys.executable, sys.prefix, sys.base_prefix, site.getusersitepackages(), site.getuserbase()]))`

/** A prefix may be the user's home, of which nothing else is wanted. */
const partsOf = (prefix: string) => ['bin', 'lib', 'lib64', 'pyvenv.cfg'].map((part) => join(prefix, part))
const prefixOf = (program: string) => dirname(dirname(realpathSync(program)))

let usualPython: Promise<unknown> | undefined

export async function toolchainOf(folder: string, files: Files): Promise<Toolchain> {
  const installed = new Map<string, string>()
  const packages = [...files.keys()].filter((path) => basename(path) === 'package.json').map(dirname)
  for (const owner of ['.', ...packages]) addModules(installed, owner, join(folder, owner))
  for (let above = folder; above !== dirname(above) && !installed.has('../node_modules'); above = dirname(above))
    addModules(installed, '..', dirname(above))
  const node = prefixOf(process.execPath)
  const chain: Toolchain = {
    readable: [...installed.values(), ...partsOf(node), realpathSync(process.execPath)],
    programs: [dirname(realpathSync(process.execPath))],
    packages: [],
    installed,
  }

  const venv = VENVS.find((name) => ['pyvenv.cfg', 'bin/python'].every((part) => existsSync(join(folder, name, part))))
  if (venv) {
    const place = join(folder, venv)
    const [, home = '/usr/bin'] = /^home *= *(\/.*?)\s*$/m.exec(readFileSync(join(place, 'pyvenv.cfg'), 'utf8')) ?? []
    installed.set(venv, place)
    chain.readable.push(place, ...[dirname(home), prefixOf(join(place, 'bin/python'))].flatMap(partsOf))
    chain.programs.unshift(join(place, 'bin'))
    return chain
  }
  usualPython ??= tryProgram(['python3', '-I', '-c', WHERE_IS_PYTHON]).then(({ stdout }) => parseJson(stdout ?? ''))
  const found = await usualPython
  if (!Array.isArray(found)) return chain
  const [program, prefix, base, userPackages, userBase]: string[] = found
  chain.readable.push(...[prefix, base, prefixOf(program)].flatMap(partsOf))
  chain.programs.unshift(dirname(program))
  if (prefix === base && existsSync(userPackages)) {
    chain.readable.push(userPackages, join(userBase, 'bin'))
    chain.programs.push(join(userBase, 'bin'))
    chain.packages.push(userPackages)
  }
  return { ...chain, python: program }
}

/** A link of that name could lead anywhere, such as to the user's keys. */
function addModules(installed: Map<string, string>, owner: string, folder: string): void {
  const place = join(folder, 'node_modules')
  if (existsSync(place) && basename(realpathSync(place)) === 'node_modules')
    installed.set(join(owner, 'node_modules'), realpathSync(place))
}

/** The command that the project itself names, or else the usual one for the tests that it has. */
export function testCommandOf(files: Files): string | undefined {
  const read = (path: string) => (files.get(path)?.kind === 'link' ? '' : (files.get(path)?.read().toString() ?? ''))
  const paths = [...files.keys()]
  const { scripts, devDependencies } = Object(parseJson(read('package.json').replace(/^\uFEFF/, '')))
  const script = String(scripts?.test ?? '')
  // Its test script often lints or measures coverage too, or watches.
  if (devDependencies?.vitest && !/^vitest( run)? [^&|;]*$/.test(script)) return 'vitest run'
  if (script && !script.includes('no test specified')) return 'npm test'

  const python = paths.filter((path) => /(^|\/)(test[^/]*|[^/]*_test)\.py$/.test(path))
  const configs = ['pyproject.toml', 'setup.cfg', 'tox.ini', 'requirements.txt', 'requirements-dev.txt'].map(read)
  const isPytest =
    paths.some((path) => /(^|\/)(conftest\.py|pytest\.ini)$/.test(path)) ||
    configs.some((text) => text.includes('pytest')) ||
    python.some((path) => /^(async )?def test|^import pytest/m.test(read(path)))
  if (python.length > 0 && isPytest) return 'python -m pytest'
  if (python.length > 0) {
    const [top, rest] = python[0].split('/')
    const start = rest && !files.has(`${top}/__init__.py`) && /^[\w-]+$/.test(top) ? ` -s ${top}` : ''
    return `python -m unittest discover${start}`
  }
  if (paths.some((path) => /(^|\/)test\/.*\.[cm]?js$|(^|[/._-])test\.[cm]?js$/.test(path))) return 'node --test'
  return /^test *:/m.test(read('Makefile')) ? 'make test' : undefined
}
