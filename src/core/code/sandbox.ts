/**
 * Keeps generated code from the network, the environment and the user's files: bubblewrap on Linux, sandbox-exec on
 * macOS. The kernel is shared, so this does not stop code that exploits a bug in it.
 */
import { existsSync, realpathSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { UserError } from '../base/errors.ts'
import { packagePath } from '../base/package.ts'
import { tryProgram } from '../base/run-program.ts'
import { type Interpreter, interpreterOf } from './interpreters.ts'
import { FILTER_FD, type Launch, startLimited } from './limits.ts'
import { hostFacts, remedyFor } from './remedy.ts'
import { callFilter } from './seccomp.ts'

export interface SandboxStatus {
  available: boolean
  reason: string
}

const LINUX_LIBRARIES = [
  ...['/lib', '/lib64', '/usr/lib', '/usr/lib64', '/usr/local/lib'],
  ...['/usr/share/nodejs', '/etc/ld.so.cache', '/etc/alternatives'],
]
const MACOS_LIBRARIES = [
  ...['/usr/lib', '/System/Library', '/System/Volumes/Preboot/Cryptexes', '/private/var/db/dyld'],
  ...['/Library/Frameworks', '/opt/homebrew/Cellar', '/usr/local/Cellar', '/dev/null', '/dev/urandom'],
]
const FOR_PROJECTS = [
  ...['/bin', '/usr/bin', '/usr/libexec', '/usr/share', '/usr/include', '/usr/local/bin'],
  ...['/etc/hosts', '/etc/passwd', '/etc/group', '/etc/nsswitch.conf', '/etc/ssl/certs', '/etc/mime.types'],
]
const SCRATCH_BYTES = 16 * 2 ** 20

export const harnessPath = (...parts: string[]) => packagePath('src/core/code/harness', ...parts)

let status: Promise<SandboxStatus> | undefined
/** Before version 0.7, bubblewrap cannot give a scratch folder a size. */
let takesSize = true

/** Finds out by starting one, since a container or a security policy can forbid what is installed. */
export function sandboxStatus(): Promise<SandboxStatus> {
  status ??= probe()
  return status
}

/** How to start an interpreter: in the sandbox wherever there is one, and bare only if the user has opted in. */
export async function launchOf(interpreter: Interpreter, args: string[], allowUnsandboxed = false): Promise<Launch> {
  return (await hasSandbox(allowUnsandboxed))
    ? sandboxed(interpreter, args)
    : { command: [...interpreter.command, ...args] }
}

export interface ProjectPlaces {
  /** All that it may write to. */
  scratch: string
  /** The project's copy, inside `scratch`. */
  copy: string
  /** The copy shows there too, for packages that were installed as links to the project. */
  original: string
  readable: string[]
}

/** Likewise for a project's test command, which may start other programs. */
export async function projectLaunchOf(
  command: string[],
  places: ProjectPlaces,
  allowUnsandboxed = false,
): Promise<Launch> {
  if (!(await hasSandbox(allowUnsandboxed))) return { command }
  const { scratch, copy, original } = places
  const libraries = process.platform === 'darwin' ? MACOS_LIBRARIES : LINUX_LIBRARIES
  const all = [...new Set([...libraries, ...FOR_PROJECTS, ...places.readable, harnessPath('project')])].filter(
    existsSync,
  )
  if (process.platform === 'darwin') {
    const own = `(allow process-fork signal) (allow file-read* file-write* ${under([scratch, '/dev/null'])})`
    return {
      command: ['/usr/bin/sandbox-exec', '-p', `${seatbelt(all, [original], places.readable)} ${own}`, ...command],
    }
  }
  const isInside = (path: string) => path.startsWith(`${original}/`)
  // One that lies in another is there already, and may be a link, which cannot be mounted on.
  const outermost = (paths: string[]) => paths.filter((path) => !paths.some((other) => path.startsWith(`${other}/`)))
  const bound = (paths: string[]) => outermost(paths).flatMap((path) => ['--ro-bind', path, path])
  return {
    filter: callFilter(true),
    command: [
      ...isolation(),
      ...bound(all.filter((path) => !isInside(path))),
      ...['--bind', scratch, scratch, '--bind', copy, original],
      ...bound(all.filter(isInside)),
      ...['--chdir', copy, ...command],
    ],
  }
}

async function hasSandbox(allowUnsandboxed: boolean): Promise<boolean> {
  const { available, reason } = await sandboxStatus()
  if (available || allowUnsandboxed) return available
  throw new UserError(
    `There is no sandbox to run code in: ${reason}. To run it with your files and network in reach, set allowUnsandboxed=true.`,
  )
}

async function probe(): Promise<SandboxStatus> {
  const missing = (reason: string) => ({ available: false, reason })
  const name = process.platform === 'darwin' ? 'sandbox-exec' : 'bubblewrap'
  if (process.platform !== 'darwin') {
    if (process.platform !== 'linux' || !callFilter()) return missing('it needs macOS, or Linux on x64 or arm64')
    if (!findBubblewrap()) return missing('bubblewrap is missing (install it, as with: sudo apt install bubblewrap)')
    takesSize = String((await tryProgram([findBubblewrap() ?? 'bwrap', '--help'])).stdout).includes('--size')
  }
  const { failed, stderr } = await startLimited(sandboxed(await interpreterOf('javascript'), ['-e', '0'])).ended
  if (!failed) return { available: true, reason: name }
  const remedy = name === 'bubblewrap' ? remedyFor(hostFacts()) : undefined
  return missing(
    `${name} cannot start here (${stderr.trim().split('\n')[0] || 'it gave no reason'})${remedy ? `. ${remedy}` : ''}`,
  )
}

function findBubblewrap(): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => folder.startsWith('/'))
  return folders.map((folder) => join(folder, 'bwrap')).find(existsSync)
}

