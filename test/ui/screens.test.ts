import { writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { z } from 'zod'
import type { RunView } from '../../src/core/app/runs/logs/watch.ts'
import { startRun } from '../../src/core/app/runs/manage.ts'
import { UserError } from '../../src/core/base/errors.ts'
import type { Trainer } from '../../src/core/contracts/index.ts'
import { mockEndpoint, say } from '../endpoints/mock-endpoint.ts'
import { tinyModel } from '../support/cli.ts'
import { KEYS } from '../support/terminal.ts'
import { openApp, said, scriptedWorkbench } from '../support/terminal-app.tsx'
import { tinyProject, tinyWorkbench } from '../support/workbench.ts'

const { enter, down, escape: esc } = KEYS

test('a key that cannot work leaves the last row, and says why when pressed and in the help', async () => {
  const { screen } = openApp(await scriptedWorkbench(() => said('')))
  expect(screen('+')).toMatch(/There is no reply to rate yet\.\n n new {2}t train +Ctrl\+P more/)
  expect(screen('?')).toMatch(/Thumbs up for the selected reply\. Not now: There is no\s/)
})

test('no model is called until one is used, and then pairs are ready before Review is opened', async () => {
  let calls = 0
  const { app, see, screen } = openApp(await scriptedWorkbench(() => said(`Answer ${++calls}`)))
  await see('Enter send', `n${enter}`)
  expect(calls).toBe(0)
  await see('Rate it', `Hello${enter}`)
  await expect.poll(() => app.review.queue?.ready).toBeGreaterThan(1)
  expect(screen(`${esc}2`)).toMatch(/Hello[\s\S]*Answer \d+ +││ Answer \d+/)
})

test('an endpoint in use gets no calls for pairs until Review is opened and the user agrees', async () => {
  let replies = 0
  const { baseURL, received } = await mockEndpoint([(response, call) => say(`Answer ${++replies}`)(response, call)])
  const project = tinyProject({ defaultModel: 'paid', models: { paid: { model: 'tiny', baseURL } } })
  const { app, see } = openApp(await tinyWorkbench({}, project))
  await see('Enter send', `n${enter}`)
  await see('Rate it', `Hello${enter}`)
  expect([app.review.isStarted, received.length]).toEqual([false, 1])
  await see('y yes, pay for them', `${esc}2`)
  expect(received.length).toBe(1)
  await see(/Hello[\s\S]*Answer \d+ +││ Answer \d+/, 'y')
})

test('between two models, the screen is the same whichever is on which side', async () => {
  let calls = 0
  const { app, see, styled } = openApp(await scriptedWorkbench(() => said(`Answer ${++calls}`)))
  await see('Models to compare', '2m')
  await see(/llama against gpt2[\s\S]*Answer/, `${down}${tinyModel('gpt2')}${enter}`)
  await see(/win rate \d+% \(95% interval \d+% to \d+%\)[\s\S]*Answer/, 'a')
  const before = styled()
  const [a, b] = app.review.queue?.current?.shown ?? []
  if (!a || !b) throw new Error('No pair is on show.')
  ;[a.model, b.model] = [b.model, a.model]
  expect(styled()).toBe(before)
})

test('fifteen metrics each get a sparkline and a value at 80x24, over a chart of the selected one', async () => {
  const { app, screen } = openApp(await scriptedWorkbench(() => said('')))
  const names = Array.from({ length: 15 }, (_, index) => `completions/metric_${index}`)
  const curves = new Map(names.map((name, index) => [name, { steps: [1, 2, 3], values: [0, 1, index + 0.5] }]))
  const spec = { trainer: 'any', model: { name: 'base' } } as RunView['spec']
  const progress = { step: 3, total: 12, secondsLeft: 95, status: 'running', stopping: false } as const
  screen('3')
  app.runs.list.items = [
    { name: 'wide', spec, ...progress, metrics: {}, curves, notes: ['A note.'], diagnoses: [], hasCheckpoint: false },
  ]
  const shown = screen('ll')
  for (let index = 0; index < 15; index++) expect(shown).toMatch(new RegExp(`metric_${index} +[▁-█]{5,} +${index}\\.5`))
  expect(shown).toMatch(/step 3\/12 · 1m 35s left[\s\S]*── completions\/metric_2 ─[\s\S]*[23] ┤[\s\S]*[⠁-⣿]/)
  expect(screen('s')).toMatch(/Stop wide\?.*\n y yes, stop +n no/)
  expect(screen('nB')).toContain('wide has no checkpoint yet.')
  Object.assign(app.runs.list.items[0], { status: 'done', hasCheckpoint: true })
  expect(screen()).toMatch(/Finished\. n chats with it; B votes on it blind[\s\S]*metric_14/)
  spec.trainer = 'reward-model'
  expect(screen('n')).toMatch(/give its name as a reward[\s\S]*wide scores replies and writes none/)
})

test("the training form is built from a plugin's trainer, and a refusal loses nothing", async () => {
  const picky: Trainer<{ pace: number; style: string }> = {
    name: 'picky',
    uses: ['environment', 'rewards'],
    options: z.object({ pace: z.number().default(3), style: z.enum(['calm', 'wild']).default('calm') }),
    check({ options }) {
      throw new UserError(`Not at pace ${options.pace + 0.5} in a ${options.style} style.`)
    },
    async *train() {},
  }
  const workbench = await scriptedWorkbench(() => said(''), { picky: () => ({ name: 'picky', trainers: [picky] }) })
  const { see, screen, fill } = openApp(workbench)
  expect(await see(/more\s+votes/, 't')).toMatch(/data +feedback/)
  expect(screen('\x1b[D'.repeat(3))).toMatch(/trainer +picky.*\n.*rewards.*\n.*environment[\s\S]*more .*pace, style/)
  fill({ pace: '7', style: 'w' })
  await see('Not at pace 7.5 in a wild style.', enter)
  expect(screen(`${esc}t`)).toMatch(/pace +7.*\n.*style +wild/)
})

test('the form says what DPO learns from, with a reward and without', async () => {
  const { see, screen } = openApp(await scriptedWorkbench(() => said('')))
  expect(await see(/more\s+votes/, 't')).toMatch(/data +feedback[\s\S]*rewards +none: learn from the data/)
  expect(screen(`${down.repeat(3)}brevity`)).toMatch(/data +the environment's own[\s\S]*rewards +brevity/)
})

test('damaged lines in the workspace are reported on the first screen', async () => {
  const workbench = await scriptedWorkbench(() => said(''))
  workbench.workspace.ensure()
  writeFileSync(workbench.workspace.path('feedback.jsonl'), 'oops\n{}\n')
  expect(openApp(workbench).screen()).toMatch(/feedback.jsonl:1\s+is\s+damaged[\s\S]*1\s+line\s+could/)
})

test('v evaluates a run against its start, and V shows that again', async () => {
  const workbench = await scriptedWorkbench(() => said(''))
  await startRun(workbench, { trainer: 'grpo', steps: 1, settings: { maxTokens: 2, prompts: 1 } })
  const { see, screen, fill } = openApp(workbench)
  await see('Finished.', '3')
  await see('grpo has not been evaluated', 'V')
  await see('Evaluate grpo', 'v')
  fill({ tasks: '2', settings: 'maxTokens=2' })
  await see(/2 of 43 tasks from the test split[\s\S]*grpo \(2 episodes\)/, enter)
  expect(screen()).not.toMatch(/Evaluate grpo|Computing on/)
  expect(screen(esc)).not.toContain('2 tasks')
  await see('2 of 43 tasks from the test split', 'V')
})

test('slow work shows its progress, and between its parts that it goes on', async () => {
  const { app, screen } = openApp(await scriptedWorkbench(() => said('')))
  await app.announce('Evaluating it', async () => {
    const { onActivity } = app.workbench
    expect(screen()).toContain('Evaluating it…')
    onActivity({ text: 'Playing it', done: 1, total: 4 })
    expect(screen()).toMatch(/Playing it ━+─+ 25%/)
    onActivity({ text: 'Playing it', done: 4, total: 4 })
    expect(screen()).toContain('Evaluating it…')
  })
  expect(screen()).not.toMatch(/Evaluating|Playing/)
})

test('a plugin that failed is named with its error, and the others are found by filtering', async () => {
  const broken = () => ({ name: 'broken', rewards: [{ name: 'scoreless' }] })
  const { screen } = openApp(await scriptedWorkbench(() => said(''), { broken }))
  expect(screen()).toContain('1 plugin failed')
  expect(screen('5')).toMatch(/reins\/broken[\s\S]*wrong shape/)
  expect(screen(`/dpo${enter}`)).toMatch(/dpo trainer[\s\S]*beta = [\s\S]*\/dpo 1 of 2/)
})

test('the table of models stays aligned around wide characters, and starts a chat', async () => {
  const workbench = await scriptedWorkbench(() => said(''))
  workbench.config.models.日本語 = tinyModel('gpt2')
  const { screen } = openApp(workbench)
  const row = screen('4')
    .split('\n')
    .find((line) => line.includes('日本語'))
  expect(row).toHaveLength(80 - 3)
  expect(screen(`/日本${enter}n`)).toMatch(/─ 日本語 ─[\s\S]*Enter send/)
})
