/** `reins/code`: running code in the sandbox, finding it in a reply, measuring it, and working on a project. */
export { type Complexity, measureComplexity } from '../core/code/complexity/index.ts'
export { type Code, codeIn } from '../core/code/extract.ts'
export { LANGUAGES, type Language } from '../core/code/parsing/language.ts'
export { type Changes, changeOf } from '../core/code/repository/patch.ts'
export { Repository, type RepositorySource, type SuiteReport } from '../core/code/repository/repository.ts'
export {
  type CodeOutput,
  type CodeRequest,
  runCode,
  type SandboxOptions,
  sandboxOptions,
} from '../core/code/run-code.ts'
export { runTests, type TestReport, type TestRequest } from '../core/code/run-tests.ts'
export { solutionIn } from '../core/code/solution.ts'
