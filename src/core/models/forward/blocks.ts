/** A long reply's logits would outweigh the model, so they are computed a block of rows at a time. */
import * as tf from '@tensorflow/tfjs-core'
import { integers } from '../../base/arrays.ts'
import type { ArraysFor } from '../../compute/jit.ts'
import type { Matrix } from '../../compute/matrix.ts'
import type { Prediction } from './choices.ts'

/** `rows` [blocks, each] name every row in order, and then the last again. `places` [rows] are those without the repeats. */
export type Blocks = Record<'rows' | 'places', tf.Tensor>

const MOST_LOGIT_ROWS = 1024
/** Each count of blocks is compiled apart, so there are few counts. */
const GROWTH = 4

/** For `count` rows along `axis`. Nothing, if they fit in one block. */
export function blocksOf(axis: string, count: number): ArraysFor<Blocks> | undefined {
  if (count <= MOST_LOGIT_ROWS) return undefined
  let blocks = GROWTH
  while (count > blocks * MOST_LOGIT_ROWS) blocks *= GROWTH
  const each = Math.ceil(count / blocks)
  const data = new Int32Array(blocks * each).map((_, row) => Math.min(row, count - 1))
  return {
    rows: { shape: [blocks, each], axes: [null, 'block'], data },
    places: integers(axis, [...Array(count).keys()]),
  }
}

export function inBlocks({ rows, places }: Blocks, table: Matrix, hidden: tf.Tensor, targets: tf.Tensor): Prediction {
  const parts = tf.unstack(rows).map((block) => table.logProbs(tf.gather(hidden, block), tf.gather(targets, block)))
  const whole = (name: keyof Prediction) =>
    tf.gather(tf.reshape(tf.stack(parts.map((part) => part[name])), [-1]), places)
  return { logProbs: whole('logProbs'), entropy: whole('entropy') }
}
