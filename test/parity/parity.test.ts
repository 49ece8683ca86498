import { renameSync } from 'node:fs'
import { join } from 'node:path'
import { describe, test } from 'vitest'
import { loadModel } from '../../src/core/models/overlay.ts'
import { ENGINES, expectClose, useEngine } from '../compute/support.ts'
import { tinyModel } from '../support/cli.ts'
import { expectSameClassification, LANGUAGE_CHECKS, nextLogits, recorded } from './compare.ts'
import { copyOf, DECODERS, expectedFor } from './fixtures.ts'
import { expectSameObjective, OBJECTIVES } from './objectives.ts'

// A loaded model stays on the engine that compiled it, so each test gets a copy.
describe.each(ENGINES)('on %s, as in transformers, PEFT and TRL', (engine) => {
  describe.each(DECODERS)('%s', (architecture) => {
    test.each(Object.keys(LANGUAGE_CHECKS))('%s', async (check) => {
      useEngine(engine)
      await LANGUAGE_CHECKS[check](copyOf(tinyModel(architecture)), expectedFor(architecture))
    })
  })

  test.each(OBJECTIVES)("the %s loss and its gradients are TRL's", async (name) => {
    useEngine(engine)
    await expectSameObjective(name, copyOf(tinyModel()), expectedFor('llama'))
  })

  test.each(['bert', 'distilbert'])('%s gives the same logits', async (architecture) => {
    useEngine(engine)
    await expectSameClassification(copyOf(tinyModel(architecture)), expectedFor(architecture))
  })
})

test.each(['llama', 'qwen2', 'qwen3', 'gemma3'])(
  '%s is the same with the config of transformers 4',
  async (architecture) => {
    const base = copyOf(tinyModel(architecture))
    renameSync(join(base, 'config.v4.json'), join(base, 'config.json'))
    const { prompts, arrays } = recorded(expectedFor(architecture))
    const logits = await nextLogits(await loadModel({ name: architecture, base }), prompts)
    expectClose({ logits }, { logits: arrays['logits.base'] })
  },
)
