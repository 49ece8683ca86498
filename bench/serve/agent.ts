/** The loop of docs/agents.md on the default model, with default options. A rule rates in place of a person. */
import { execFile } from 'node:child_process'
import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { inBatches } from '../../src/core/base/batched.ts'
import { packagePath } from '../../src/core/base/package.ts'
import { readTasks } from '../../src/plugins/environments/agent/tasks.ts'
import { reins, temporaryFolder } from '../../test/support/cli.ts'
import { startServer } from '../../test/support/serving.ts'

type Printed = { replies: { id: string; department?: string }[] }

const BASE = 'HuggingFaceTB/SmolLM2-135M-Instruct'
const PLAYED = ['--env', 'agent', '--set', 'command=node agent.mjs', '--data', 'tasks.csv']

function project() {
  const cwd = temporaryFolder()
  cpSync(packagePath('examples', 'agent'), cwd, { recursive: true })
  async function run(...args: string[]) {
    const { code, json, stderr } = await reins([...args, '--json'], { cwd })
    if (code !== 0) throw new Error(stderr)
    return json
  }
  async function trainAndCompare(...args: string[]): Promise<object> {
    const { trainer } = await run('train', ...args, '--name', 'trained', '--no-report')
    const { results } = await run('eval', BASE, 'trained', ...PLAYED, '--samples', '2')
    const figures = results.map(
      ({ policy, n, failed, metrics, differences }: Record<string, Record<string, unknown>>) => ({
        ...{ policy, n, failed, reward: metrics.reward, gain: differences?.reward },
      }),
    )
    return { trainer, figures }
  }
  return { cwd, trainAndCompare }
}

export function rewarded(): Promise<object> {
  return project().trainAndCompare('grpo', ...PLAYED)
}

export async function rated(): Promise<object> {
  const { cwd, trainAndCompare } = project()
  const { url, key, post, stop } = await startServer(['--record'], { cwd })
  const tasks = (await readTasks(join(cwd, 'tasks.csv'))).filter(({ split }) => split === 'train')
  async function serveAndRate({ prompt, reference }: (typeof tasks)[number]): Promise<void> {
    const env = { ...process.env, OPENAI_BASE_URL: url, OPENAI_API_KEY: key }
    const running = promisify(execFile)(process.execPath, ['agent.mjs'], { cwd, env })
    running.child.stdin?.end(JSON.stringify({ prompt, reference }))
    const [{ id, department }] = (JSON.parse((await running).stdout) as Printed).replies
    const rated = await post(
      'feedback',
      department === reference ? { id, score: 1 } : { id, score: 0, correction: reference },
    )
    if (!rated.ok) throw new Error(await rated.text())
  }
  try {
    for (const some of inBatches(tasks, 8)) await Promise.all(some.map(serveAndRate))
  } finally {
    await stop()
  }
  return trainAndCompare()
}
