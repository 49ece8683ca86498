import { expect, test } from 'vitest'
import { startRun } from '../../src/core/app/runs/manage.ts'
import { openApp, said, scriptedWorkbench } from '../support/terminal-app.tsx'

test('a person orchestrates the team by key, and sees the blackboard', async () => {
  const { see, screen, fill } = openApp(
    await scriptedWorkbench(() => said('```python\ndef double(n):\n    return n * 2\n```')),
  )
  screen('n')
  fill({ environment: 'coding' })
  fill({ orchestrator: 'you' })
  await see('Say something', '\r')
  await see(
    /You are the orchestrator[\s\S]*Press Esc and c, then: 1 planner {2}2 coder +│/,
    'Write a Python function that doubles\r',
  )
  await see(/Blackboard[\s\S]*2 lines of python[\s\S]*return n \* 2[\s\S]*3 tester/, '\tc42')
  expect(await see('✗ bad', '-')).toContain('coder')
})

test("Runs shows Q-learning's curve, and H its table", async () => {
  const workbench = await scriptedWorkbench(() => said(''))
  await startRun(workbench, { trainer: 'q-learning', environment: 'coding-sim', steps: 5000 })
  const { see } = openApp(workbench)
  await see(/done[\s\S]*── success/, '3')
  await see(/Q-table[\s\S]*planner +coder[\s\S]*1\/4 nothing .*\*/, 'H')
  await see(/planner +coder[\s\S]*4\/4 plan\+code/, 'G')
})
