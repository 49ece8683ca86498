import { z } from 'zod'
import { producedCode } from '../../core/code/extract.ts'
import { DEFAULT_SECONDS } from '../../core/code/limits.ts'
import { codeTaskOf, runHiddenTests } from '../../core/code/tasks.ts'
import type { Episode, Plugin, Reward } from '../../core/contracts/index.ts'

const options = z.object({
  seconds: z.int().positive().default(DEFAULT_SECONDS).describe("Processor time for all of a task's tests"),
  allowUnsandboxed: z
    .boolean()
    .default(false)
    .describe('Where there is no sandbox, run code with your files and network in reach'),
})

const reported = z.object({ report: z.object({ passed: z.int(), total: z.int() }) })

const tests: Reward<z.infer<typeof options>> = {
  name: 'tests',
  description: "The share of the task's hidden tests that the code passes, in a sandbox",
  options,
  score: (group, { role, options, signal }) =>
    Promise.all(
      group.map(async (episode) => {
        const task = codeTaskOf(episode.task)
        if (!task) return null
        const code = producedCode(episode, role, task.entryPoint)?.code ?? ''
        const { passed, total } = reportOf(episode) ?? (await runHiddenTests(task, code, { ...options, signal }))
        return total > 0 ? passed / total : null
      }),
    ),
}

/** An environment that has run the hidden tests itself saves them a second run. */
function reportOf({ ending }: Episode) {
  return ending.status === 'done' ? reported.safeParse(ending.result).data?.report : undefined
}

export default { name: 'tests', rewards: [tests] } satisfies Plugin
