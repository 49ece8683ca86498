import { execFile, execFileSync } from 'node:child_process'
import { copyFileSync, existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { packagePath } from '../../src/core/base/package.ts'
import { turnsOf } from '../../src/core/contracts/journal.ts'
import { Workspace } from '../../src/core/store/workspace.ts'
import { say } from '../endpoints/mock-endpoint.ts'
import { PEERS, PYTHON } from '../peers/python.ts'
import { calling, mockProject } from '../serving/support.ts'
import { reins } from '../support/cli.ts'
import { startServer } from '../support/serving.ts'
import { tinyProject } from '../support/workbench.ts'

const CLIENTS = join(PEERS, 'clients')
const EVERYTHING = '@modelcontextprotocol/server-everything'
const PINS = ['ai@6.0.347', '@ai-sdk/openai@3.0.141', '@openai/agents@0.20.0', 'zod@4', `${EVERYTHING}@2026.8.31`]
if (!existsSync(join(CLIENTS, 'node_modules', EVERYTHING)))
  execFileSync('npm', ['install', '--prefix', CLIENTS, '--ignore-scripts', '--no-audit', ...PINS], { stdio: 'ignore' })

test("OpenAI's clients, its Agents SDK and the Vercel AI SDK each finish a streamed conversation with a tool", async () => {
  const { place } = await mockProject()
  const { url, key, stop } = await startServer(['mock', '--record'], place)
  onTestFinished(stop)
  const env = { ...process.env, OPENAI_BASE_URL: url, OPENAI_API_KEY: key, OPENAI_AGENTS_DISABLE_TRACING: '1' }
  const saidBy = async (program: string, file: string) =>
    JSON.parse((await promisify(execFile)(program, [file], { env })).stdout)
  copyFileSync(packagePath('test/peers/clients/talk.mjs'), join(CLIENTS, 'talk.mjs'))
  const said = [
    ...(await saidBy(process.execPath, join(CLIENTS, 'talk.mjs'))),
    ...(await saidBy(PYTHON, packagePath('test/peers/clients/talk.py'))),
  ]
  expect(said).toEqual(Array(6).fill('It is sunny in Oslo.'))
  expect(new Workspace(join(place.cwd, '.reins')).sessions.list().map((each) => turnsOf(each).length)).toEqual(
    Array(6).fill(2),
  )
})

test("a chat calls an MCP server's tool, and a server that cannot start is named", async () => {
  const answer = (response, received) => {
    const last = received.body.messages.at(-1)
    return (last.role === 'tool' ? say(last.content) : calling('get-sum', { a: 2, b: 40 }))(response, received)
  }
  async function playWith(args: string[]) {
    const { place } = await mockProject(answer, {
      tools: { demo: { command: process.execPath, args } },
      allowedTools: ['demo'],
    })
    return reins(['play', 'chat', '--policy', 'mock', '--tasks', '2'], place)
  }
  const played = await playWith([join(CLIENTS, 'node_modules', EVERYTHING, 'dist', 'index.js')])
  expect(played.stdout, played.stderr).toContain('is 42')
  expect((await playWith(['missing.js'])).stderr).toMatch(/The tools "demo" cannot be opened/)
})

const COUNTING = `const ask = async (content) => {
  const body = JSON.stringify({ messages: [{ role: 'user', content }], max_tokens: 3 })
  const headers = { authorization: 'Bearer ' + process.env.OPENAI_API_KEY }
  const reply = await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', headers, body })
  return (await reply.json()).choices[0].message.content
}
console.log(JSON.stringify({ reward: (await ask('Go')).replace(/[^a-z]/g, '').length }))`

function countingProject() {
  const place = tinyProject()
  writeFileSync(join(place.cwd, 'agent.mjs'), COUNTING)
  writeFileSync(join(place.cwd, 'tasks.csv'), 'prompt,split\na,train\nb,train\nc,validation\nd,test\ne,test\n')
  const train = (trainer: string, steps: number, settings: object) => {
    const sets = Object.entries({ command: 'node agent.mjs', ...settings }).flatMap(([key, value]) => [
      '--set',
      `${key}=${value}`,
    ])
    const line = `train ${trainer} --env agent --data tasks.csv --reward environment --steps ${steps} --no-report --json`
    return reins([...line.split(' '), ...sets], place)
  }
  return { place, train }
}

test("GRPO raises an outside agent's own reward, and eval plays the run as it was trained", async () => {
  const { place, train } = countingProject()
  const settings = { prompts: 1, samples: 12, learningRate: 1e-2, temperature: 0.3, validations: 0 }
  expect(await train('grpo', 16, settings)).toMatchObject({ code: 0 })
  const { json, stderr } = await reins(['eval', 'grpo', '--samples', '8', '--json'], place)
  const [before, after] = json?.results.map(({ metrics }) => metrics.reward.mean) ?? []
  expect(after, stderr).toBeGreaterThan(before + 1)
})

test.each([
  ['ppo', { prompts: 1, validations: 0 }],
  ['dpo', { prompts: 1, validations: 0 }],
  ['prompt', {}],
])('%s trains an outside agent', async (trainer, settings) => {
  const { json, stderr } = await countingProject().train(trainer, 2, settings)
  expect(json?.status, stderr).toBe('done')
})
