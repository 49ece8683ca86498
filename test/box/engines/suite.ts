/** One suite for every engine. Each has a file, and so a process, of its own. */
import { beforeAll, describe } from 'vitest'
import { testParityOn } from '../../parity/on-engine.ts'
import { testLeaksOn } from './leaks.ts'
import { hasGpu, ready } from './ready.ts'
import { testTrainersOn } from './trainers.ts'

export function testEngine(engine: string, { needsGpu = false } = {}) {
  describe.skipIf(needsGpu && !hasGpu)(engine, () => {
    beforeAll(() => ready(engine))
    testParityOn(engine)
    testTrainersOn(engine)
    testLeaksOn(engine)
  })
}