function sandboxed({ command, folders, hidden, packages }: Interpreter, args: string[]): Launch {
  const isMac = process.platform === 'darwin'
  const readable = [...(isMac ? MACOS_LIBRARIES : LINUX_LIBRARIES), ...folders, command[0]].filter(existsSync)
  // Reins may be installed among the libraries, and its own data holds hidden tests and solutions.
  const secret = [...hidden, packagePath('data')].filter(existsSync).map((path) => realpathSync(path))
  const open = [harnessPath(), ...packages]
  return isMac
    ? { command: ['/usr/bin/sandbox-exec', '-p', seatbelt(readable, secret, open), ...command, ...args] }
    : {
        command: [...bubblewrap(readable, secret, open), ...command, ...args],
        filter: callFilter(),
        writes: takesSize ? undefined : 4 * SCRATCH_BYTES,
      }
}

function bubblewrap(readable: string[], secret: string[], open: string[]): string[] {
  // A folder can show up under two names, as /usr/lib does under /lib.
  const masked = new Set(
    readable.flatMap((folder) => {
      const real = realpathSync(folder)
      return secret.filter((path) => path.startsWith(`${real}/`)).map((path) => folder + path.slice(real.length))
    }),
  )
  return [
    ...isolation(SCRATCH_BYTES),
    ...['--chdir', '/tmp'],
    ...readable.flatMap((path) => ['--ro-bind', path, path]),
    ...[...masked].flatMap((path) => ['--tmpfs', path]),
    ...open.flatMap((path) => ['--ro-bind', path, path]),
    ...[...masked, '/proc', '/dev', '/'].flatMap((path) => ['--remount-ro', path]),
  ]
}

function isolation(scratchBytes = 2 ** 30): string[] {
  return [
    findBubblewrap() ?? 'bwrap',
    ...['--unshare-all', '--cap-drop', 'ALL', '--die-with-parent', '--new-session', '--seccomp', `${FILTER_FD}`],
    ...['--proc', '/proc', '--dev', '/dev', ...(takesSize ? ['--size', `${scratchBytes}`] : []), '--tmpfs', '/tmp'],
  ]
}

const under = (paths: string[]) =>
  paths.flatMap((path) => (existsSync(path) ? `(subpath ${JSON.stringify(realpathSync(path))})` : [])).join(' ')

/** Of the rules that match, the last one holds. Forking, writing and the network are never allowed. */
function seatbelt(readable: string[], secret: string[], open: string[]): string {
  return `(version 1) (deny default)
    (allow process-exec file-read-metadata)
    (allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "kern.os") (sysctl-name "kern.version" "kern.hostname"))
    (allow file-read* (literal "/") ${under(readable)})
    (deny file-read-data ${under(secret)})
    (allow file-read-data ${under(open)})`
}
