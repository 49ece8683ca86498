import { expect, test } from 'vitest'
import { Meter } from '../../src/core/store/meter.ts'
import { listRuns } from '../../src/core/store/runs/folder.ts'
import { obliging, projectWith } from '../endpoints/paid-endpoint.ts'
import { KEYS } from '../support/terminal.ts'
import { openApp } from '../support/terminal-app.tsx'
import { tinyWorkbench } from '../support/workbench.ts'

test('the training form says what a run will cost before it starts one', async () => {
  const { place } = await projectWith(obliging(), { options: { judge: { model: 'paid' } } })
  const workbench = await tinyWorkbench({}, place)
  const { app, see } = openApp(workbench)
  await app.train({ trainer: 'grpo', rewards: 'judge' })
  await see(/The run will make about 720 calls to paid[\s\S]*again/, KEYS.enter)
  expect(listRuns(workbench.workspace)).toEqual([])
})

test("under the flag, Review draws on the TUI's one account", async () => {
  const workbench = { ...(await tinyWorkbench()), maxCost: 1, meter: new Meter(1) }
  const { app } = openApp(workbench)
  expect(app.review.consent.meter.account).toBe(workbench.meter.account)
  expect(workbench.meter.account.name).toMatch(/\w/)
})
