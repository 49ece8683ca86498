/** Published packages, as inputs that were not made for Reins. */
import { execFileSync } from 'node:child_process'
import { mkdirSync } from 'node:fs'

export const fromNpm = (folder: string, release: string): void => unpack(folder, ['npm', 'pack', release])

/** Its source, with tests and docs. */
export function fromPypi(folder: string, name: string, version: string): void {
  unpack(folder, ['python3', '-m', 'pip', 'download', '--no-deps', '--no-binary', name, `${name}==${version}`])
}

function unpack(folder: string, [program, ...args]: string[]): void {
  mkdirSync(folder, { recursive: true })
  execFileSync(program, args, { cwd: folder, stdio: 'ignore' })
  execFileSync('sh', ['-c', 'tar xzf *gz --strip-components 1 && rm *gz'], { cwd: folder })
}
