/** The real agents, and the blackboard that they share. */
import type { Block, Episode, Stage, Tool } from 'reins'
import { codeIn, type Language, measureComplexity, runTests, solutionIn, type TestReport } from 'reins/code'
import { z } from 'zod'
import type { CodeTask } from '../../shared/code-tasks.ts'
import { boardOf } from './board.ts'
import { type Agent, type Board, PROMPTS } from './prompts.ts'
import type { Team, Verdict } from './workflow.ts'

const FAILURES_SHOWN = 3

export class RealTeam implements Team {
  readonly steps: Step[] = []
  /** The hidden tests' report on the code as it is. No agent sees it. */
  hidden?: TestReport
  private tests = ''
  private report?: TestReport

  constructor(
    private readonly stage: Stage<{ seconds: number; allowUnsandboxed: boolean; tools: boolean }>,
    readonly board: Board,
    private readonly task?: CodeTask,
  ) {}

  consult(agent: Agent, board = this.board): Promise<string> {
    const { system, ask } = PROMPTS[agent]
    this.show(agent)
    const writesCode = agent === 'coder' || agent === 'debugger'
    const tools = this.stage.options.tools && writesCode ? [complexityTool(board.language)] : undefined
    return this.stage.chat(agent, { system, tools })(ask(board))
  }

  async plan(): Promise<boolean> {
    this.board.plan = (await this.consult('planner')).trim() || undefined
    return this.record('planner').hasPlan
  }

  /** Only code that does not parse shows an error at once. Any other bug waits for a test. */
  async rewrite(agent: 'coder' | 'debugger'): Promise<boolean> {
    const { board, stage, task } = this
    const reply = await this.consult(agent)
    const code = task ? await solutionIn(reply, { ...task, prompt: board.request }) : codeIn(reply).code
    board.code = code
    board.error =
      code.trim() && (await measureComplexity(code, board.language)).parses ? undefined : 'The code does not parse.'
    if (task)
      this.hidden = await stage.effect('hidden', () =>
        runTests({ ...task, code }, { ...stage.options, signal: stage.signal }),
      )
    return this.record(agent).showsError
  }

  /** The tests are written once. They are written again only if there turned out to be none. */
  async test(): Promise<Verdict> {
    const { board, stage, task } = this
    const { language, code = '' } = board
    const entryPoint = task?.entryPoint ?? /\b(?:def|function|const) (\w+)/.exec(code)?.[1]
    if (!this.report?.total) {
      const request = task || !entryPoint ? board.request : `${board.request}\n\nThe function is called ${entryPoint}.`
      this.tests = codeIn(await this.consult('tester', { ...board, request, stdin: task?.stdin })).code
    }
    const { preamble, solution, stdin } = task ?? {}
    const run = { language, entryPoint, code, preamble, solution, stdin, tests: this.tests }
    const report = await stage.effect('tests', () => runTests(run, { ...stage.options, signal: stage.signal }))
    this.report = report
    if (report.total > 0) board.error = report.passed < report.total ? describeFailures(report) : undefined
    return this.record('tester', report.total > 0 && report.passed === report.total)
  }

  /** Whether the code passes the hidden tests, or `null` where there are none or they give no verdict. */
  get success(): boolean | null {
    if (!this.task || this.hidden?.total === 0) return null
    return this.hidden !== undefined && this.hidden.passed === this.hidden.total
  }

  isCorrect(): boolean {
    return this.success ?? true
  }

  show(next: string, more: Block[] = []): void {
    this.stage.show(() => {
      const { plan, code, error, language } = this.board
      const work = [
        { label: 'code', text: code ? `${code.split('\n').length} lines of ${language}` : 'none' },
        ...(error ? [{ label: 'error', text: error, tone: 'bad' as const }] : []),
      ]
      const isUntested = this.steps.at(-1)?.agent !== 'tester'
      const written: Block[] = code ? [{ kind: 'code', title: 'The code', language, text: code }] : []
      return [boardOf({ plan, work, tests: this.report, isUntested, next }), ...written, ...more]
    })
  }

  private record(agent: Agent, passed = false): Step {
    const { plan, error } = this.board
    const step = { agent, passed, hasPlan: plan !== undefined, showsError: error !== undefined, correct: this.success }
    this.steps.push(step)
    this.show('orchestrator')
    return step
  }
}

export function complexityTool(language: Language): Tool<{ code: string }> {
  return {
    name: 'complexity',
    description: `Measures ${language} code without running it: whether it parses, and how complex it and each of its functions is. A lower score is simpler.`,
    parameters: z.object({ code: z.string().describe('The source code, with no Markdown fence') }),
    run: ({ code }) => measureComplexity(code, language),
  }
}

function describeFailures({ problem, results }: TestReport): string {
  const failures = results.filter(({ passed }) => !passed).slice(0, FAILURES_SHOWN)
  return problem ?? failures.map(({ name, error }) => `${name}: ${error ?? 'failed'}`).join('\n')
}

export function resultsOf(title: string, { passed, total, results, problem }: TestReport): Block {
  if (total === 0 && problem) return { kind: 'text', title: `${title}, no verdict`, text: problem }
  const rows = results.map(({ name, passed }) => [passed ? 'pass' : 'FAIL', name])
  return { kind: 'table', title: `${title}, ${passed} of ${total} passed`, columns: ['', 'test'], rows }
}

/** How things stood after an agent's work. `correct` is by the hidden tests, or `null` where there are none. */
export type Step = { agent: Agent; hasPlan: boolean; showsError: boolean; passed: boolean; correct: boolean | null }

export function stepsOf({ ending }: Episode): Step[] {
  return (ending.status === 'done' && (ending.result as { steps?: Step[] } | null)?.steps) || []
}
