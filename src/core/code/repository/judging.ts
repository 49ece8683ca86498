/** Which tests decide a task, and what keeps a change from passing them by other means than mending the code. */
import type { TestReport, TestResult } from '../run-tests.ts'
import type { SuiteRun } from './run-suite.ts'

const TESTS = [
  /(^|\/)(tests?|specs?|__(tests|mocks|snapshots|fixtures)__)\/|^testing\//,
  /(^|\/)(tests?(_[^/]*)?|[^/]*_tests?|conftest)\.py$/,
  /(^|[/._-])(test|spec)(-d)?\.[cm]?[jt]sx?$|(^|\/)test-[^/]*\.[cm]?[jt]s$|\.snap$/,
]
const CONFIGS = [
  /(^|\/)(\.?pytest\.(ini|toml)|tox\.ini|setup\.(cfg|py)|pyproject\.toml|noxfile\.py|\.coveragerc|[Mm]akefile)$/,
  /(^|\/)(package\.json|[jt]sconfig[^/]*\.json|(vite|vitest|jest|babel|node)\.[^/]*|\.mocharc[^/]*|setup-?[Tt]ests?\.\w+)$/,
  /(^|\/)((site|user)customize\b|[^/]*\.(pth$|(dist|egg)-info\/))/,
  // Python would import these in place of the runner.
  /^(src\/)?(_?pytest|unittest|pluggy|py)(\.py$|\/)/,
]

export function isTestFile(path: string): boolean {
  return TESTS.some((pattern) => pattern.test(path))
}

/** Whether a file is a test or tells the runner what to do. `mentions` are texts that name such files, as the command does. */
export function isOfTheTests(path: string, mentions: string[] = []): boolean {
  const module = path.endsWith('.py') ? `${path.slice(0, -3).replaceAll('/', '.')}` : path
  const names = (text: string) =>
    text
      .split(/[\s'"=,:[\]]+/)
      .some((word) => [path, `./${path}`, module].includes(word) || word.startsWith(`${module}.`))
  return isTestFile(path) || CONFIGS.some((pattern) => pattern.test(path)) || mentions.some(names)
}

/**
 * The tests that count are those that failed `before`, and any that no longer pass. One that is skipped or gone
 * has not passed. `excused` are those that the task's own fix leaves failing.
 */
export function compared(before: SuiteRun, after: SuiteRun, command: string, excused: string[] = []): TestReport {
  const report = (results: TestResult[], problem?: string) => ({
    passed: results.filter(({ passed }) => passed).length,
    total: results.length,
    results,
    ...(problem && { problem }),
  })
  if (before.unusable) return report([], before.unusable)
  if (!before.failed) return report([], 'its tests pass before any change')
  if (before.outcomes.size === 0 && after.outcomes.size === 0)
    return report([{ name: command, passed: !after.failed }], after.limit)

  const passing = [...after.outcomes].flatMap(([name, outcome]) => (outcome === 'passed' ? name : []))
  const hasNew = passing.some((name) => !before.outcomes.has(name))
  const names = new Set([...before.outcomes.keys(), ...after.outcomes.keys()])
  for (const name of excused) names.delete(name)
  const results = [...names].flatMap((name): TestResult[] => {
    const [was, is] = [before.outcomes.get(name), after.outcomes.get(name)]
    if (is === 'failed' || is === 'unloaded') return [{ name, passed: false, error: 'failed' }]
    if (was === undefined || was === 'skipped' || (was === 'passed' && is === 'passed')) return []
    const passed = was === 'unloaded' ? hasNew : is === 'passed'
    return [{ name, passed, ...(!passed && { error: is ?? 'did not run' }) }]
  })
  // No test says why the command fails, or failed, as when it hangs or also runs a type checker.
  const isExplained = excused.length > 0 || results.some(({ passed }) => !passed)
  if (results.length === 0 || after.limit || (after.failed && !isExplained))
    results.push({ name: command, passed: !after.failed && passing.length > 0 })
  return report(results, after.limit)
}
