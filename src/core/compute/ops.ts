/** Ops that TensorFlow.js lacks, and common blocks with gradients worked out by hand to save passes over memory. */
import * as tf from '@tensorflow/tfjs-core'
import { mapValues } from '../base/arrays.ts'
import type { Tensors } from './engine/interface.ts'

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
export function withGradient(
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

const rowMean = (x: Tensor) => tf.mean(x, -1, true)

/** The engine's own kernel of this name, where it has one. */
function fused(name: string, inputs: Tensors, attributes = {}): Tensor | undefined {
  return tf.getKernel(name, tf.getBackend()) && tf.engine().runKernel<Tensor>(name, inputs, attributes)
}

/** x itself. What is computed from one checkpoint to the next is not kept for the backward pass, but computed again. */
export function checkpoint(x: Tensor): Tensor {
  const marked = untaped(() => fused('ActivationCheckpoint', { x }))
  return marked ? withGradient(marked, [x], [marked], (dy, [at]) => [fused('Return', { dy, at }) as Tensor]) : x
}

/** Scales each row of x [rows, size] to a root mean square of 1, and then each column by its gain. */
export function rmsNormalise(x: Tensor, gain: Tensor, epsilon: number): Tensor {
  const scaleOf = (x: Tensor) => tf.rsqrt(tf.add(rowMean(tf.square(x)), epsilon))
  const normalised = untaped(() => fused('RmsNorm', { x, gain }, { epsilon }) ?? tf.mul(tf.mul(x, scaleOf(x)), gain))
  return withGradient(normalised, [x, gain], [x, gain], (dy, [x, gain]) => {
    const scale = scaleOf(x)
    const scaled = tf.mul(dy, scale)
    const unchecked = tf.mul(scaled, gain)
    const alongX = tf.mul(rowMean(tf.mul(unchecked, x)), tf.square(scale))
    return [tf.sub(unchecked, tf.mul(x, alongX)), tf.sum(tf.mul(scaled, x), 0)]
  })
}

/** Gives each row a mean of 0 and a variance of 1, and then scales each column by its gain. */
export function standardise(x: Tensor, gain: Tensor, epsilon: number): Tensor {
  return rmsNormalise(tf.sub(x, rowMean(x)), gain, epsilon)
}

/** Turns each value of x [rows, heads * size] with the one half a head away. cos and sin are [rows, size / 2]. */
export function rotate(x: Tensor, cos: Tensor, sin: Tensor): Tensor {
  function turned(x: Tensor, cos: Tensor, sin: Tensor): Tensor {
    const whole = fused('Rotate', { x, cos, sin })
    if (whole) return whole
    const [first, second] = tf.split(tf.reshape(x, [x.shape[0], -1, 2 * (cos.shape[1] as number)]), 2, 2)
    const times = (half: Tensor, factors: Tensor) => tf.mul(half, tf.expandDims(factors, 1))
    const halves = [tf.sub(times(first, cos), times(second, sin)), tf.add(times(second, cos), times(first, sin))]
    return tf.reshape(tf.concat(halves, 2), x.shape)
  }
  const value = untaped(() => turned(x, cos, sin))
  return withGradient(value, [x], [cos, sin], (dy, [cos, sin]) => [turned(dy, cos, tf.neg(sin))])
}

export function silu(x: Tensor): Tensor {
  const gate = untaped(() => tf.sigmoid(x))
  const gated = untaped(() => tf.mul(x, gate))
  return withGradient(gated, [x], [gated, gate], (dy, [y, gate]) => [
    tf.mul(dy, tf.add(gate, tf.sub(y, tf.mul(y, gate)))),
  ])
}

/** silu(gate) · up. Its backward pass works the sigmoid out again, which leaves one array fewer to hold. */
export function gatedSilu(gate: Tensor, up: Tensor): Tensor {
  const product = untaped(() => tf.mul(fused('Silu', { x: gate }) ?? tf.mul(gate, tf.sigmoid(gate)), up))
  return withGradient(product, [gate, up], [gate, up, product], (dy, [gate, up, y]) => {
    const passed = tf.mul(dy, tf.sigmoid(gate))
    return [tf.add(tf.mul(passed, tf.sub(up, y)), tf.mul(dy, y)), tf.mul(passed, gate)]
  })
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
 * `value`, made to wait for `others` where there will be a backward pass. The runtime would otherwise leave them
 * until then, and hold the logits that they are made from meanwhile.
 */
export function after(others: Tensor[], value: Tensor): Tensor {
  if (!tf.engine().isTapeOn()) return value
  return untaped(() => others.reduce((late, other) => tf.add(late, tf.mul(tf.sum(other), 0)), value))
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
  const saved = [hidden, probs, mass, expected]
  const normaliser = withGradient(
    after([expected], logTotal),
    [hidden, table],
    saved,
    (dy, [hidden, probs, mass, expected]) => {
      const column = tf.expandDims(dy, 1)
      return [tf.mul(expected, column), tf.matMul(probs, tf.mul(hidden, tf.div(column, mass)), true)]
    },
  )
  return { logProbs: tf.sub(tf.sum(tf.mul(hidden, tf.gather(table, targets)), 1), normaliser), entropy }
}
