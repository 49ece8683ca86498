/** The files of a project as git sees them: those of its folder that are not ignored, or those of one commit. */
import { existsSync, lstatSync, mkdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { UserError } from '../../base/errors.ts'
import { inFigures } from '../../base/limits.ts'
import { ownCache, staysInside } from '../../base/paths.ts'

export interface ProjectFile {
  kind: 'file' | 'program' | 'link'
  size: number
  /** Of a link, what it points to. */
  read(): Buffer
}

export type Files = Map<string, ProjectFile>

const MOST_FILES = 100_000
const MOST_BYTES = 2 ** 30
/** Installed or made by tools, and left out even where nothing ignores them. */
const NOT_SOURCE = ['node_modules', '__pycache__', '.venv', '.tox', '.pytest_cache', '.reins', '.hg', '.svn']
/** Ignored as a rule, and yet a Python package cannot be imported without them. */
const BUILT = ['*.so', '*_version.py', '*.egg-info/*']
const KINDS: Record<string, ProjectFile['kind']> = { 100644: 'file', 100755: 'program', 120000: 'link' }

/** A repository's own config may name programs, so none of those is run. */
export async function git(folder: string, args: string[], input?: string): Promise<Buffer> {
  const { execa } = await import('execa')
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_')))
  const safely = ['-c', 'core.fsmonitor=false', '-c', 'log.showSignature=false', '-c', 'protocol.allow=never']
  const { failed, code, stdout, stderr } = await execa('git', [...safely, '-C', folder, ...args], {
    ...{ env, extendEnv: false, input: input ?? '', encoding: 'buffer', stripFinalNewline: false },
    ...{ maxBuffer: MOST_BYTES, reject: false, cleanup: false },
  })
  if (code === 'ENOENT') throw new UserError('Working on a repository needs git. Install it, and try again.')
  if (failed) throw new UserError(`git cannot read ${folder}: ${Buffer.from(stderr).toString().trim().split('\n')[0]}`)
  return Buffer.from(stdout.buffer, stdout.byteOffset, stdout.length)
}

const namesIn = (listed: Buffer) => listed.toString().split('\0').filter(Boolean)

export async function filesIn(folder: string): Promise<Files> {
  const venvs = ['venv', 'env'].filter((name) => existsSync(join(folder, name, 'pyvenv.cfg')))
  const excluded = [...NOT_SOURCE, ...venvs.map((name) => `/${name}`)].map((name) => `--exclude=${name}`)
  const listing = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', ...excluded]
  let paths = await git(folder, listing).then(namesIn, () => [])
  // It is in no repository, or in one that ignores it. Its own .gitignore files count all the same.
  if (paths.length === 0) paths = namesIn(await git(folder, [...asRepository(), ...listing]))
  refuseLarge(folder, paths.length, 0)
  const files: Files = new Map()
  for (const path of paths) {
    const place = join(folder, path)
    if (lstatSync(place, { throwIfNoEntry: false })?.isDirectory())
      for (const [inner, file] of await filesIn(place)) files.set(join(path, inner), file)
    else addFrom(folder, path, files)
  }
  refuseLarge(folder, files.size, sizeOf(files))
  return files
}

/** The tests get these, and no model does. */
export async function builtFilesIn(folder: string): Promise<Files> {
  const skipped = [...NOT_SOURCE, 'site-packages', 'build'].map((name) => `--exclude=${name}`)
  const paths = namesIn(
    await git(folder, [...asRepository(), 'ls-files', '-z', '--others', ...skipped, '--', ...BUILT]),
  )
  const files: Files = new Map()
  for (const path of paths) addFrom(folder, path, files)
  return files
}

function addFrom(folder: string, path: string, files: Files): void {
  const place = join(folder, path)
  const stats = lstatSync(place, { throwIfNoEntry: false })
  if (stats?.isSymbolicLink()) files.set(path, { kind: 'link', size: 0, read: () => readlinkSync(place, 'buffer') })
  else if (stats?.isFile())
    files.set(path, {
      kind: stats.mode & 0o100 ? 'program' : 'file',
      size: stats.size,
      read: () => readFileSync(place),
    })
}

/** The flags that let git list any folder, through an empty repository of Reins' own. */
function asRepository(): string[] {
  const empty = ownCache('empty.git')
  for (const part of ['objects', 'refs']) mkdirSync(join(empty, part), { recursive: true })
  if (!existsSync(join(empty, 'HEAD'))) writeFileSync(join(empty, 'HEAD'), 'ref: refs/heads/main\n')
  return [`--git-dir=${empty}`, '--work-tree=.']
}

export async function filesAt(folder: string, commit: string): Promise<Files> {
  const entries = namesIn(await git(folder, ['ls-tree', '-r', '-l', '-z', '--end-of-options', commit])).flatMap(
    (line) => {
      const [, mode, id, size, path] = /^(\d+) blob (\w+) +(\d+)\t(.*)$/s.exec(line) ?? []
      return path && staysInside(path) ? { kind: KINDS[mode] ?? 'file', id, size: Number(size), path } : []
    },
  )
  refuseLarge(folder, entries.length, sizeOf(entries))
  const all = await git(folder, ['cat-file', '--batch'], entries.map(({ id }) => `${id}\n`).join(''))
  let end = -1
  return new Map(
    entries.map(({ path, kind, size }) => {
      const start = all.indexOf('\n', end + 1) + 1
      end = start + size
      return [path, { kind, size, read: () => all.subarray(start, start + size) }]
    }),
  )
}

function sizeOf(files: { values(): Iterable<{ size: number }> }): number {
  return [...files.values()].reduce((total, { size }) => total + size, 0)
}

function refuseLarge(folder: string, files: number, bytes: number): void {
  if (files <= MOST_FILES && bytes <= MOST_BYTES) return
  throw new UserError(
    `${folder} has more than ${files > MOST_FILES ? `${inFigures(MOST_FILES)} files` : '1 GB'} that git does not ignore. Name a folder inside it, or add its data to .gitignore.`,
  )
}
