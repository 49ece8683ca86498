import { writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { KEYS } from '../support/terminal.ts'
import { openApp, said, scriptedWorkbench } from '../support/terminal-app.tsx'

const { enter, down, escape: esc } = KEYS
const labelsIn = (screen: string) => Array.from(screen.matchAll(/^│ [› ] (\w+) /gm), ([, label]) => label)

test('the Train form shows five fields, and only the environments and roles that fit the trainer', async () => {
  const { see, screen, fill, app } = openApp(await scriptedWorkbench(() => said('')))
  expect(labelsIn(await see(/more\s+votes/, 't'))).toEqual(['trainer', 'model', 'data', 'rewards', 'steps', 'more'])
  expect(screen('gr')).toMatch(/│ grpo +\w/)
  expect(screen(enter)).toMatch(/trainer +grpo/)
  const choicesOf = (name) => app.mode.fields.find((field) => field.name === name)?.choices
  expect(choicesOf('environment')).toEqual(expect.arrayContaining(['chat', 'coding']))
  expect(choicesOf('environment')).not.toContain('cartpole')
  fill({ environment: 'coding' })
  expect(choicesOf('role')).toContain('coder')
  expect(choicesOf('role')).not.toContain('orchestrator')
  screen(`${esc}t`)
  fill({ trainer: 'sac' })
  expect(choicesOf('environment')).toContain('pendulum')
  expect(choicesOf('environment')).not.toContain('chat')
  expect(screen(`zzz${enter}`)).toContain('Nothing matches')
  expect(screen(esc)).toMatch(/trainer +sac/)
})

test('a typed model stays when the environment changes, and a later window remembers the choices', async () => {
  const workbench = await scriptedWorkbench(({ messages }, model) => said(`${model}: ${messages[0].content}`))
  const { see, screen, fill } = openApp(workbench)
  screen('n')
  expect(fill({ model: 'some/other', environment: 'conference' })).toMatch(/model +some\/other/)
  fill({ environment: 'chat', system: 'Be brief.' })
  await see('Enter send', enter)
  await see('some/other: Be brief.', `Hi${enter}`)

  const later = openApp(workbench)
  expect(later.screen('n')).toMatch(/model +some\/other[\s\S]*system +the model's own/)
  expect(later.screen(`${down}\x04`)).not.toMatch(/model +some\/other/)
})

test('a permission is never recalled, and a choice that no longer fits gives way to the one that is used', async () => {
  const workbench = await scriptedWorkbench(() => said(''))
  const remembered = { trainer: 'grpo', environment: 'coding', settings: 'seconds=5; allowUnsandboxed=true' }
  workbench.workspace.ensure()
  writeFileSync(workbench.workspace.path('forms.json'), JSON.stringify({ format: 1, forms: { Train: remembered } }))
  const { screen, fill, app } = openApp(workbench)
  screen('t')
  expect(app.mode.values).toMatchObject({ trainer: 'grpo', environment: 'coding', settings: '' })
  fill({ trainer: 'sac' })
  expect(app.mode.values.environment).toBe('pendulum')
  await app.train({ data: 'feedback' })
  expect(app.mode.values).toMatchObject({ trainer: 'dpo', data: 'feedback', rowsOf: '' })
})

test('Enter chooses from a list that was opened and filtered, and a form closed by Esc reopens as it was', async () => {
  const { screen, app } = openApp(await scriptedWorkbench(() => said('')))
  screen('n 360M')
  expect(screen(enter)).toMatch(/New session[\s\S]*SmolLM2-360M-Instruct/)
  screen(esc)
  expect(app.mode).toBeUndefined()
  expect(screen('n')).toContain('SmolLM2-360M-Instruct')
})
