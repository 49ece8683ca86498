/** A team of agents writes code, and an orchestrator decides who works next. */
import {
  type ChatRequest,
  type Environment,
  type Episode,
  type Json,
  type Plugin,
  type Reply,
  type Stage,
  type Task,
  turnsOf,
  UserError,
} from 'reins'
import { codeIn, LANGUAGES, sandboxOptions } from 'reins/code'
import { z } from 'zod'
import { codeTaskOf, repositoryTaskOf, whyNoVerdict } from '../../shared/code-tasks.ts'
import { CONTEST_FORMATS } from './formats/contests.ts'
import { abLog, scoredCode, thumbs } from './formats/feedback.ts'
import { repositoryTasks } from './formats/repository.ts'
import { codingTasks, TASK_FORMATS } from './formats/tasks.ts'
import { teacherSet } from './formats/teacher-set.ts'
import { fenced, PROMPTS } from './prompts.ts'
import { referenceReply, workOnRepository } from './repository/index.ts'
import { isQuestion, languageOf, plainRoute, readRoute } from './routing.ts'
import { simulator } from './simulator.ts'
import { RealTeam, resultsOf, stepsOf } from './team.ts'
import { ORCHESTRATOR, ORCHESTRATORS, orchestrate, workflowOptions } from './workflow.ts'

const options = z.object({
  repo: z
    .string()
    .optional()
    .describe("A project's folder, for the team to work on a private copy of")
    .meta({ names: 'folder', title: 'repository', placeholder: 'none: write one function' }),
  testCommand: z
    .string()
    .optional()
    .describe("What runs the project's tests")
    .meta({ names: 'command', title: 'test command', placeholder: 'found in the project' }),
  request: z.string().optional().describe('What reins play asks the team for, in place of tasks'),
  testSeconds: z.int().positive().default(120).describe("Timeout: time by the clock for each run of a project's tests"),
  toolRounds: z.int().positive().default(12).describe('How many times in a row an agent may call tools on a project'),
  ...workflowOptions,
  language: z.enum(LANGUAGES).default('python').describe('For a request that names none'),
  explain: z
    .boolean()
    .default(false)
    .describe('Have the explainer describe the code of a task too, as it does for a typed request'),
  tools: z.boolean().default(false).describe('Give the coder and the debugger the complexity analyser as a tool'),
  // The team runs the hidden tests itself, so what is set for their reward holds here too.
  seconds: sandboxOptions.seconds.meta({ defaultFrom: 'tests.seconds' }),
  allowUnsandboxed: sandboxOptions.allowUnsandboxed.meta({ defaultFrom: 'tests.allowUnsandboxed' }),
})

type Options = z.infer<typeof options>

/** A reply may hold a whole file. */
const REPOSITORY_TOKENS = 2048

const DECLINED = 'The team writes, debugs and explains code, and this request is none of those.'

const coding: Environment<Options> = {
  name: 'coding',
  description: 'A planner, a coder, a tester, a debugger and an explainer, under an orchestrator',
  options,
  roles: {
    orchestrator: ORCHESTRATOR,
    ...Object.fromEntries(Object.keys(PROMPTS).map((agent) => [agent, { kind: 'chat' }])),
  },
  interactive: true,
  rewards: ['tests'],
  baselines: { ...ORCHESTRATORS, reference },
  metrics: ['success', 'verdict'],
  objective: 'success',
  suits: { 'fitted-q': {} },
  exports: {
    ...Object.fromEntries(['.diff', '.patch'].map((ending) => [ending, exporterOf('patch')])),
    ...Object.fromEntries(['.py', '.js', '.mjs', '.ts'].map((ending) => [ending, exporterOf('code')])),
  },
  maxTokens: ({ repo }, task) => (repo || repositoryTaskOf(task) ? REPOSITORY_TOKENS : undefined),
  tasks(split, { rows, options: { repo, request } }) {
    if (request && !rows) return [{ id: 'request', prompt: request }]
    if (repo && !rows)
      throw new UserError('Say what to do in that repository with --set coding.request=…, or give --data.')
    return codingTasks(split, rows)
  },
  turnsToImitate,
  // The tests are written once, and about half of all code needs mending.
  replies: ({ explain }) => ({
    orchestrator: { count: 4 },
    planner: { count: 1 },
    coder: { count: 1, input: 300 },
    tester: { count: 1 },
    debugger: { count: 0.5, input: 400 },
    explainer: { count: Number(explain), input: 300 },
  }),

  run(task, stage) {
    const { repo, testCommand } = stage.options
    const source = repositoryTaskOf(task) ?? (repo && !codeTaskOf(task) ? { repo } : undefined)
    if (!source) return workOnFunction(task, stage)
    return workOnRepository(task, stage, { testCommand, ...source })
  },
}

