/** Compares Reins with what test/peers/reference.py recorded in a folder, for tiny models and real ones alike. */

import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, vi } from 'vitest'
import { mapValues, type NdArray, unprefixed, type Weights } from '../../src/core/base/arrays.ts'
import { jit } from '../../src/core/compute/jit.ts'
import type { Job, Message, ModelSource, Row } from '../../src/core/contracts/index.ts'
import { readSafetensors } from '../../src/core/formats/safetensors.ts'
import { loadClassifier } from '../../src/core/models/classifier.ts'
import { type ForwardInputs, forwardInputs, forwardPass } from '../../src/core/models/forward/replies.ts'
import { outputTable } from '../../src/core/models/forward/transformer.ts'
import { inProcess } from '../../src/core/models/language-model.ts'
import { localPolicy } from '../../src/core/models/local-policy.ts'
import type { Sequence } from '../../src/core/models/text/tokenizer.ts'
import { type LoadedModel, loadModel } from '../../src/core/models/weights/load.ts'
import { Learner } from '../../src/core/train/learner.ts'
import dpo from '../../src/plugins/trainers/dpo.ts'
import { expectClose, relativeError } from '../compute/support.ts'
import cases from '../peers/cases.json' with { type: 'json' }

export const TOLERANCE = 1e-4

interface Facts {
  prompts: number[][]
  greedy: number[][]
  sequences: Sequence[][]
  metrics: Record<string, number>[]
  texts: string[]
  labels: string[]
}

export function recorded(folder: string): Facts & { arrays: Weights } {
  const facts = JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8'))
  return { ...facts, arrays: readSafetensors(join(folder, 'expected.safetensors')) }
}

const said = (content: string): Message[] => [{ role: 'assistant', content }]
export const PAIRS = cases.pairs.map(({ prompt, chosen, rejected }) => ({
  prompt: prompt as Message[],
  chosen: said(chosen),
  rejected: said(rejected),
}))

/** The logits after each prompt, all read in one pack. */
export async function nextLogits(
  { network, adapter }: LoadedModel,
  prompts: number[][],
): Promise<NdArray<Float32Array>> {
  const compiled = jit((inputs: ForwardInputs, frozen) => {
    const table = outputTable(network.architecture, inputs, frozen)
    return { logits: table.apply(forwardPass(network, inputs, frozen).hidden) }
  }, network.weights)
  const sequences = prompts.map((prompt) => ({ tokens: [...prompt, 0], start: prompt.length }))
  return (await compiled(forwardInputs(sequences, adapter)).finally(compiled.dispose)).logits
}

/** The model with the adapter that PEFT wrote, whose B is not zero. */
export function adapted(base: string, folder: string): ModelSource {
  return { name: base, base, adapterPath: join(folder, 'adapter') }
}

/**
 * Adam's first step follows each gradient's sign, which rounding decides where it is near 0. From then on the two
 * sides have slightly different weights, so the tolerance holds for the whole, and ten times it for each tensor.
 */
function expectSameCourse(actual: Weights, expected: Weights): void {
  const whole = (arrays: Weights) => Object.keys(expected).flatMap((name) => [...arrays[name].data])
  expectClose(actual, expected, 10 * TOLERANCE)
  expect(relativeError(whole(actual), whole(expected))).toBeLessThan(TOLERANCE)
}

