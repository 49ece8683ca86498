/** Makes tasks of the commits whose own tests fail before them and pass after. */
import { UserError } from '../../base/errors.ts'
import { masked } from '../../base/masking.ts'
import { git } from './files.ts'
import { isOfTheTests, isTestFile } from './judging.ts'
import { Repository, type RepositorySource } from './repository.ts'
import type { SuiteOptions } from './run-suite.ts'

export interface HistoryRequest extends SuiteOptions {
  repo: string
  testCommand?: string
  /** How far back to look. */
  commits: number
  /** How many are enough. */
  tasks: number
  onProgress?(done: number, total: number): void
}

export type HistoryTask = RepositorySource & { prompt: string; patch: string }

/** `left` counts the commits that made no task, by the reason. */
export type History = { tasks: HistoryTask[]; left: Record<string, number> }

const MOST_CHANGED = 10
const LONGEST_PATCH = 100_000
const CODE = /\.(py|[cm]?[jt]sx?)$/
const TRAILER = /^[A-Z][\w-]*-[Bb]y: .*$/gm

export async function tasksFromHistory(request: HistoryRequest): Promise<History> {
  const { folder, testCommand } = await Repository.open(request)
  const log = await git(folder, ['log', '-z', '--no-merges', `-${request.commits}`, '--format=%H %P%n%B', '--', '.'])
  const commits = log.toString().split('\0').filter(Boolean)
  const history: History = { tasks: [], left: {} }
  for (const [at, entry] of commits.entries()) {
    if (history.tasks.length >= request.tasks) break
    request.onProgress?.(at, commits.length)
    const [, commit, parent, message] = /^(\w+) (\w*)\n(.*)$/s.exec(entry) ?? []
    const made = parent ? await taskOf({ repo: folder, testCommand, commit: parent }, commit, request) : 'had no parent'
    if (typeof made === 'string') history.left[made] = (history.left[made] ?? 0) + 1
    else
      history.tasks.push({
        prompt: masked(message.replace(TRAILER, '').trim()) || 'Make the failing tests pass.',
        ...made,
      })
  }
  request.onProgress?.(commits.length, commits.length)
  return history
}

/** Or why the commit makes none. */
async function taskOf(
  start: RepositorySource,
  commit: string,
  options: SuiteOptions,
): Promise<Omit<HistoryTask, 'prompt'> | string> {
  const flags = ['--no-renames', '--no-ext-diff', '--no-textconv', '--no-color', '--src-prefix=a/', '--dst-prefix=b/']
  const diff = async (more: string[], paths: string[] = []) =>
    String(
      await git(start.repo, [
        '--literal-pathspecs',
        'diff',
        '--relative',
        ...flags,
        ...more,
        `${start.commit}`,
        commit,
        '--',
        ...paths,
      ]),
    )
  const paths = (await diff(['--name-only', '-z'])).split('\0').filter(Boolean)
  const [tests, rest] = [paths.filter((path) => isOfTheTests(path)), paths.filter((path) => !isOfTheTests(path))]
  if (!tests.some(isTestFile) || !rest.some((path) => CODE.test(path))) return 'did not change both code and tests'
  if (paths.length > MOST_CHANGED) return 'changed too much'
  const [setup, patch] = [await diff([], tests), await diff([], rest)]
  if (setup.length + patch.length > LONGEST_PATCH) return 'changed too much'
  if (/^Binary files /m.test(setup + patch)) return 'changed a file that is not text'
  if (masked(setup + patch) !== setup + patch) return 'seemed to hold a secret'

  const opened = await Repository.open({ ...start, setup })
    .then((repository) => ({ repository, changes: repository.patched(patch) }))
    .catch((error) => (error instanceof UserError ? undefined : Promise.reject(error)))
  if (!opened) return 'changed a file that is not text'
  const { repository, changes } = opened
  if (rest.some((path) => repository.read(path) === null && !repository.canCreate(path))) return 'changed a hidden file'
  const broken = await repository.judge(new Map(), options)
  if (broken.isUnusable) throw new UserError(`${broken.problem}.`)
  if (broken.total === 0) return 'had no test that failed before'
  const { passed, results, problem } = await repository.judge(changes, options)
  // With today's packages, an old commit may have tests that fail either way.
  const knownFailures = results.flatMap(({ name, passed }) => (passed ? [] : name))
  const isOld = (name: string) => name !== start.testCommand && broken.results.some((each) => each.name === name)
  if (problem) return `could not be tested (${problem.split('\n')[0]})`
  if (passed === 0 || !knownFailures.every(isOld)) return 'had tests that still failed after'
  return { ...start, setup, patch, ...(knownFailures.length > 0 && { knownFailures }) }
}
