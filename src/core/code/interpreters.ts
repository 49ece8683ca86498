import { existsSync, readdirSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { UserError } from '../base/errors.ts'
import { tryProgram } from '../base/run-program.ts'
import type { Language } from './parsing/language.ts'

export interface Interpreter {
  /** The real program, never a link or a version manager's shim, and its flags. */
  command: string[]
  /** What it has to read besides the system's libraries. */
  folders: string[]
  /** Installed packages inside those folders. They may hold a benchmark's answers. */
  hidden: string[]
  /** The installed packages, or whole folders of them, that it may read all the same. */
  packages: string[]
  /** Where the harness is to look for those. */
  paths: string[]
  extension: string
}

const WHERE_IS_PYTHON = `
import json, os, site, sys, sysconfig
assert sys.version_info >= (3, 9)
user = [site.getusersitepackages()] if sys.base_prefix in site.PREFIXES else []
paths = [os.path.realpath(path) for path in user + sys.path if path.endswith("-packages") and os.path.isdir(path)]
print(json.dumps([os.path.realpath(sys._base_executable), sys.base_prefix, sysconfig.get_path("stdlib"), *paths]))`

/** Tests lean on these whatever the task, so importing one says nothing of what the code may use. */
const FOR_TESTS = ['numpy', 'pytest']

let python: Promise<Interpreter> | undefined

export async function interpreterOf(language: Language): Promise<Interpreter> {
  if (language !== 'python') return findNode()
  python ??= findPython()
  return python
}

/**
 * For the code under test. Of the installed packages it gets numpy, and the rest only if `task`, the source that
 * came with the task, imports one of them.
 */
export function narrowedFor(task: string, interpreter: Interpreter): Interpreter {
  const installed = (name: string) =>
    interpreter.paths.flatMap((path) => [join(path, name), join(path, `${name}.py`)]).filter(existsSync)
  const imported = Array.from(
    task.matchAll(/^[ \t]*(?:from (\w+)|import ([\w., ]+))/gm),
    ([, one, list]) => one ?? list,
  )
  const names = imported.flatMap((list) => list.split(',').flatMap((each) => /\w+/.exec(each)?.[0] ?? []))
  if (names.some((name) => !FOR_TESTS.includes(name) && installed(name).length > 0)) return interpreter
  return { ...interpreter, packages: ['numpy', 'numpy.libs'].flatMap(installed) }
}

function findNode(): Interpreter {
  const program = realpathSync(process.execPath)
  const libraries = join(program, '..', '..', 'lib')
  // Most builds are one file. Those of conda and Homebrew keep shared libraries beside it.
  const shared = existsSync(libraries) && readdirSync(libraries).some((file) => /^lib(node|uv)\./.test(file))
  return {
    command: [program, '--max-old-space-size=256', '--no-warnings'],
    folders: shared ? [libraries] : [],
    hidden: [join(libraries, 'node_modules')],
    packages: [],
    paths: [],
    extension: 'mjs',
  }
}

async function findPython(): Promise<Interpreter> {
  try {
    const { stdout } = await tryProgram(['python3', '-I', '-c', WHERE_IS_PYTHON])
    const [program, prefix, standardLibrary, ...paths]: string[] = JSON.parse(stdout)
    return {
      command: [program, '-S', '-B'],
      folders: [join(prefix, 'lib'), standardLibrary],
      hidden: [join(standardLibrary, 'site-packages'), ...paths],
      packages: paths,
      paths,
      extension: 'py',
    }
  } catch {
    python = undefined
    throw new UserError('Running Python code needs Python 3.9 or later. Install it so that python3 is on the PATH.')
  }
}
