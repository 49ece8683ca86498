import { join } from 'node:path'
import { expect, test } from 'vitest'
import { reins, temporaryFolder } from '../support/cli.ts'

test('the built-in plugins load without TensorFlow.js, which would delay every command', async () => {
  const cwd = temporaryFolder({
    'spy.cjs': "process.on('exit', () => console.error(Object.keys(require.cache).join()))",
  })
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(join(cwd, 'spy.cjs'))}` }
  const { stdout, stderr } = await reins(['plugins', 'list'], { cwd, env })
  expect([stdout, stderr]).toEqual([expect.stringContaining('ppo'), expect.stringContaining('spy.cjs')])
  expect(stderr).not.toContain('tensorflow')
})
