import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { EvaluationSetup } from '../../src/core/app/playing/setup.ts'
import { goOn } from '../../src/core/app/sessions/live.ts'
import { KEYS } from '../support/terminal.ts'
import { openApp } from '../support/terminal-app.tsx'
import { tinyWorkbench } from '../support/workbench.ts'
import { mockProject, usesTool } from './support.ts'

const toolFile = (marker: string, more = '') => `import { writeFileSync } from 'node:fs'
import { z } from 'zod'
export default {
  name: 'note', description: 'Notes a city', parameters: z.object({ city: z.string() }), ${more}
  run({ city }: { city: string }) { writeFileSync(${JSON.stringify(marker)}, city); return 'noted' },
}`

async function project(config = {}, more = '') {
  const { place, received } = await mockProject(usesTool, {
    defaultModel: 'mock',
    tools: { mine: './note.ts' },
    ...config,
  })
  const marker = join(place.cwd, 'ran')
  writeFileSync(join(place.cwd, 'note.ts'), toolFile(marker, more))
  const workbench = await tinyWorkbench({}, place)
  async function chat() {
    const app = openApp(workbench)
    await app.see('New session', 'n')
    await app.see('Enter send', KEYS.enter)
    app.screen(`Hi${KEYS.enter}`)
    return app
  }
  async function unattended() {
    const setup = await EvaluationSetup.open(workbench, { environment: 'chat', split: 'train', tasks: 1 })
    await setup.play('mock')
  }
  return { workbench, received, chat, unattended, hasRun: () => existsSync(marker) }
}

test('in a session a tool asks first: a yes runs it, and anything else goes to the model', async () => {
  const { chat, hasRun, received } = await project()
  const { see } = await chat()
  await see('May note run with {"city":"Oslo"}?')
  await see('Rate it', `not today${KEYS.enter}`)
  await see(/It is .*did not allow/s)
  expect([hasRun(), received.at(-1).body.messages.at(-1).content]).toEqual([
    false,
    expect.stringContaining('not today'),
  ])
  await see('May note run', `Now${KEYS.enter}`)
  await see('It is noted.', `y${KEYS.enter}`)
  expect(hasRun()).toBe(true)
})

test('a question that was left open is answered by a command, and not by a message that came before it', async () => {
  const { chat, hasRun, workbench } = await project()
  const { see, app } = await chat()
  await see('May note run')
  app.sessions.close()
  const [{ id }] = workbench.workspace.sessions.list()
  await goOn(workbench, id, 'no')
  await goOn(workbench, id, 'yes')
  expect(hasRun()).toBe(false)
  await goOn(workbench, id, 'yes')
  expect(hasRun()).toBe(true)
})

test('a read-only tool runs unasked in a session, and still not in training unless it is allowed', async () => {
  const { chat, unattended, hasRun, received } = await project({}, 'readOnly: true,')
  await unattended()
  expect([hasRun(), received[0].body.tools]).toEqual([false, undefined])
  await (await chat()).see('It is noted.')

  const allowed = await project({ allowedTools: ['note'] })
  await allowed.unattended()
  expect(allowed.hasRun()).toBe(true)
  await expect((await project({ allowedTools: ['nose'] })).unattended()).rejects.toThrow('allowedTools has "nose"')
})

test('a session from before there were tools goes on without them', async () => {
  const { chat, workbench } = await project({ tools: undefined })
  const { see, app } = await chat()
  await see('Hello there.')
  app.sessions.close()
  workbench.config.tools = { mine: './note.ts' }
  const { journal } = await goOn(workbench, workbench.workspace.sessions.list()[0].id, 'More')
  expect(journal.at(-1).message.content).toBe('Hello there.')
})
