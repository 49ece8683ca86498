import { expect, test, vi } from 'vitest'
import { cosine, readingOf, startedAdapter } from '../../bench/precision/compare.ts'
import { Random } from '../../src/core/base/random.ts'
import { blocksOf } from '../../src/core/models/forward/blocks.ts'
import { loadNetwork } from '../../src/core/models/weights/network.ts'
import { temporaryFolder, tinyModel } from '../support/cli.ts'

vi.stubEnv('REINS_CACHE', temporaryFolder())

test('no block has more than 1,024 rows', () => {
  const shapes = [1024, 1025, 4096, 4097].map((count) => blocksOf('scored', count)?.rows.shape)
  expect(shapes).toEqual([undefined, [4, 257], [4, 1024], [16, 257]])
})

test.each(['fp32', 'int8'])('in %s, logits in blocks give the same loss and gradient', async (precision) => {
  const network = await loadNetwork({ base: tinyModel(), precision })
  const random = new Random(0)
  const adapter = startedAdapter(network, random)
  const once = [20, 33].map((length) => ({ tokens: Array.from({ length }, () => random.integer(90)), start: 4 }))
  const whole = await readingOf(network, adapter, once)
  const blocked = await readingOf(network, adapter, new Array(23).fill(once).flat())
  expect(blocked.probs.shape[0]).toBe(1035)
  expect(blocked.loss.data[0]).toBeCloseTo(whole.loss.data[0], 4)
  expect(cosine(whole.gradients, blocked.gradients)).toBeGreaterThan(0.9999)
})
