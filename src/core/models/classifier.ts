/** Hugging Face text classifiers, and the predictors that runs have trained. */

import * as tf from '@tensorflow/tfjs-core'
import type { OnActivity } from '../base/activity.ts'
import { rowsOf } from '../base/arrays.ts'
import { batched } from '../base/batched.ts'
import { mean } from '../base/statistics.ts'
import { jit } from '../compute/jit.ts'
import type { Classifier, ModelSource } from '../contracts/index.ts'
import { digestsOf } from '../hub/digests.ts'
import { readCheckpoint } from '../store/runs/checkpoints.ts'
import { encoderOf } from './architectures/index.ts'
import { cachedEmbedding } from './embedding/cached.ts'
import { type EncoderInputs, inPacks, inputsOf } from './forward/encoder-inputs.ts'
import { classifierWindows, encodePair, loadEncoderTokenizer, type Pair } from './forward/encoder-tokenizer.ts'
import { PACK_TOKENS } from './forward/pack.ts'
import { forward } from './forward/transformer.ts'
import { openPredictorModel, predictorOf } from './predictor.ts'
import { adapterOf } from './weights/load.ts'
import { inspectWith, loadWeights } from './weights/network.ts'

/** Downloads what is missing and reads a classifier. */
export async function loadClassifier(source: ModelSource, onActivity?: OnActivity): Promise<Classifier> {
  const { adapterPath } = source
  if (adapterPath)
    return predictorOf(await openPredictorModel(source, onActivity), adapterOf(readCheckpoint(adapterPath)))
  const { repository, config, architecture: encoder } = await inspectWith(encoderOf)(source, onActivity)
  const tokenizer = await loadEncoderTokenizer(repository)
  const weights = await loadWeights(repository, encoder)
  const names = (config.id2label ?? {}) as Record<number, string>
  const count = weights[`${encoder.head}.weight`]?.shape[0] ?? 2
  const labels = Array.from({ length: count }, (_, id) => names[id] ?? `LABEL_${id}`)

  const compiled = jit((inputs: EncoderInputs, frozen) => {
    const { hidden, linear } = forward(encoder, inputs, frozen)
    return { logits: encoder.classify(linear, tf.gather(hidden, inputs.firsts)) }
  }, weights)
  const classify = inPacks(async (texts) => rowsOf((await compiled(inputsOf(texts))).logits))
  const classifyPair = batched(
    async (pairs: Pair[]) => {
      const [texts, segments] = [pairs.map(({ tokens }) => tokens), pairs.map(({ segments }) => segments)]
      return rowsOf((await compiled(inputsOf(texts, false, segments))).logits)
    },
    PACK_TOKENS,
    ({ tokens }) => tokens.length,
  )

  // The cache of embeddings keeps directions, so a logit is kept as a slope.
  async function slopeOf(pair: string): Promise<number[]> {
    const [query, passage]: string[] = JSON.parse(pair)
    const logits = await classifyPair(encodePair(tokenizer, query, passage, encoder.maxTokens))
    return [1, logits[count - 1] - (count > 1 ? logits[0] : 0)]
  }
  const identity = { name: repository.name, version: [repository.revision ?? digestsOf(repository.name), 'pairs'] }
  const cached = cachedEmbedding(
    identity,
    (pairs) => Promise.all(pairs.map(slopeOf)),
    onActivity ?? (() => {}),
    'Ranking',
  )

  return {
    async relevance(query, passage) {
      const [run, rise] = await cached(JSON.stringify([query, passage]))
      return rise / run
    },
    labels,
    exclusive: labels.length > 1 && !['multi_label_classification', 'regression'].includes(String(config.problem_type)),
    async logits(text, keep) {
      const windows = await Promise.all(classifierWindows(tokenizer, text, encoder.maxTokens, keep).map(classify))
      return labels.map((_, label) => mean(windows.map((logits) => logits[label])))
    },
  }
}
