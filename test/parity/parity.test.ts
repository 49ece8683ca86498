import { renameSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'vitest'
import { loadModel } from '../../src/core/models/weights/load.ts'
import { ENGINES, expectClose } from '../compute/support.ts'
import { tinyModel } from '../support/cli.ts'
import { nextLogits, recorded } from './compare.ts'
import { copyOf, expectedFor } from './fixtures.ts'
import { testParityOn } from './on-engine.ts'

for (const engine of ENGINES) testParityOn(engine)

test.each(['llama', 'qwen2', 'qwen3', 'gemma3', 'smollm3', 'lfm2'])(
  '%s is the same with the config of transformers 4',
  async (architecture) => {
    const base = copyOf(tinyModel(architecture))
    renameSync(join(base, 'config.v4.json'), join(base, 'config.json'))
    const { prompts, arrays } = recorded(expectedFor(architecture))
    const logits = await nextLogits(await loadModel({ name: architecture, base }), prompts)
    expectClose({ logits }, { logits: arrays['logits.base'] })
  },
)
