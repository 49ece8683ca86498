/** The Python that has TRL: a virtual environment that Reins makes, or one that it has been shown. */
import { existsSync, mkdirSync, readFileSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { messageOf, UserError } from '../../../core/base/errors.ts'
import { writeWhole } from '../../../core/base/files.ts'
import { homePath } from '../../../core/base/home.ts'
import { parseJson } from '../../../core/base/json.ts'
import { packagePath } from '../../../core/base/package.ts'
import { resolvePath } from '../../../core/base/paths.ts'
import { runProgram } from '../../../core/base/run-program.ts'
import { readGpus } from '../../../core/compute/setup/gpus.ts'
import type { Backend, Installation } from '../../../core/contracts/index.ts'

const INSTALL = 'Run: reins engine install trl'
const OLDEST_PYTHON = '3.11'

/** Prints the version of each package that is named, or null. It imports none of them, so it is quick. */
const LIST_VERSIONS = `import importlib.metadata as m, json, sys
print(json.dumps({name: next((found.version for found in m.distributions(name=name)), None) for name in sys.argv[1:]}))`

const CHECK_COMPILER = `import os, shutil, sys, sysconfig
if not any(map(shutil.which, [os.environ.get("CC", "gcc"), "clang"])): sys.exit("There is no C compiler.")
if not os.path.exists(sysconfig.get_path("include") + "/Python.h"): sys.exit("There is no Python.h.")`

/** Only nf4 needs it, so an environment that is adopted may lack it. */
const OPTIONAL = ['bitsandbytes']

interface Installed {
  python: string
  versions: Record<string, string>
}

const recordFile = () => homePath('trl', 'installed.json')
export const pythonFile = (name: string) => packagePath('src/plugins/trainers/trl/python', name)

function installed(): Installed {
  const record = existsSync(recordFile()) && parseJson(readFileSync(recordFile(), 'utf8'))
  if (!record) throw new UserError(`TRL is not installed. ${INSTALL}`)
  const { python, versions } = record as Installed
  if (!existsSync(python)) throw new UserError(`TRL's Python, ${python}, is gone. ${INSTALL}`)
  return { python, versions }
}

export const findPython = (): string => installed().python

export const isInstalled = (): boolean => existsSync(recordFile())

export async function status(): ReturnType<Backend['status']> {
  try {
    const { python, versions } = installed()
    if ((await readGpus()).length > 0) await refuseWithoutCompiler(python)
    return {
      available: true,
      reason: `TRL ${versions.trl} on PyTorch ${versions.torch}, for --backend trl (${python})`,
    }
  } catch (error) {
    return { available: false, reason: messageOf(error) }
  }
}

/** On a GPU, TRL's loss runs on Triton, which compiles a small C module at its first use. */
async function refuseWithoutCompiler(python: string): Promise<void> {
  const remedy = 'Triton needs it on a GPU. On Debian or Ubuntu, run: apt install gcc python3-dev'
  await runProgram([python, '-c', CHECK_COMPILER], remedy)
}

export async function install({ from, say }: Installation): Promise<void> {
  const requirements = pythonFile('requirements.txt')
  const python = from === undefined ? await makeEnvironment(requirements, say) : pythonIn(resolvePath(from))
  const pins = readFileSync(requirements, 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.split('=='))
  const names = pins.map(([name]) => name)
  const printed = await runProgram([python, '-c', LIST_VERSIONS, ...names], 'Give --from a Python or its environment.')
  const versions = parseJson(printed.trim().split('\n').at(-1) ?? '') as Installed['versions'] | undefined
  if (!versions) throw new UserError(`${python} is not a Python. Give --from one, or a virtual environment.`)
  const mend = `${python} -m pip install -r ${requirements}`
  const missing = names.filter((name) => !versions[name] && !OPTIONAL.includes(name))
  if (missing.length > 0) throw new UserError(`${python} lacks ${missing.join(', ')}. Run: ${mend}`)
  // What follows a + names the build, such as cu128.
  const others = pins.filter(([name, pin]) => versions[name] && versions[name].split('+')[0] !== pin)
  if (others.length > 0) {
    const listed = others.map(([name, pin]) => `${name} ${versions[name]} (not ${pin})`).join(', ')
    say(`Warning: Reins was tested with other versions than ${listed}. If a run fails: ${mend}`)
  }
  mkdirSync(dirname(recordFile()), { recursive: true })
  writeWhole(recordFile(), JSON.stringify({ python, versions } satisfies Installed))
}

async function makeEnvironment(requirements: string, say: Installation['say']): Promise<string> {
  const folder = homePath('trl', 'venv')
  const remedy = `It takes Python ${OLDEST_PYTHON} or later with venv, as python3. Or adopt an environment with --from.`
  const check = `import sys; sys.exit(sys.version_info < (${OLDEST_PYTHON.split('.')}) and "it is " + sys.version.split()[0] + ".")`
  await runProgram(['python3', '-c', check], remedy)
  await runProgram(['python3', '-m', 'venv', folder], remedy)
  const python = pythonIn(folder)
  say(`Installing PyTorch and TRL into ${folder}. That is several gigabytes.`)
  await runProgram([python, '-m', 'pip', 'install', '--quiet', '-r', requirements], 'Mend that, and run this again.')
  return python
}

/** Links are not followed, since the Python that one points to is outside its virtual environment. */
function pythonIn(path: string): string {
  const python = statSync(path, { throwIfNoEntry: false })?.isDirectory() ? join(path, 'bin', 'python') : path
  if (existsSync(python)) return python
  throw new UserError(`There is no Python at ${python}. Give --from one, or a virtual environment.`)
}
