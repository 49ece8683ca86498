import { lstatSync, realpathSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { UserError } from '../../base/errors.ts'
import { isSecretFile, masked, secretsIn, unmasked } from '../../base/masking.ts'
import { resolvePath } from '../../base/paths.ts'
import type { TestReport } from '../run-tests.ts'
import { builtFilesIn, type Files, filesAt, filesIn, type ProjectFile } from './files.ts'
import { compared, isOfTheTests, isTestFile } from './judging.ts'
import { type Changes, changesIn, isOrdinaryPath, textIn } from './patch.ts'
import { runSuite, type SuiteOptions, type SuiteRun } from './run-suite.ts'
import { testCommandOf } from './toolchain.ts'

export interface RepositorySource {
  repo: string
  /** Without one, it is found in the project. */
  testCommand?: string
  /** In place of the folder's files as they are now. Its installed packages are used either way. */
  commit?: string
  /** A diff that is applied first, such as one that adds the tests or plants a bug. */
  setup?: string
  /** Tests that fail whatever is done. */
  knownFailures?: string[]
}

/** `output` is the end of what the tests printed. With `isUnusable`, no change to the code can make them run. */
export type SuiteReport = TestReport & { output: string; isUnusable?: boolean }

const LARGEST_READ = 2 ** 20
const FILES_AT_ONCE = 200
const OUTPUT_SHOWN = 3000
const RUNNER_CONFIG = /^(vite|vitest|jest)\.config\.\w+$/

/** A project as agents may see it: without its ignored files and secrets. It never writes to the folder. */
export class Repository {
  readonly testCommand: string
  /** Those that can be read, in order. */
  readonly paths: string[]
  /** A file stays as it was first read, so that an edit is made to what the agent saw. */
  private readonly seen = new Map<string, string | null>()
  private before?: Promise<SuiteRun>
  private secrets?: Promise<string[]>

  static async open(source: RepositorySource): Promise<Repository> {
    const given = resolvePath(source.repo)
    if (!statSync(given, { throwIfNoEntry: false })?.isDirectory())
      throw new UserError(`There is no folder at ${given}. Name the project's own.`)
    const folder = realpathSync(given)
    if (folder === homedir() || folder === dirname(folder))
      throw new UserError(`${folder} holds more than a project. Name the project's own folder.`)
    const files = await (source.commit ? filesAt(folder, source.commit) : filesIn(folder))
    const read = (path: string) => rawIn(files, path)
    return new Repository(folder, withChanges(files, changesIn(source.setup ?? '', read)), source)
  }

  private constructor(
    readonly folder: string,
    private readonly files: Files,
    private readonly source: RepositorySource,
  ) {
    const command = source.testCommand?.trim() || testCommandOf(files)
    if (!command) throw new UserError(`Found no tests in ${folder}. Give the command that runs them, as testCommand.`)
    this.testCommand = command
    this.paths = [...files].flatMap(([path, { kind }]) => (kind === 'link' || isSecretFile(path) ? [] : path)).sort()
  }

  /** Nothing for a file that is not there, is hidden, or is not text of a megabyte at most. */
  read(path: string): string | null {
    if (!this.seen.has(path)) {
      const raw = isSecretFile(path) ? null : rawIn(this.files, path)
      this.seen.set(path, raw && masked(raw))
    }
    return this.seen.get(path) ?? null
  }

  /** Whether a file that cannot be read may be made. */
  canCreate(path: string): boolean {
    if (!isOrdinaryPath(this.folder, path) || this.files.has(path)) return false
    if (this.paths.some((other) => other.startsWith(`${path}/`))) return false
    for (let above = dirname(path); above !== '.'; above = dirname(above)) if (this.files.has(above)) return false
    // One that is on the disk and is not listed is ignored.
    const { commit, setup } = this.source
    return Boolean(commit || setup) || !lstatSync(join(this.folder, path), { throwIfNoEntry: false })
  }

  /** Each readable file that holds `text`, whatever its case. */
  async *filesWith(text: string): AsyncIterable<string> {
    const wanted = text.toLowerCase()
    for (const [at, path] of this.paths.entries()) {
      if (at % FILES_AT_ONCE === 0) await nextTurn()
      if (rawIn(this.files, path)?.toLowerCase().includes(wanted)) yield path
    }
  }

  /** What a unified diff would change. */
  patched(diff: string): Changes {
    const raw = (path: string) => rawIn(this.files, path)
    const changes = [...changesIn(diff, raw)]
    return new Map(changes.map(([path, text]) => [path, text && masked(text, secretsIn(raw(path) ?? ''))]))
  }

  /** Whether it is a test, or tells the runner what to do. */
  isOfTheTests(path: string): boolean {
    const configs = this.paths.filter((each) => RUNNER_CONFIG.test(each)).map((each) => this.read(each) ?? '')
    const setups = configs.flatMap((text) => text.match(/(setupFiles|globalSetup)\w*\s*:\s*(\[[^\]]*|\S+)/g) ?? [])
    const script = /"test"\s*:\s*"[^\n]*/.exec(this.read('package.json') ?? '') ?? []
    return isOfTheTests(path, [this.testCommand.replace(/--cov[= ]\S+/g, ''), ...script, ...setups])
  }

  /** Runs the tests as the changes leave them. */
  async test(changes: Changes, options: SuiteOptions = {}): Promise<SuiteReport> {
    const run = await this.run(changes, options)
    const results = [...run.outcomes].flatMap(([name, outcome]) =>
      outcome === 'skipped' ? [] : { name, passed: outcome === 'passed' },
    )
    if (results.length === 0 || (run.failed && results.every(({ passed }) => passed)))
      results.push({ name: this.testCommand, passed: !run.failed })
    const failing = results.filter(({ passed }) => !passed)
    const counts = run.unusable
      ? { passed: 0, total: 0 }
      : { passed: results.length - failing.length, total: results.length }
    const problem = run.unusable ?? run.limit
    return this.withOutput({ ...counts, results: failing, ...(problem && { problem }) }, run)
  }

  /** Runs the original tests, under the original config, and compares them with how they were before the changes. */
  async judge(changes: Changes, options: SuiteOptions = {}): Promise<SuiteReport> {
    // Episodes share this run, so none of them may cancel it.
    this.before ??= this.run(new Map(), { ...options, signal: undefined })
    const before = await this.before.catch((error) => {
      this.before = undefined
      throw error
    })
    const owners = [...new Set([...before.outcomes.keys()].map((name) => name.split('::')[0]))]
    const isOwner = (path: string) =>
      !this.testCommand.includes('doctest') && isOfTheTests(path, owners.filter(isClass))
    const counted = new Map([...changes].filter(([path]) => !this.isOfTheTests(path) && !isOwner(path)))
    const after = counted.size > 0 && before.failed && !before.unusable ? await this.run(counted, options) : before
    return this.withOutput(compared(before, after, this.testCommand, this.source.knownFailures), after)
  }

  private async run(changes: Changes, options: SuiteOptions): Promise<SuiteRun> {
    const real = [...changes].map(
      ([path, text]) => [path, text && unmasked(text, rawIn(this.files, path) ?? '')] as const,
    )
    // Tests may bring keys of their own to test with.
    const own = [...this.files].filter(([path]) => !isSecretFile(path) || (isTestFile(path) && !/\.env/.test(path)))
    const files = withChanges(new Map([...(await builtFilesIn(this.folder)), ...own]), new Map(real))
    return runSuite(this.folder, files, this.testCommand, options)
  }

  private async withOutput(report: TestReport, { output, failed, unusable }: SuiteRun): Promise<SuiteReport> {
    this.secrets ??= failed ? this.findSecrets() : undefined
    const secrets = (await this.secrets) ?? []
    const hide = (text: string) => masked(masked(text, secrets))
    return {
      ...report,
      results: report.results.map((result) => ({ ...result, name: hide(result.name) })),
      output: failed ? hide(output).slice(-OUTPUT_SHOWN) : '',
      ...(unusable && { isUnusable: true }),
    }
  }

  /** A failing test may print any of them. */
  private async findSecrets(): Promise<string[]> {
    const found = new Set<string>()
    for await (const path of this.filesWith(''))
      for (const each of secretsIn(rawIn(this.files, path) ?? '')) found.add(each)
    return [...found].sort((one, other) => other.length - one.length)
  }
}

/** As `checks.CheckSum`, whose module is a test whatever its name. A doctest's owner is the code itself. */
const isClass = (owner: string) => /\.[A-Z]\w*$/.test(owner)

function rawIn(files: Files, path: string): string | null {
  const file = files.get(path)
  if (!file || file.kind === 'link' || file.size > LARGEST_READ) return null
  try {
    return textIn(file.read()) ?? null
  } catch {
    // It was deleted or locked since the files were listed.
    return null
  }
}

function withChanges(files: Files, changes: Changes): Files {
  for (const [path, text] of changes) {
    const bytes = Buffer.from(text ?? '')
    const kind: ProjectFile['kind'] = files.get(path)?.kind === 'program' ? 'program' : 'file'
    if (text === null) files.delete(path)
    else files.set(path, { kind, size: bytes.length, read: () => bytes })
  }
  return files
}
