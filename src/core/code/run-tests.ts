import { z } from 'zod'
import { parseJson } from '../base/json.ts'
import { interpreterOf, narrowedFor } from './interpreters.ts'
import { planOf } from './js-steps.ts'
import type { Limited } from './limits.ts'
import type { Language } from './parsing/language.ts'
import { runCases } from './run-cases.ts'
import { inSandbox, runnable, type SandboxOptions } from './run-code.ts'
import { withoutTypes } from './script.ts'

export type TestResult = { name: string; passed: boolean; error?: string }

export type TestReport = {
  passed: number
  /** 0 is no verdict: there were no tests, or they were at fault. */
  total: number
  results: TestResult[]
  /** One line on why the tests did not all get to run. */
  problem?: string
}

export interface TestRequest {
  language: Language
  code: string
  /** Source text: assertions, test functions, or a `check(candidate)`. */
  tests: string
  entryPoint?: string
  /** The code is a whole program, and `tests` is a JSON list of `{input, output}` for its standard streams. */
  stdin?: boolean
  /** Given code. The tests get a copy of their own, so an answer cannot redefine a helper that they rely on. */
  preamble?: string
  /** The task's reference solution. It is never run, but the code may import the packages that it does. */
  solution?: string
}

const line = z.string().transform((text) => text.replace(/\s+/g, ' ').trim().slice(0, 300))
/** What the tests' process says: first the names, then a verdict for each in order, or else why it stopped. */
const statement = z.union([
  z.object({ names: z.array(line) }),
  z.object({ passed: z.boolean(), error: line.optional(), skipped: z.boolean().optional() }),
  z.object({ problem: line }),
  z.object({ broken: line }),
])

/** Runs tests against code in the sandbox. The code never sees them, and cannot fake a pass. */
export async function runTests(request: TestRequest, options: SandboxOptions = {}): Promise<TestReport> {
  if (request.stdin) return runCases(request, options)
  const { language, code, tests, entryPoint, preamble = '', solution } = request
  const interpreter = await interpreterOf(language)
  const shared = { entryPoint: entryPoint ?? null, preamble: await runnable(preamble, language) }
  const plan = language === 'python' ? { tests } : await planOf(await withoutTypes(tests, language), entryPoint)
  const tester = { name: 'tester', interpreter, job: { ...shared, ...plan } }
  const candidate = {
    name: 'candidate',
    interpreter: narrowedFor([preamble, tests, solution].join('\n'), interpreter),
    job: { ...shared, code: await runnable(code, language) },
  }
  return inSandbox([tester, candidate], options, referee)
}

async function referee([tester, candidate]: Limited[]): Promise<TestReport> {
  for (const [from, to] of [
    [tester.relay, candidate.relay],
    [candidate.relay, tester.relay],
  ]) {
    from.pipe(to)
    from.on('close', () => to.end())
    to.on('close', () => from.resume())
  }
  const testerExit = await tester.ended
  // The last line is empty, or was cut off.
  const said = testerExit.reports.split('\n').flatMap((text) => statement.safeParse(parseJson(text)).data ?? [])
  const names = said.find((each) => 'names' in each)?.names
  const verdicts = said.filter((each) => 'passed' in each)

  const broken = said.find((each) => 'broken' in each)?.broken
  let problem = broken ?? said.find((each) => 'problem' in each)?.problem
  if (!problem && (!names || verdicts.length < names.length)) {
    // The tests' process exits cleanly before its last verdict only if the code's process has gone.
    problem = testerExit.failed
      ? (testerExit.problem ?? 'the tests ended early')
      : ((await candidate.ended).problem ?? 'the code exited early')
  }
  candidate.stop()
  await candidate.ended

  const results = (broken ? [] : (names ?? [])).flatMap((name, index) => {
    const { skipped, ...verdict } = verdicts[index] ?? { passed: false, error: problem }
    return skipped && verdict.passed ? [] : { name, ...verdict }
  })
  const passed = results.filter((result) => result.passed).length
  return { passed, total: results.length, results, ...(problem && { problem }) }
}
