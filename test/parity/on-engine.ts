import { describe, test } from 'vitest'
import { useEngine } from '../compute/support.ts'
import { tinyModel } from '../support/cli.ts'
import { expectSameClassification, LANGUAGE_CHECKS } from './compare.ts'
import { copyOf, DECODERS, expectedFor } from './fixtures.ts'
import { expectSameObjective, OBJECTIVES } from './objectives.ts'

/** A loaded model stays on the engine that compiled it, so each test gets a copy. */
export function testParityOn(engine: string, decoders = DECODERS, objectives = OBJECTIVES) {
  describe(`on ${engine}, as in transformers, PEFT and TRL`, () => {
    describe.each(decoders)('%s', (architecture) => {
      test.each(Object.keys(LANGUAGE_CHECKS))('%s', async (check) => {
        useEngine(engine)
        await LANGUAGE_CHECKS[check](copyOf(tinyModel(architecture)), expectedFor(architecture))
      })
    })

    test.each(objectives)("the %s loss and its gradients are TRL's", async (name) => {
      useEngine(engine)
      await expectSameObjective(name, copyOf(tinyModel()), expectedFor('llama'))
    })

    test.each(['bert', 'distilbert'])('%s gives the same logits', async (architecture) => {
      useEngine(engine)
      await expectSameClassification(copyOf(tinyModel(architecture)), expectedFor(architecture))
    })
  })
}
