import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { expect, onTestFinished, test, vi } from 'vitest'
import { packagePath } from '../../src/core/base/package.ts'
import { familyOf, findProcess } from '../../src/core/base/processes.ts'
import { DEFAULT_ENGINE } from '../../src/core/compute/engines.ts'
import { hostedModels } from '../../src/core/models/host.ts'
import { temporaryFolder, tinyModel } from '../support/cli.ts'

const source = { name: 'tiny', base: tinyModel() }
const request = (maxTokens) => ({
  messages: [{ role: 'user', content: 'Hello' }],
  decoding: { temperature: 0, topP: 1, maxTokens },
  seed: 0,
})
const hostsOf = (parent) =>
  familyOf(parent).filter((each) => each.parent === parent && each.command.includes('dist/host.js'))

test("the model's process streams, cancels, keeps the kind of an error, and starts again after it dies", async () => {
  const models = hostedModels({ engine: DEFAULT_ENGINE, precision: 'auto', backends: [] }, () => {})
  onTestFinished(models.close)
  const { reply } = await models.load(source)
  const texts = []
  const whole = await reply({ ...request(8), onText: ({ content }) => texts.push(content) })
  expect(texts.length).toBeGreaterThan(1)
  expect(whole.message.content).toContain(texts.at(-1).trim())
  expect((await reply({ ...request(200), signal: AbortSignal.abort() })).finish).toBe('cancelled')
  await expect(models.load({ name: 'empty', base: temporaryFolder() })).rejects.toMatchObject({ name: 'UserError' })

  const [{ pid }] = hostsOf(process.pid)
  const lost = reply(request(200))
  process.kill(pid, 'SIGKILL')
  await expect(lost).rejects.toMatchObject({
    name: 'Failure',
    message: "The model's process was killed, most likely for lack of memory. Try again, or choose a smaller model.",
  })
  expect((await reply(request(8))).message).toEqual(whole.message)
})

test('it ends when its parent is killed', async () => {
  const script = `
    const { hostedModels } = await import('./src/core/models/host.ts')
    await hostedModels({ engine: '${DEFAULT_ENGINE}', precision: 'auto', backends: [] }, () => {}).load(${JSON.stringify(source)})
    console.log('loaded')`
  const parent = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', script], { cwd: packagePath() })
  await Promise.race([once(parent.stdout, 'data'), once(parent, 'exit')])
  const [{ pid }] = hostsOf(parent.pid)
  parent.kill('SIGKILL')
  await vi.waitFor(() => expect(findProcess(pid)?.isZombie ?? true).toBe(true), 20_000)
})
