/** An episode on a repository: one task, or a person's requests one after another. Each ends in a diff. */
import { type ChatRequest, type Json, type Reply, type Stage, type Task, UserError } from 'reins'
import { Repository, type RepositorySource } from 'reins/code'
import { repositoryTaskOf, whyNoVerdict } from '../../../shared/code-tasks.ts'
import { isQuestion } from '../routing.ts'
import { orchestrate, type WorkflowOptions } from '../workflow.ts'
import { Draft } from './draft.ts'
import { SYSTEMS } from './prompts.ts'
import { type RepositoryOptions, RepositoryTeam } from './team.ts'
import { EDITING } from './tools.ts'

/** The episodes of a task share its files and the first run of its tests. Only the latest are held. */
const opened = new Map<Task, Promise<Repository>>()
const MOST_OPEN = 8

function repositoryOf(task: Task, source: RepositorySource): Promise<Repository> {
  const repository = opened.get(task) ?? Repository.open(source)
  opened.set(task, repository)
  for (const old of [...opened.keys()].slice(0, -MOST_OPEN)) opened.delete(old)
  repository.catch(() => opened.delete(task))
  return repository
}

export async function workOnRepository(
  task: Task,
  stage: Stage<RepositoryOptions & WorkflowOptions>,
  given: RepositorySource,
): Promise<Json> {
  const isTask = repositoryTaskOf(task) !== undefined
  let source = given
  let repository: Promise<Repository> | undefined
  const open = () => (repository ??= isTask ? repositoryOf(task, source) : Repository.open(source))
  const { folder, testCommand } = await stage.effect('repository', async () => {
    const { folder, testCommand } = await open()
    return { folder, testCommand }
  })
  // A session may be resumed from another folder.
  source = { ...given, repo: folder, testCommand }
  const draft = new Draft(stage, open)
  const project = [
    { label: 'folder', text: folder },
    { label: 'command', text: testCommand },
  ]
  const team = new RepositoryTeam(stage, draft, project, isTask)
  team.show(isTask ? 'tester' : 'you')
  // No model is paid for a task that cannot be judged.
  const start = isTask ? await team.runTests() : undefined
  let verdict = false
  for (let request = task.prompt || (await stage.ask()); request && start?.total !== 0; ) {
    if (!isTask) {
      repository = undefined
      const lost = await draft.catchUp()
      if (lost.length > 0)
        stage.note([{ kind: 'text', text: `You changed ${lost.join(', ')}. The team starts from that.` }])
    }
    team.take(request)
    if (!isTask && isQuestion(request)) await team.consult('explainer')
    else {
      verdict = await orchestrate(stage, team)
      if (isTask) await team.runTests()
      const { files } = draft
      const patch = { kind: 'patch' as const, title: 'The changes', folder, files, tools: EDITING }
      stage.note([files.length > 0 ? patch : { kind: 'text', text: 'The team has changed nothing.' }])
    }
    team.show(task.prompt ? 'nobody' : 'you', true)
    request = task.prompt ? null : await stage.ask()
  }
  const { report, success, steps } = team
  if (report?.total === 0) {
    team.show('nobody', true)
    stage.warn(whyNoVerdict(report.problem))
  }
  return { patch: draft.diff, verdict, success, report: success === null ? null : (report ?? null), steps }
}

/** Makes the task's own changes, through the tools that any agent has. */
export async function referenceReply(task: Task, { messages }: ChatRequest): Promise<Reply> {
  const source = repositoryTaskOf(task)
  if (source?.patch === undefined)
    throw new UserError('This task has no patch of its own. Choose a model instead of "reference".')
  const isDue = messages[0].content === SYSTEMS.coder && messages.at(-1)?.role === 'user'
  const changes = isDue ? [...(await repositoryOf(task, source)).patched(source.patch)] : []
  const toolCalls = changes.map(([path, text], at) => ({
    id: `call_${at}`,
    name: text === null ? 'remove' : 'write',
    arguments: JSON.stringify({ path, text: text ?? undefined }),
  }))
  const said = toolCalls.length > 0 ? { content: '', toolCalls } : { content: "Use the task's own patch." }
  return { message: { role: 'assistant', ...said }, finish: 'stop' }
}
