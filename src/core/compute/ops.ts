/** Ops that TensorFlow.js lacks, and common blocks with gradients worked out by hand to save passes over memory. */
import * as tf from '@tensorflow/tfjs-core'
import { mapValues } from './arrays.ts'
import type { Tensors } from './engines.ts'

type Tensor = tf.Tensor

/** Runs `compute` out of the gradient tape's sight, so that its results count as constants. */
export function untaped<T>(compute: () => T): T {
  const { state } = tf.engine()
  state.kernelDepth++
  try {
    return compute()
  } finally {
    state.kernelDepth--
  }
}

export function stopGradient(x: Tensor): Tensor {
  return untaped(() => tf.clone(x))
}

/** `value`, computed out of the tape's sight from `inputs`, with `gradient` as its backward pass. */
function withGradient(
  value: Tensor,
  inputs: Tensor[],
  saved: Tensor[],
  gradient: (dy: Tensor, saved: Tensor[]) => Tensor[],
): Tensor {
  return tf.customGrad((...args) => {
    ;(args[inputs.length] as tf.GradSaveFunc)(saved)
    return { value: tf.clone(value), gradFunc: gradient }
  })(...inputs)
}

/** Computes a scalar `loss`, whatever else `objective` returns, and the loss's gradient for each of `weights`. */
export function differentiate<Outputs extends { loss: Tensor }>(
  weights: Tensors,
  objective: () => Outputs,
): { outputs: Outputs; gradients: Tensors } {
  const names = Object.keys(weights)
  let outputs = {} as Outputs
  const { grads } = tf.engine().gradients(() => {
    outputs = objective()
    for (const output of Object.values(outputs)) tf.keep(output)
    return outputs.loss
  }, Object.values(weights))
  // The outputs were kept past the tape's own clean-up; copies belong to the caller's scope again.
  const copies = mapValues(outputs as Tensors, (output) => tf.clone(output)) as Outputs
  tf.dispose(outputs as Tensors)
  const gradients = Object.fromEntries(names.map((name, index) => [name, grads[index] ?? tf.zerosLike(weights[name])]))
  return { outputs: copies, gradients }
}

const rowSum = (x: Tensor) => tf.sum(x, -1, true)
const rowMean = (x: Tensor) => tf.mean(x, -1, true)

/** x · weight + bias, for x [rows, inputs], as one kernel. */
export function affine(x: Tensor, weight: Tensor, bias: Tensor): Tensor {
  const value = untaped(() => tf.fused.matMul({ a: x, b: weight, bias }))
  return withGradient(value, [x, weight, bias], [x, weight], (dy, [x, weight]) => [
    tf.matMul(dy, weight, false, true),
    tf.matMul(x, dy, true),
    // A product adds up columns several times as fast as a sum does.
    tf.reshape(tf.matMul(tf.fill([1, x.shape[0]], 1), dy), bias.shape),
  ])
}

/** Scales each row to a root mean square of 1. */
export function rmsNormalise(x: Tensor, epsilon: number): Tensor {
  const scale = untaped(() => tf.rsqrt(tf.add(rowMean(tf.square(x)), epsilon)))
  const normalised = untaped(() => tf.mul(x, scale))
  return withGradient(normalised, [x], [normalised, scale], (dy, [y, scale]) => [
    tf.mul(tf.sub(dy, tf.mul(y, rowMean(tf.mul(dy, y)))), scale),
  ])
}

/** Gives each row a mean of 0 and a variance of 1. */
export function standardise(x: Tensor, epsilon: number): Tensor {
  return rmsNormalise(tf.sub(x, rowMean(x)), epsilon)
}

export function silu(x: Tensor): Tensor {
  const gate = untaped(() => tf.sigmoid(x))
  const gated = untaped(() => tf.mul(x, gate))
  return withGradient(gated, [x], [gated, gate], (dy, [y, gate]) => [
    tf.mul(dy, tf.add(gate, tf.sub(y, tf.mul(y, gate)))),
  ])
}

export function gelu(x: Tensor): Tensor {
  return tf.mul(tf.mul(x, 0.5), tf.add(tf.erf(tf.mul(x, Math.SQRT1_2)), 1))
}

