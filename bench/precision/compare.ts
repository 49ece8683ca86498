/** Reads the same text in two precisions, and says how far apart they are. */
import * as tf from '@tensorflow/tfjs-core'
import { drawn, globalNorm, mapValues, type NdArray, type Weights } from '../../src/core/base/arrays.ts'
import type { Random } from '../../src/core/base/random.ts'
import { sum } from '../../src/core/base/statistics.ts'
import { jit } from '../../src/core/compute/jit.ts'
import { differentiate } from '../../src/core/compute/ops.ts'
import { type ForwardInputs, forwardInputs, forwardPass } from '../../src/core/models/forward/replies.ts'
import { outputTable } from '../../src/core/models/forward/transformer.ts'
import type { Sequence } from '../../src/core/models/text/tokenizer.ts'
import { type Adapter, newAdapters } from '../../src/core/models/weights/adapter.ts'
import type { Network } from '../../src/core/models/weights/network.ts'

/** As after a few steps. While B is 0, A has no gradient. */
export function startedAdapter(network: Network, random: Random): Adapter {
  const weights = mapValues(newAdapters(network, 16, ['all'], random), (array, name) =>
    name.includes('lora_B') ? drawn(array.shape, () => 2e-3 * (random.next() - 0.5)) : array,
  )
  return { weights, lora: { rank: 16, alpha: 32 } }
}

/** The next token's probabilities all through the replies, and the gradient of their loss. */
export async function readingOf(network: Network, adapter: Adapter, sequences: Sequence[]) {
  const read = jit((inputs: ForwardInputs, frozen) => {
    const { outputs, gradients } = differentiate(inputs.adapterWeights ?? {}, () => {
      const { hidden, predict } = forwardPass(network, inputs, frozen)
      const probs = tf.softmax(outputTable(network.architecture, inputs, frozen).apply(hidden))
      return { probs, loss: tf.neg(tf.mean(predict().logProbs)) }
    })
    return { ...outputs, gradients }
  }, network.weights)
  return read(forwardInputs(sequences, adapter)).finally(read.dispose)
}

/** In nats a row. */
export function divergence({ data: exact, shape }: NdArray, { data: other }: NdArray): number {
  let total = 0
  for (let at = 0; at < exact.length; at++) if (exact[at] > 1e-12) total += exact[at] * Math.log(exact[at] / other[at])
  return total / shape[0]
}

export function cosine(one: Weights, other: Weights): number {
  const products = Object.entries(one).map(([name, { data }]) =>
    data.reduce((total, value, at) => total + value * other[name].data[at], 0),
  )
  return sum(products) / (globalNorm(one) * globalNorm(other))
}
