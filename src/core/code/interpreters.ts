import { execFile } from 'node:child_process'
import { existsSync, readdirSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { UserError } from '../errors.ts'
import type { Language } from './language.ts'

export interface Interpreter {
  /** The real program, never a link or a version manager's shim, and its flags. */
  command: string[]
  /** What it has to read besides the system's libraries. */
  folders: string[]
  /** Installed packages inside those folders. They may hold a benchmark's answers. */
  hidden: string[]
  extension: string
}

const WHERE_IS_PYTHON = `
import json, os, sys, sysconfig
assert sys.version_info >= (3, 9)
print(json.dumps([os.path.realpath(sys._base_executable), sys.base_prefix, sysconfig.get_path("stdlib")]))`

let python: Promise<Interpreter> | undefined

export async function interpreterOf(language: Language): Promise<Interpreter> {
  if (language === 'javascript') return findNode()
  python ??= findPython()
  return python
}

function findNode(): Interpreter {
  const program = realpathSync(process.execPath)
  const libraries = join(program, '..', '..', 'lib')
  // Most builds are one file. Those of conda and Homebrew keep shared libraries beside it.
  const shared = existsSync(libraries) && readdirSync(libraries).some((file) => /^lib(node|uv)\./.test(file))
  return {
    command: [program, '--max-old-space-size=256'],
    folders: shared ? [libraries] : [],
    hidden: [join(libraries, 'node_modules')],
    extension: 'mjs',
  }
}

async function findPython(): Promise<Interpreter> {
  try {
    const { stdout } = await promisify(execFile)('python3', ['-I', '-S', '-c', WHERE_IS_PYTHON])
    const [program, prefix, standardLibrary]: string[] = JSON.parse(stdout)
    return {
      command: [program, '-S', '-B'],
      folders: [join(prefix, 'lib'), standardLibrary],
      hidden: [join(standardLibrary, 'site-packages')],
      extension: 'py',
    }
  } catch {
    python = undefined
    throw new UserError('Running Python code needs Python 3.9 or later. Install it so that python3 is on the PATH.')
  }
}
