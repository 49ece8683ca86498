/** What the coding environment and the rewards for code agree on: a task with hidden tests, and an episode's code. */
import { type Episode, type Task, turnsOf } from 'reins'
import { type Code, codeIn, LANGUAGES, solutionIn } from 'reins/code'
import { z } from 'zod'

const codeTask = z
  .object({
    language: z.enum(LANGUAGES),
    entryPoint: z.string().optional(),
    /** In place of a function, a whole program. `tests` is then a JSON list of `{input, output}`. */
    stdin: z.literal(true).optional(),
    tests: z.string(),
    solution: z.string().optional(),
    /** Given code that goes before an answer, such as HumanEval's imports and helpers. */
    preamble: z.string().optional(),
  })
  .refine(({ entryPoint, stdin }) => entryPoint !== undefined || stdin)
export type CodeTask = z.infer<typeof codeTask>

export function codeTaskOf({ data }: Pick<Task, 'data'>): CodeTask | undefined {
  return codeTask.safeParse(data).data
}

const repositoryTask = z.object({
  repo: z.string(),
  testCommand: z.string().optional(),
  commit: z.string().optional(),
  setup: z.string().optional(),
  knownFailures: z.array(z.string()).optional(),
  /** What `reference` changes. */
  patch: z.string().optional(),
})

export function repositoryTaskOf({ data }: Pick<Task, 'data'>): z.infer<typeof repositoryTask> | undefined {
  return repositoryTask.safeParse(data).data
}

/** The `code` in an episode's result, where the environment gives one, or else the code in the role's last reply. */
export async function producedCode(episode: Episode, role: string): Promise<Code | undefined> {
  const { ending, task } = episode
  const result = ending.status === 'done' ? (ending.result as Partial<Code> | null) : null
  if (typeof result?.code === 'string') return { code: result.code, language: result.language }
  const reply = turnsOf(episode, role).at(-1)?.message.content
  return reply === undefined ? undefined : codeInReply(reply, task)
}

export async function codeInReply(reply: string, task: Task): Promise<Code> {
  const graded = codeTaskOf(task)
  if (!graded) return codeIn(reply)
  return { code: await solutionIn(reply, { ...graded, prompt: task.prompt }), language: graded.language }
}

/** The warning for a report whose total is 0. */
export function whyNoVerdict(problem = 'the tests check nothing'): string {
  return `A task has no verdict: ${problem}.`
}
