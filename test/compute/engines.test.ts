import { chmodSync, existsSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import { driverProblem } from '../../src/core/compute/setup/driver.ts'
import { reins, temporaryFolder } from '../support/cli.ts'

afterEach(() => vi.unstubAllEnvs())

/** A PATH whose nvidia-smi is this script. */
function withDriver(script?: string) {
  const folder = temporaryFolder(script ? { 'nvidia-smi': `#!/bin/sh\n${script}\n` } : {})
  if (script) chmodSync(join(folder, 'nvidia-smi'), 0o755)
  return folder
}

const BANNER = "echo '| NVIDIA-SMI 535.104.05   Driver Version: 535.104.05   CUDA Version: 12.2 |'"

test.each([
  [undefined, /No NVIDIA driver is installed.*--gpus all/],
  ['echo Failed to initialize NVML: Driver/library version mismatch; exit 18', /Restart the machine/],
  ['echo No devices were found; exit 6', /finds no card/],
  ['exit 9', /installed but does not answer/],
  [BANNER, /built for CUDA 13, and the driver \(535.104.05\) runs at most CUDA 12.2.*580 or later/],
])('a driver that says "%s" is explained', async (script, expected) => {
  vi.stubEnv('PATH', withDriver(script))
  vi.stubEnv('CUDA_VISIBLE_DEVICES', undefined)
  expect(await driverProblem(13)).toMatch(expected)
})

test('a driver that is new enough is no problem, unless its cards are hidden', async () => {
  vi.stubEnv('PATH', withDriver(BANNER))
  vi.stubEnv('CUDA_VISIBLE_DEVICES', undefined)
  expect(await driverProblem(12)).toBeUndefined()
  vi.stubEnv('CUDA_VISIBLE_DEVICES', '')
  expect(await driverProblem(12)).toMatch(/CUDA_VISIBLE_DEVICES hides/)
})

test('an engine asked for by name never gives way to another, and the default says which it took', async () => {
  const place = { cwd: temporaryFolder(), env: { PATH: withDriver(), CUDA_VISIBLE_DEVICES: '' } }
  const train = ['train', 'ppo', '--env', 'cartpole', '--steps', '64', '--json']
  const refused = await reins([...train, '--engine', 'onnx-cuda'], place)
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/onnx-cuda engine cannot start. No NVIDIA/) })
  expect(existsSync(join(place.cwd, '.reins'))).toBe(false)
  expect(await reins(train, place)).toMatchObject({
    json: { status: 'done', engine: 'onnx-cpu' },
    stderr: expect.stringContaining('Computing on onnx-cpu'),
  })
})
