import { chmodSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { packagePath } from '../../src/core/base/package.ts'
import { reins, temporaryFolder, tinyModel } from '../support/cli.ts'
import { expectSameLoss, largestDifference, trlProject, UNEVEN } from './trl/support.ts'

test('DPO on two processes takes the steps that the native trainer takes, and its adapter loads back', async () => {
  const { train } = await trlProject()
  const native = await train('native', 'dpo --steps 20', UNEVEN)
  const run = await train('two', 'dpo --steps 20 --backend trl', { ...UNEVEN, processes: 2, microBatch: 1 })
  expect(run.notes).toContainEqual(expect.stringContaining('2 processes on the CPU, in fp32'))
  expect(run.metrics.loss).toBeLessThan(0.2)
  expectSameLoss(run, native)
  expect(largestDifference(run.adapter, native.adapter)).toBeLessThan(1e-3)

  const onward = (from: string) => train(`from-${from}`, `sft --steps 1 --model ${from}`)
  expectSameLoss(await onward('two'), await onward('native'))
})

test('an environment is adopted with a warning of other versions, and refused if it lacks a package', async () => {
  const pins = readFileSync(packagePath('src/plugins/trainers/trl/python', 'requirements.txt'), 'utf8')
  const pinned = Object.fromEntries(pins.match(/.+/g).map((line) => line.split('==')))
  const place = { cwd: temporaryFolder({ 'rows.jsonl': '{"text": "a"}' }), env: { REINS_HOME: temporaryFolder() } }
  const adopt = (versions: object) => {
    const folder = temporaryFolder({ 'bin/python': `#!/bin/sh\necho '${JSON.stringify({ ...pinned, ...versions })}'` })
    chmodSync(join(folder, 'bin', 'python'), 0o755)
    return reins(['engine', 'install', 'trl', '--from', folder], place)
  }

  expect(await adopt({ peft: null })).toMatchObject({ code: 2, stderr: expect.stringContaining('lacks peft. Run:') })
  const early = await reins(['train', 'sft', '--backend', 'trl', '--data', 'rows.jsonl', '--model', tinyModel()], place)
  expect(early).toMatchObject({ code: 2, stderr: expect.stringContaining('Run: reins engine install trl') })

  const { code, stderr } = await adopt({ torch: `${pinned.torch}+cu130`, trl: '0.9.0' })
  expect([code, stderr]).toEqual([0, expect.stringContaining(`trl 0.9.0 (not ${pinned.trl})`)])
  expect(stderr).not.toContain('cu130')
  expect(await adopt({ trl: '0.9.0', bitsandbytes: null })).toMatchObject({ code: 0 })
  expect((await reins(['engine', 'list'], place)).stdout).toMatch(/trl .*TRL 0\.9\.0/)
})
