/** The Nodes and npms that Reins is installed with, and a network that has only the registry. */
import { execFile } from 'node:child_process'
import { symlinkSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { delimiter, join } from 'node:path'
import { promisify } from 'node:util'
import { temporaryFolder } from '../support/cli.ts'

export interface Shell {
  cwd: string
  env: NodeJS.ProcessEnv
}

/** Resolves with what a command printed, and rejects with it if the command fails. */
export async function run([program, ...args]: string[], shell: Shell) {
  return promisify(execFile)(program, args, { ...shell, maxBuffer: 2 ** 26 }).catch((error) => {
    throw new Error(`${error.message}${error.stdout ?? ''}`)
  })
}

/** `npm test` leaves its settings in the environment and the checkout's programs on the path. A user has neither. */
export function userEnvironment(...path: string[]): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(
    ([name]) => !/^(npm_|NODE_ENV$|NODE_PATH$|VITEST)/.test(name) || /^npm_config_(registry|cache)$/.test(name),
  )
  const rest = (process.env.PATH ?? '').split(delimiter).filter((folder) => !folder.includes('node_modules'))
  return { ...Object.fromEntries(kept), PATH: [...path, ...rest].join(delimiter) }
}

const fetched = new Map<string, Promise<string>>()

/** The folder of a package from the registry. */
export function fetchPackage(name: string, version: number): Promise<string> {
  const spec = `${name}@${version}`
  async function install(): Promise<string> {
    const cwd = temporaryFolder({ 'package.json': '{}' })
    await run(['npm', 'install', '--ignore-scripts', spec], { cwd, env: userEnvironment() })
    return join(cwd, 'node_modules', name)
  }
  if (!fetched.has(spec)) fetched.set(spec, install())
  return fetched.get(spec) as Promise<string>
}

/** A folder for the path, with `node` and `npm` of these major versions. */
export async function toolFolder(node: number, npm: number): Promise<string> {
  const isOwn = Number.parseInt(process.versions.node, 10) === node
  const build = `node-${process.platform}-${process.arch}`
  const folder = temporaryFolder()
  symlinkSync(isOwn ? process.execPath : join(await fetchPackage(build, node), 'bin', 'node'), join(folder, 'node'))
  symlinkSync(join(await fetchPackage('npm', npm), 'bin', 'npm-cli.js'), join(folder, 'npm'))
  return folder
}

/** A proxy that refuses everything. ONNX Runtime's install script obeys these variables, and npm does not. */
export async function closedRoute() {
  const proxy = createServer((_, response) => response.writeHead(403).end())
  proxy.on('connect', (_, socket) => socket.on('error', () => {}).end('HTTP/1.1 403 Forbidden\r\n\r\n'))
  await new Promise<void>((resolve) => proxy.listen(0, '127.0.0.1', resolve))
  const address = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`
  return { env: { GLOBAL_AGENT_HTTP_PROXY: address, GLOBAL_AGENT_HTTPS_PROXY: address }, close: () => proxy.close() }
}
