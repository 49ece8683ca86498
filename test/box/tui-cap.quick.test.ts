import { fork } from 'node:child_process'
import { once } from 'node:events'
import { expect, test } from 'vitest'
import { packagePath } from '../../src/core/base/package.ts'
import { Meter } from '../../src/core/store/meter.ts'
import { obliging, projectWith } from '../endpoints/paid-endpoint.ts'
import { openApp } from '../support/terminal-app.tsx'
import { tinyWorkbench } from '../support/workbench.ts'

const evaluation = (...flags) => ['eval', 'paid', '--env=chat', '--split=train', ...flags]

test('jobs in processes of their own share the cap of the command that started them', async () => {
  const { place, received } = await projectWith(obliging())
  const workbench = { ...(await tinyWorkbench({}, place)), maxCost: 0.1, meter: new Meter(0.1) }
  const { jobs } = openApp(workbench).app
  for (const seed of [1, 2])
    jobs.begin({ title: 'Evaluate', args: evaluation('--tasks=30', '--set=maxTokens=10', `--seed=${seed}`) })
  await Promise.all(jobs.all.map(({ ended }) => ended))
  expect(received.length).toBeOneOf([8, 9, 10])
})

test('a job is finished though its parent goes at once, and its process then ends', async () => {
  const { place, received } = await projectWith(obliging())
  const order = { args: evaluation('--tasks=3'), columns: 80 }
  const child = fork(packagePath('dist', 'job.js'), [JSON.stringify(order)], { cwd: place.cwd, execArgv: [] })
  child.disconnect()
  expect(await once(child, 'exit')).toEqual([0, null])
  expect(received).toHaveLength(3)
})
