/** Scores tokens that were sampled under a constraint, with probabilities renormalised over what was allowed. */
import * as tf from '@tensorflow/tfjs-core'
import { integers } from '../../base/arrays.ts'
import type { ArraysFor } from '../../compute/jit.ts'
import type { Matrix } from '../../compute/matrix.ts'
import { stopGradient } from '../../compute/ops.ts'
import { HIDDEN } from './pack.ts'

/**
 * `tokens` [choices] are all that were allowed anywhere. `mask` [scored, choices] hides those that were not at each place,
 * and `picked` [scored, choices] is 1 at the one that was sampled. Where the model was free, both have only zeros.
 */
export type Choices = Record<'tokens' | 'mask' | 'picked', tf.Tensor>

export type Prediction = Record<'logProbs' | 'entropy', tf.Tensor>

/** Both lists have a place for each token that is scored, along `axis`. Nothing, if all of them were free. */
export function choicesOf(
  axis: string,
  targets: number[],
  allowed: (number[] | undefined)[],
): ArraysFor<Choices> | undefined {
  const tokens = [...new Set(allowed.flatMap((each) => each ?? []))]
  if (tokens.length === 0) return undefined
  const table = (cellOf: (token: number, place: number) => number) => ({
    shape: [targets.length, tokens.length],
    axes: [axis, 'choices'],
    data: Float32Array.from(targets.flatMap((_, place) => tokens.map((token) => cellOf(token, place)))),
  })
  return {
    tokens: integers('choices', tokens),
    mask: table((token, place) => (allowed[place]?.includes(token) === false ? HIDDEN : 0)),
    picked: table((token, place) => Number(allowed[place] !== undefined && token === targets[place])),
  }
}

/** Replaces the `free` prediction at the places where there was a constraint. */
export function within(
  { tokens, mask, picked }: Choices,
  hidden: tf.Tensor,
  table: Matrix,
  free: Prediction,
): Prediction {
  const logits = tf.add(tf.matMul(hidden, table.rows(tokens), false, true), mask)
  const shifted = tf.sub(logits, stopGradient(tf.max(logits, 1, true)))
  const logProbs = tf.sub(shifted, tf.log(tf.sum(tf.exp(shifted), 1, true)))
  const isHeld = tf.sum(picked, 1)
  const entropy = stopGradient(tf.neg(tf.sum(tf.mul(tf.exp(logProbs), logProbs), 1)))
  const either = (held: tf.Tensor, other: tf.Tensor) => tf.add(tf.mul(held, isHeld), tf.mul(other, tf.sub(1, isHeld)))
  return {
    logProbs: either(tf.sum(tf.mul(logProbs, picked), 1), free.logProbs),
    entropy: either(entropy, free.entropy),
  }
}