async function workOnFunction(task: Task, stage: Stage<Options>): Promise<Json> {
  const graded = codeTaskOf(task)
  let result: Json = { route: 'decline' }
  let team: RealTeam | undefined
  for (let request = task.prompt || (await stage.ask()); request; request = task.prompt ? null : await stage.ask()) {
    // Once there is code, a request that brings none is about that.
    const earlier = team?.board.code && !codeIn(request).language ? team.board : undefined
    const language = graded?.language ?? earlier?.language ?? languageOf(request, stage.options.language)
    const board = earlier ? { request: `${earlier.request}\n\nAnd then: ${request}`, code: earlier.code } : { request }
    team = new RealTeam(stage, { ...board, language }, graded)
    const known = graded ? 'write' : earlier ? (isQuestion(request) ? 'explain' : 'debug') : plainRoute(request)
    const route = known ?? readRoute(await team.consult('router'), request)
    if (route === 'explain') await team.consult('explainer')
    if (route === 'decline' || route === 'explain') {
      team.show('you', route === 'decline' ? [{ kind: 'text', title: 'Declined', text: DECLINED }] : [])
      if (!earlier) result = { route }
      continue
    }

    if (route === 'debug') team.board.code ??= codeIn(request).code
    const verdict = await orchestrate(stage, team, route === 'debug' ? { code: true, error: true } : {})
    const { code = '' } = team.board
    if (code && (!graded || stage.options.explain)) await team.consult('explainer')
    const { hidden, success, steps } = team
    team.show(task.prompt ? 'nobody' : 'you', hidden ? [resultsOf('Hidden tests', hidden)] : [])
    if (hidden?.total === 0) stage.warn(whyNoVerdict(hidden.problem))
    result = { route, language, code, verdict, success, report: hidden ?? null, seconds: stage.options.seconds, steps }
  }
  return result
}

/** Writes that field of the result, if the episode made such a thing. */
function exporterOf(field: 'code' | 'patch') {
  return ({ ending }: Episode): string => {
    const made = ending.status === 'done' ? Object(ending.result) : {}
    if (made[field]) return field === 'code' ? `${made.code}\n` : made.patch
    const other = made.patch
      ? 'a diff, so end the name in .diff'
      : made.code && 'code, so end the name in .py, .js or .ts'
    throw new UserError(other ? `The team made ${other}.` : 'The team has made nothing, so there is nothing to write.')
  }
}

/** Answers with the task's own solution and, as the tester, with its own tests. */
function reference(task: Task) {
  return {
    async reply(request: ChatRequest): Promise<Reply> {
      if (repositoryTaskOf(task)) return referenceReply(task, request)
      const [system] = request.messages
      const { solution, tests, language } = codeTaskOf(task) ?? {}
      if (!solution || !tests || !language)
        throw new UserError('This task has no solution of its own. Choose a model instead of "reference".')
      const replies = {
        [PROMPTS.coder.system]: fenced(solution, language),
        [PROMPTS.debugger.system]: fenced(solution, language),
        [PROMPTS.tester.system]: fenced(tests, language),
      }
      const content = replies[system.content] ?? "Use the task's own solution."
      return { message: { role: 'assistant', content }, finish: 'stop' }
    },
  }
}

/** An episode can end well after bad turns: code that had to be fixed, or tests that failed good code. */
function turnsToImitate(episode: Episode): string[] {
  const steps = stepsOf(episode)
  const threadsOf = (role: string) => [...new Set(turnsOf(episode, role).map(({ thread }) => thread))]
  const written = (role: string) => {
    const own = steps.filter(({ agent }) => agent === role)
    return threadsOf(role).filter((_, index) => own[index].correct)
  }
  const good = [
    ...written('coder'),
    ...written('debugger'),
    ...threadsOf('planner').slice(-1),
    ...(steps.at(-1)?.passed ? threadsOf('tester').slice(-1) : []),
    ...threadsOf('explainer'),
  ]
  return turnsOf(episode).flatMap(({ id, thread }) => (good.includes(thread) ? id : []))
}

export default {
  name: 'coding',
  environments: [coding, simulator],
  formats: [repositoryTasks, ...CONTEST_FORMATS, ...TASK_FORMATS, abLog, teacherSet, scoredCode, thumbs],
} satisfies Plugin