export const LANGUAGE_CHECKS: Record<string, (base: string, folder: string) => Promise<void>> = {
  async 'prompts and replies are the same tokens'(base, folder) {
    const { tokenizer } = (await loadModel({ name: base, base })).network
    const { prompts, sequences } = recorded(folder)
    expect(PAIRS.map(({ prompt }) => tokenizer.prompt(prompt))).toEqual(prompts)
    const ours = PAIRS.map(({ prompt, chosen, rejected }) =>
      [chosen, rejected].flatMap((side) => tokenizer.replies(prompt, side)),
    )
    expect(ours).toEqual(sequences)
  },

  async 'logits match, without and with an adapter'(base, folder) {
    const { prompts, arrays } = recorded(folder)
    const { network, adapter } = await loadModel(adapted(base, folder))
    const logits = {
      base: await nextLogits({ network }, prompts),
      adapted: await nextLogits({ network, adapter }, prompts),
    }
    expectClose(logits, unprefixed('logits.', arrays), TOLERANCE)
    expect(relativeError(logits.adapted.data, logits.base.data)).toBeGreaterThan(10 * TOLERANCE)
  },

  async 'greedy replies, sampled as a batch, are those of generate'(base, folder) {
    const { network } = await loadModel({ name: base, base })
    const policy = localPolicy(base, inProcess({ network }))
    const decoding = { temperature: 0, topP: 1, maxTokens: cases.newTokens }
    const replies = await Promise.all(
      PAIRS.map(({ prompt }) => policy.reply?.({ messages: prompt, decoding, seed: 0 })),
    )
    for (const [index, expected] of recorded(folder).greedy.entries()) {
      const tokens = replies[index]?.sampled?.tokens ?? []
      // generate does not know that a transcript's next "Human:" ends the reply.
      const stopped = network.tokenizer.stopText !== undefined && network.tokenizer.decode(tokens).includes('\nHuman:')
      expect(tokens).toEqual(stopped ? expected.slice(0, tokens.length) : expected)
    }
  },

  async "three steps of DPO have TRL's losses and gradients, and end on its weights"(base, folder) {
    const { metrics, arrays } = recorded(folder)
    const { steps, ...settings } = cases.training
    const [trainer] = dpo.trainers
    const job = {
      model: adapted(base, folder),
      options: trainer.options?.parse({ ...settings, warmup: 0, batchSize: PAIRS.length }),
      steps,
      seed: 0,
      rewards: [],
      rows: async (): Promise<Row[]> => PAIRS.map((pair) => ({ kind: 'preference', ...pair })),
      note: () => {},
    } as unknown as Job<never>
    const taken = vi.spyOn(Learner.prototype, 'takeGradients')
    onTestFinished(() => taken.mockRestore())

    let trained: Weights = {}
    for await (const { step, metrics: ours, checkpoint } of trainer.train(job)) {
      // The rewards start at 0, so they are held to the tolerance as it is.
      for (const [name, value] of Object.entries(metrics[step - 1])) {
        const scale = name.startsWith('rewards/') ? 1 : value
        expect(Math.abs(ours[name] - value) / scale, `${name} at step ${step}`).toBeLessThan(TOLERANCE)
      }
      const clip = Math.min(1, settings.maxGradNorm / (ours.grad_norm + 1e-6))
      const gradients: Weights = taken.mock.results[step - 1].value
      const clipped = mapValues(gradients, ({ shape, data }) => ({ shape, data: data.map((value) => value * clip) }))
      const compare = step === 1 ? expectClose : expectSameCourse
      compare(clipped, unprefixed(`gradients.${step}.`, arrays))
      trained = checkpoint().weights
    }
    expect(taken).toHaveBeenCalledTimes(steps)
    expectSameCourse(trained, unprefixed('trained.', arrays))
  },
}

/** The texts go in together, so they are packed side by side. The last is too long, and is cut at either end. */
export async function expectSameClassification(model: string, folder: string): Promise<void> {
  const { texts, labels, arrays } = recorded(folder)
  const classifier = await loadClassifier({ name: model, base: model })
  const asked = [...texts.map((text) => classifier.logits(text)), classifier.logits(texts[texts.length - 1], 'end')]
  const expected = [...arrays.start.data, ...arrays.end.data]
  expect(classifier.labels).toEqual(labels)
  for (const [index, logits] of (await Promise.all(asked)).entries())
    expect(relativeError(logits, expected.splice(0, labels.length)), `text ${index}`).toBeLessThan(TOLERANCE)
}
