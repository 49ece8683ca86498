import { readFileSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { settingsOf } from '../../src/ui/shell/settings.ts'
import { KEYS } from '../support/terminal.ts'
import { openApp, said, scriptedWorkbench } from '../support/terminal-app.tsx'

const { enter, escape: esc } = KEYS
const telling = ({ messages, decoding }) => said(`${messages[0].content} at ${decoding.temperature}`)

async function opened(settings?: object) {
  const workbench = await scriptedWorkbench(telling)
  const { file } = workbench.config
  return {
    ...openApp(workbench, undefined, settings),
    workbench,
    file,
    written: () => JSON.parse(readFileSync(file, 'utf8')),
  }
}

test('a plugin is switched off and on, and its options are checked, written and used at once', async () => {
  const { see, screen, fill, workbench, written } = await opened()
  await see(/coding +off[\s\S]*Wrote to plugins.config.json:[\s\S]*"disabled":\s+\["reins\/coding"\]/, '5j ')
  expect(workbench.plugins.environments.map(({ name }) => name)).not.toContain('coding')
  await see('Space switch off', ' ')
  expect([written().disabled, workbench.plugins.environment('coding').name]).toEqual([undefined, 'coding'])

  screen(`/dpo${enter}e`)
  fill({ beta: '-1' })
  await see(`Bad value for dpo's option "beta"`, enter)
  await see(/beta = 0.25 \(yours\)/, `\x150.25${enter}`)
  expect(written().options).toEqual({ dpo: { beta: 0.25 } })
})

test('an edit from outside applies with no restart, and a broken one leaves the last in use', async () => {
  const { see, workbench, file, written } = await opened()
  writeFileSync(file, JSON.stringify({ ...written(), maxCost: 2, options: { chat: { system: 'Be brief' } } }))
  await see('The config has changed')
  expect(workbench.meter.part().cap).toBe(2)
  writeFileSync(file, '{')
  await see(/Cannot read[\s\S]*stays\s+as\s+it\s+was/)
  writeFileSync(file, '')
  await see(/empty\s+or\s+gone/)
  expect(workbench.meter.cap).toBe(2)
  await see('Enter send', `n${enter}`)
  await see('Be brief at 0.7', `Hi${enter}`)
})

test('--set reaches sessions and the Train form, and a name that nothing has is refused', async () => {
  const { see, screen, fill, workbench } = await opened({
    'chat.system': 'Be kind',
    temperature: '0.2',
    learningRate: '0.5',
  })
  await see('Enter send', `n${enter}`)
  await see('Be kind at 0.2', `Hi${enter}`)
  expect(workbench.workspace.sessions.list()[0].settings).toEqual({ 'chat.system': 'Be kind', temperature: '0.2' })
  screen(`${esc}t`)
  expect(fill({ learningRate: '' })).toMatch(/learningRate +0\.5/)
  expect(() => openApp(workbench, undefined, { 'chat.sistem': 'x' })).toThrow('Nothing has the option "chat.sistem"')
})

test('a key that is pasted where its variable belongs is written nowhere', async () => {
  const { see, screen, fill, written } = await opened()
  screen('4C')
  fill({ provider: 'openr', model: 'some/model', 'key variable': 'sk-or-v1-0123456789abcdef' })
  await see(/not the key\s+itself/, enter)
  expect(written().models).toBeUndefined()
})

test("--set reaches an environment's own rewards, its cast and the trainer", async () => {
  const settings = { 'tests.seconds': '3', 'cast.coder': 'm', 'coding.allowUnsandboxed': 'false', learningRate: '1' }
  const { app } = await opened(settings)
  const { learningRate, ...named } = settings
  expect(settingsOf(app, ['coding', 'grpo'])).toEqual({ ...named, 'grpo.learningRate': learningRate })
  expect(settingsOf(app, ['chat'])).toEqual({})
})

test('a form outlives the plugin that it was opened on, and offers no trainer that has nowhere to train', async () => {
  const { see, screen, fill, app, file, written } = await opened()
  screen('t')
  fill({ trainer: 'dpo' })
  writeFileSync(
    file,
    JSON.stringify({ ...written(), disabled: ['reins/dpo', 'reins/control', 'reins/chunks', 'reins/schedule'] }),
  )
  await see('There is no trainer')
  screen(`${esc}t`)
  expect(app.mode.fields[0].choices).toContain('sft')
  expect(app.mode.fields[0].choices).not.toContain('sac')
})
