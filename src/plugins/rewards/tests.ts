import type { Episode, Plugin, Reward, ScoreContext } from 'reins'
import { runTests, sandboxOptions } from 'reins/code'
import { z } from 'zod'
import { codeTaskOf, producedCode, whyNoVerdict } from '../shared/code-tasks.ts'

const options = z.object(sandboxOptions)
const DEFAULT_SECONDS = options.parse({}).seconds

const reported = z.object({
  report: z.object({
    passed: z.int(),
    total: z.int(),
    problem: z.string().optional(),
    results: z.array(z.object({ name: z.string(), passed: z.boolean(), error: z.string().optional() })).catch([]),
  }),
  seconds: z.number().default(DEFAULT_SECONDS),
})

const ofRepository = reported.extend({ patch: z.string() })

const tests: Reward<z.infer<typeof options>> = {
  name: 'tests',
  description: "The share of the task's hidden tests that the code passes, in a sandbox",
  options,
  score: (group, context) =>
    Promise.all(
      group.map(async (episode) => {
        const report = await tested(episode, context)
        if (report?.total === 0) context.note?.(whyNoVerdict(report.problem))
        return report?.total ? report.passed / report.total : null
      }),
    ),

  async explain(episode, context) {
    const { problem, results = [] } = (await tested(episode, context)) ?? {}
    const failures = results.flatMap(({ name, passed, error }) => (passed ? [] : `${name}: ${error ?? 'failed'}`))
    return problem ?? failures.join('\n')
  },
}

async function tested(episode: Episode, { role, options: given, signal }: ScoreContext<z.infer<typeof options>>) {
  const task = codeTaskOf(episode.task)
  // The team has run a repository's tests itself.
  if (!task)
    return episode.ending.status === 'done' ? ofRepository.safeParse(episode.ending.result).data?.report : undefined
  const code = (await producedCode(episode, role))?.code ?? ''
  return reportOf(episode, given.seconds) ?? runTests({ ...task, code }, { ...given, signal })
}

/** An environment that has run the hidden tests itself saves them a second run, unless another limit is set here. */
function reportOf({ ending }: Episode, seconds: number) {
  const result = ending.status === 'done' ? reported.safeParse(ending.result).data : undefined
  return seconds === DEFAULT_SECONDS || seconds === result?.seconds ? result?.report : undefined
}

export default { name: 'tests', rewards: [tests] } satisfies Plugin
