/** Finds the npm packages of engines. npm drops one whose install script fails, so each can also live in the user's home. */
import { existsSync, mkdirSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { homePath } from '../../home.ts'
import { packagePath } from '../../package.ts'
import { runProgram } from '../../run-program.ts'

export type EnginePackage = 'onnxruntime-node' | '@tensorflow/tfjs-node-gpu'

const requireHere = createRequire(packagePath('package.json'))

export function packageFolder(name: EnginePackage): string | undefined {
  return [...(requireHere.resolve.paths(name) ?? []), homePath('packages', 'node_modules')]
    .map((modules) => join(modules, name))
    .find((folder) => existsSync(join(folder, 'package.json')))
}

export function versionIn(folder: string): string {
  return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')).version
}

/** Returns the package's folder, having installed it if need be. Its scripts stay off: they download from elsewhere. */
export async function installPackage(name: EnginePackage, say: (text: string) => void): Promise<string> {
  const present = packageFolder(name)
  if (present) return present
  const { dependencies, optionalDependencies } = requireHere('./package.json')
  const prefix = homePath('packages')
  const wanted = `${name}@${dependencies[name] ?? optionalDependencies[name]}`
  say(`Installing ${wanted} in ${prefix}`)
  mkdirSync(prefix, { recursive: true })
  await runProgram(
    ['npm', 'install', '--ignore-scripts', '--no-audit', '--no-fund', '--prefix', prefix, wanted],
    'Check that npm can reach its registry.',
  )
  return join(prefix, 'node_modules', name)
}
