/** The team at work on a repository. Its tester is the project's own test command. */
import type { Stage } from 'reins'
import type { SuiteReport } from 'reins/code'
import { boardOf, type Item } from '../board.ts'
import type { Step } from '../team.ts'
import type { Team, Verdict } from '../workflow.ts'
import type { Draft } from './draft.ts'
import { type Agent, type Brief, promptOf, SYSTEMS, surveyOf } from './prompts.ts'
import { editingTools, readingTools } from './tools.ts'

export type RepositoryOptions = { testSeconds: number; allowUnsandboxed: boolean; toolRounds: number }

const NOTHING_CHANGED = 'No file was changed.'

export class RepositoryTeam implements Team {
  readonly steps: Step[] = []
  readonly brief: Brief = { requests: [] }
  /** For a task, by its original tests. Otherwise by the tests as the changes leave them. */
  report?: SuiteReport
  /** The changes that `report` is of. */
  private reported?: string
  private shown?: SuiteReport
  private changedTests: string[] = []

  constructor(
    private readonly stage: Stage<RepositoryOptions>,
    private readonly draft: Draft,
    private readonly project: Item[],
    private readonly isTask: boolean,
  ) {}

  /** Whether the tests pass on the changes as they are, or `null` if they give no verdict. */
  get success(): boolean | null {
    const { report } = this
    if (!report || report.total === 0 || this.reported !== this.draft.diff) return null
    return report.passed === report.total && this.draft.changes.size > 0
  }

  take(request: string): void {
    this.brief.requests.push(request)
    this.brief.plan = this.brief.error = undefined
    // The user may have changed other files meanwhile.
    if (!this.isTask) this.reported = undefined
  }

  async consult(agent: Agent): Promise<string> {
    const { stage, draft, brief } = this
    this.show(agent)
    const edits = agent === 'coder' || agent === 'debugger'
    const tools = [...readingTools(draft), ...(edits ? editingTools(draft) : [])]
    const survey = await stage.effect('survey', () => surveyOf(draft, brief))
    const setup = {
      system: SYSTEMS[agent],
      tools,
      maxToolRounds: stage.options.toolRounds,
      constrain: { toolFirst: edits },
    }
    return stage.chat(agent, setup)(promptOf(agent, brief, survey, draft.diff))
  }

  async plan(): Promise<boolean> {
    this.brief.plan = (await this.consult('planner')).trim() || undefined
    return this.record('planner').hasPlan
  }

  async rewrite(agent: 'coder' | 'debugger'): Promise<boolean> {
    const { draft, brief } = this
    const before = draft.diff
    await this.consult(agent)
    brief.error = draft.diff === before ? (brief.error ?? NOTHING_CHANGED) : undefined
    this.changedTests = await this.stage.effect('changed tests', async () => {
      const repository = await draft.open()
      return [...draft.changes.keys()].filter(
        (path) => repository.paths.includes(path) && repository.isOfTheTests(path),
      )
    })
    if (this.isTask) await this.runTests()
    return this.record(agent).showsError
  }

  async test(): Promise<Verdict> {
    this.show('tester')
    const { problem, output, isUnusable } = await this.runTests()
    const passed = this.success === true
    this.shown = this.report
    this.brief.error = passed ? undefined : [output, problem].filter(Boolean).join('\n') || NOTHING_CHANGED
    return { ...this.record('tester', passed), isStuck: isUnusable }
  }

  /** The same changes are tested once. */
  async runTests(): Promise<SuiteReport> {
    const { stage, draft } = this
    if (this.report && this.reported === draft.diff) return this.report
    this.report = await stage.effect('tests', async () =>
      (await draft.open())[this.isTask ? 'judge' : 'test'](draft.changes, { ...stage.options, signal: stage.signal }),
    )
    this.reported = draft.diff
    return this.report
  }

  isCorrect(): boolean {
    return this.success ?? true
  }

  /** With `isOver`, a task's own verdict is shown, whether the tester has asked for it or not. */
  show(next: string, isOver = false): void {
    if (isOver && this.isTask) this.shown = this.report
    this.stage.show(() => {
      const { draft, shown, changedTests } = this
      const count = (diff: string, sign: string) => diff.slice(diff.indexOf('\n@@')).split(`\n${sign}`).length - 1
      const files = draft.files.map(({ path, diff }) => `${path} +${count(diff, '+')} -${count(diff, '-')}`)
      const touched = changedTests.filter((path) => draft.changes.has(path))
      const label = this.isTask ? 'not counted' : 'alters tests'
      const work = [
        { label: 'changed', text: files.join('\n') || 'nothing' },
        ...(touched.length > 0 ? [{ label, text: touched.join('\n'), tone: 'bad' as const }] : []),
      ]
      const isUntested = shown !== this.report || this.reported !== draft.diff
      const board = boardOf({ plan: this.brief.plan, work, tests: shown, isUntested, next })
      return [{ ...board, items: [...board.items, ...this.project] }]
    })
  }

  private record(agent: Step['agent'], passed = false): Step {
    const { plan, error } = this.brief
    const correct = this.isTask ? this.success : null
    const step = { agent, passed, hasPlan: plan !== undefined, showsError: error !== undefined, correct }
    this.steps.push(step)
    this.show('orchestrator')
    return step
  }
}
