import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { EvaluationSetup } from '../../src/core/app/playing/setup.ts'
import { sampledSource } from '../../src/core/app/review/source.ts'
import { packagePath } from '../../src/core/base/package.ts'
import { turnsOf } from '../../src/core/contracts/journal.ts'
import { trajectoryOf } from '../../src/core/train/rollouts.ts'
import { launch, reins, tinyModel } from '../support/cli.ts'
import { tinyProject, tinyWorkbench } from '../support/workbench.ts'

const EXAMPLE = `node ${packagePath('examples', 'agent', 'agent.mjs')}`
/** Its number is this file's alone, so that `ps` can tell. */
const SLEEP = `sleep ${100_000 + process.pid}`
const sleepers = () =>
  execFileSync('ps', ['-eo', 'args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line === SLEEP)

async function project(rows = 'Question,answer,city,split\nIs it wet?,yes,Oslo,train\n') {
  const place = tinyProject()
  const tasks = join(place.cwd, 'tasks.csv')
  writeFileSync(tasks, rows)
  const workbench = await tinyWorkbench({}, place)
  async function play(command: string, settings = {}) {
    const request = {
      environment: 'agent',
      split: 'all',
      tasks: 9,
      data: tasks,
      settings: { 'agent.command': command, ...settings },
    }
    return (await (await EvaluationSetup.open(workbench, request)).playAndScore(tinyModel())).flat()
  }
  return { place, workbench, tasks, play }
}

test('the agent gets its whole row, and its last line is the result; with no reward there is none', async () => {
  const [{ episode, reward }] = await (await project()).play('echo starting; cat')
  expect(episode.ending.result).toMatchObject({
    id: expect.any(String),
    prompt: 'Is it wet?',
    reference: 'yes',
    city: 'Oslo',
  })
  expect(reward).toBeNull()
})

test('its calls are one thread, trained on the very tokens that were sampled', async () => {
  const [scored] = await (await project()).play(EXAMPLE)
  const turns = turnsOf(scored.episode)
  expect([scored.reward, turns.map(({ thread }) => thread)]).toEqual([0, [turns[0].thread, turns[0].thread]])
  expect(turns.map(({ usage }) => usage.output)).toEqual([12, 12])
  const { sequences } = trajectoryOf(scored, 'assistant')
  expect(sequences.map(({ tokens }) => tokens)).toEqual(
    turns.map(({ sampled }) => [...sampled.prompt, ...sampled.tokens]),
  )
})

test.each([
  [`${SLEEP} & setsid ${SLEEP} & echo no such file >&2; exit 3`, {}, 'The agent exited with code 3: no such file'],
  [
    `echo thinking >&2; ${SLEEP}`,
    { 'agent.seconds': 0.4 },
    'The agent did not end within 0.4 s (agent.seconds): thinking',
  ],
  [EXAMPLE, { 'agent.maxCalls': 1 }, 'The agent made more than 1 calls'],
  [`echo "{'reward': 1}"`, {}, 'in its last line, as JSON'],
  [`echo '{"reward": 1}'; echo done`, {}, 'That line is: done'],
  [`echo '{"reward": "high"}'`, {}, 'Have it print a number'],
])('an agent that goes wrong fails with its reason, and leaves no process: %#', async (command, settings, words) => {
  await expect((await project()).play(command, settings)).rejects.toThrow(words)
  await vi.waitFor(() => expect(sleepers()).toEqual([]))
})

test('in training, an agent that crashes on a reply gets the lowest reward', async () => {
  const { place, tasks } = await project()
  const script = join(place.cwd, 'fragile.mjs')
  writeFileSync(
    script,
    `const headers = { authorization: 'Bearer ' + process.env.OPENAI_API_KEY }
const body = JSON.stringify({ messages: [{ role: 'user', content: 'Go' }], max_tokens: 2 })
const { choices } = await (await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', headers, body })).json()
if (choices[0].message.content.length % 2) process.exit(1)
console.log('{"reward": 1}')`,
  )
  const settings = [`agent.command=node ${script}`, 'prompts=1', 'samples=8', 'audit=never'].flatMap((each) => [
    '--set',
    each,
  ])
  const args = ['train', 'grpo', '--env', 'agent', '--data', tasks, '--steps', '1', '--no-report', '--json']
  const { json, stderr } = await reins([...args, ...settings], place)
  expect(json?.metrics, stderr).toMatchObject({ 'episodes/left_out': 0, frac_reward_zero_std: 0 })
  expect(json.metrics.reward).toBeLessThan(1)
})

test('no process is left even if Reins is killed', async () => {
  const { place } = await project()
  const { child } = launch(
    ['play', 'agent', '--set', `command=setsid ${SLEEP} & ${SLEEP}`, '--data', 'tasks.csv'],
    place,
  )
  await vi.waitFor(() => expect(sleepers()).toHaveLength(2), 30_000)
  child.kill('SIGKILL')
  await vi.waitFor(() => expect(sleepers()).toEqual([]), 5000)
})

test("Review gets the agent's own wording of a task", async () => {
  const { workbench, tasks } = await project()
  workbench.config.options.agent = { command: EXAMPLE }
  const subject = { environment: 'agent', models: [tinyModel(), tinyModel()], data: tasks }
  const make = await sampledSource(workbench, subject, new AbortController().signal, async () => {}).next()
  expect((await make()).prompt).toMatchObject([{ content: expect.stringMatching(/^Message: "Is it wet\?"\nWhich/) }])
})

test('a missing command or prompt is refused with what to do', async () => {
  const { place } = await project('text\nHello\n')
  const play = (...more: string[]) => reins(['play', 'agent', '--data', 'tasks.csv', ...more], place)
  expect(await play()).toMatchObject({ code: 2, stderr: expect.stringContaining('--set agent.command=') })
  expect(await play('--set', 'command=cat')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/tasks\.csv:2: it has no prompt/),
  })
})