/** GELU's tanh approximation, written with the identity (1 + tanh z) / 2 = sigmoid 2z. */
export function geluTanh(x: Tensor): Tensor {
  const slope = 2 * Math.sqrt(2 / Math.PI)
  return tf.mul(x, tf.sigmoid(tf.mul(x, tf.add(tf.mul(tf.square(x), slope * 0.044715), slope))))
}

/**
 * Softmax attention, where each key and value head serves a group of query heads.
 * queries [batch, heads, T, size], already scaled; keys and values [batch, groups, K, size]; mask [batch, 1, T, K], added.
 */
export function attention(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor): Tensor {
  const grouped = groupHeads(queries, keys)
  const weights = untaped(() => tf.softmax(attentionScores(grouped, keys, mask)))
  const mixed = untaped(() => tf.matMul(weights, values))
  const saved = [grouped, keys, values, weights, mixed]
  const output = withGradient(mixed, [grouped, keys, values], saved, (dy, [q, k, v, weights, y]) => {
    const dScores = tf.mul(weights, tf.sub(tf.matMul(dy, v, false, true), rowSum(tf.mul(dy, y))))
    return [tf.matMul(dScores, k), tf.matMul(dScores, q, true), tf.matMul(weights, dy, true)]
  })
  return tf.reshape(output, queries.shape)
}

export interface Memory {
  keys: Tensor
  values: Tensor
  mask: Tensor
}

/** The same, over a cache [batch, groups, past, size] and the new rows, without copying the cache to join them. */
export function cachedAttention(queries: Tensor, past: Memory, fresh: Memory): Tensor {
  const grouped = groupHeads(queries, fresh.keys)
  const scores = [past, fresh].map(({ keys, mask }) => attentionScores(grouped, keys, mask))
  const lengths = scores.map(({ shape }) => shape[3] as number)
  const [onPast, onFresh] = tf.split(tf.softmax(tf.concat(scores, 3)), lengths, 3)
  return tf.reshape(tf.add(tf.matMul(onPast, past.values), tf.matMul(onFresh, fresh.values)), queries.shape)
}

/** [batch, heads, T, size] to [batch, groups, heads / groups * T, size], so that keys need not be repeated. */
function groupHeads(queries: Tensor, keys: Tensor): Tensor {
  const [batch, groups, , size] = keys.shape as number[]
  return tf.reshape(queries, [batch, groups, -1, size])
}

function attentionScores(grouped: Tensor, keys: Tensor, mask: Tensor): Tensor {
  const scores = tf.matMul(grouped, keys, false, true)
  const [batch, , rows, columns] = mask.shape as number[]
  return tf.reshape(tf.add(tf.reshape(scores, [batch, -1, rows, columns]), mask), scores.shape)
}

/**
 * The log-probability of each target, and the entropy of each row, under softmax(hidden · tableᵀ).
 * hidden [N, size]; table [vocabulary, size]; targets [N]. The entropy carries no gradient.
 */
export function targetLogProbs(hidden: Tensor, table: Tensor, targets: Tensor): { logProbs: Tensor; entropy: Tensor } {
  const { probs, mass, logTotal, expected, entropy } = untaped(() => {
    const logits = tf.matMul(hidden, table, false, true)
    const probs = tf.softmax(logits)
    // Over a whole vocabulary, softmax's own sum can be 3e-5 off, which GPT-2 makes 1e-3 of a gradient. This one is not.
    const mass = tf.matMul(probs, tf.fill([table.shape[0], 1], 1))
    // The largest probability is exp(largest logit) / total, which gives the total without another exp.
    const logTotal = tf.sub(tf.max(logits, 1), tf.log(tf.div(tf.max(probs, 1), tf.squeeze(mass, [1]))))
    const expected = tf.div(tf.matMul(probs, table), mass)
    return { probs, mass, logTotal, expected, entropy: tf.sub(logTotal, tf.sum(tf.mul(hidden, expected), 1)) }
  })
  const normaliser = withGradient(
    logTotal,
    [hidden, table],
    [hidden, probs, mass, expected],
    (dy, [hidden, probs, mass, expected]) => {
      const column = tf.expandDims(dy, 1)
      return [tf.mul(expected, column), tf.matMul(probs, tf.mul(hidden, tf.div(column, mass)), true)]
    },
  )
  return { logProbs: tf.sub(tf.sum(tf.mul(hidden, tf.gather(table, targets)), 1), normaliser), entropy }
}
