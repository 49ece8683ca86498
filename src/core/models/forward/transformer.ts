/** Runs an architecture with what all of them share: linear layers, LoRA, masks and the KV cache. */
import * as tf from '@tensorflow/tfjs-core'
import { UserError } from '../../base/errors.ts'
import { attention, cachedAttention, gatherTiles } from '../../compute/attention.ts'
import type { Tensors } from '../../compute/engine/interface.ts'
import { compactMatrix, type Matrix, plainMatrix } from '../../compute/matrix.ts'
import { checkpoint } from '../../compute/ops.ts'
import { type Architecture, type Body, LM_HEAD, type Pass } from '../architectures/architecture.ts'
import { HIDDEN } from './pack.ts'

/** Tokens to read. `mask` [batch, 1, T, T] is 0 where a row's token may see a column's, and `HIDDEN` elsewhere. */
export interface Text {
  /** [batch, T] */
  tokens: tf.Tensor
  positions: tf.Tensor
  mask: tf.Tensor
  segments?: tf.Tensor
  /** Where a pack is cut into tiles: the rows [batch, columns] of the whole that the columns of each tile's mask stand for. */
  visible?: tf.Tensor
  /** The same the other way round, as `gatherTiles` takes it. */
  places?: tf.Tensor
}

/** Tokens read earlier: `keys` and `values` by layer, `positions` [batch, past] and `mask` [batch, 1, T, past]. */
export interface Past {
  keys: Tensors
  values: Tensors
  positions: tf.Tensor
  mask: tf.Tensor
}

export interface TransformerInputs {
  text: Text
  past?: Past
  /** Weights that training has replaced or added. */
  adapterWeights?: Tensors
  loraScale: tf.Tensor
  /** Dropout on the adapters' inputs: `picks` [adapters, batch, T] gives each of them a row of `masks` for each token. */
  dropout?: Record<'masks' | 'picks', tf.Tensor>
  /** If it is there, whatever its value, the backward pass computes each layer's activations again. */
  recompute?: tf.Tensor
}

/** Returns the hidden states [batch * T, width], and each layer's new keys and values [batch, keyHeads, T, size]. */
export function forward(
  architecture: Body,
  { text, past, adapterWeights = {}, loraScale, dropout, recompute }: TransformerInputs,
  frozen: Tensors,
): { hidden: tf.Tensor; keys: Tensors; values: Tensors; linear: Pass['linear'] } {
  const [batch, length] = text.tokens.shape as number[]
  const weights = { ...frozen, ...adapterWeights }
  const fresh = { keys: {} as Tensors, values: {} as Tensors }

  function weight(name: string): tf.Tensor {
    if (!weights[name])
      throw new UserError(`The checkpoint has no tensor "${name}". Check that its files are complete.`)
    return weights[name]
  }

  function matrix(name: string, transposed?: boolean): Matrix {
    const compact = adapterWeights[name] ? undefined : compactMatrix(frozen, name, transposed)
    return compact ?? plainMatrix(weight(name), transposed)
  }

  const picks = dropout && tf.unstack(tf.reshape(dropout.picks, [-1, batch * length]))

  function dropped(x: tf.Tensor): tf.Tensor {
    if (!dropout || !picks) return x
    return tf.mul(x, tf.gather(tf.slice(dropout.masks, [0, 0], [-1, x.shape[1] as number]), picks.pop() as tf.Tensor))
  }

  /** x as each adapter's first matrix leaves it. Without dropout they all read the same x, and so share one product. */
  function narrowed(downs: tf.Tensor[], x: tf.Tensor): tf.Tensor[] {
    const through = (down: tf.Tensor) => tf.mul(tf.matMul(dropped(x), down, false, true), loraScale)
    return dropout || downs.length < 2 ? downs.map(through) : tf.split(through(tf.concat(downs)), downs.length, 1)
  }

  function linears(names: string[], x: tf.Tensor): tf.Tensor[] {
    const adapted = names.filter((name) => weights[`${name}.lora_A.weight`])
    const downs = adapted.map((name) => weights[`${name}.lora_A.weight`])
    const narrow = narrowed(downs, x)
    return names.map((name) => {
      const { [`${name}.bias`]: bias, [`${name}.lora_B.weight`]: up } = weights
      let y = matrix(`${name}.weight`, architecture.transposed).apply(x)
      if (bias) y = tf.add(y, bias)
      return up ? tf.add(y, tf.matMul(narrow[adapted.indexOf(name)], up, false, true)) : y
    })
  }

  const linear = (name: string, x: tf.Tensor) => linears([name], x)[0]

  type Seen = Pick<Text, 'mask' | 'positions'>
  const distanceTo = (seen: Seen) =>
    tf.sub(tf.reshape(text.positions, [batch, 1, length, 1]), tf.reshape(seen.positions, [batch, 1, 1, -1]))

  function maskOf(seen: Seen, window?: number): tf.Tensor {
    if (window === undefined) return seen.mask
    const isTooFar = tf.greaterEqual(distanceTo(seen), tf.scalar(window, 'int32'))
    return tf.add(seen.mask, tf.mul(tf.cast(isTooFar, 'float32'), HIDDEN))
  }

  /** Of `values` in heads, the one that each token sees at this distance. */
  function picked(seen: Seen, values: tf.Tensor, distance: number): tf.Tensor {
    const isThere = tf.logicalAnd(tf.equal(distanceTo(seen), tf.scalar(distance, 'int32')), tf.equal(seen.mask, 0))
    return tf.matMul(tf.tile(tf.cast(isThere, 'float32'), [1, values.shape[1] as number, 1, 1]), values)
  }

  const { visible, places } = text
  const positions = tf.reshape(text.positions, [-1])
  const columns = { mask: text.mask, positions: visible ? tf.gather(positions, visible) : text.positions }

  /** From a row for each token to [batch, heads, tokens, size]. */
  function inHeads(x: tf.Tensor): tf.Tensor {
    const size = architecture.headSize
    return tf.transpose(tf.reshape(x, [batch, -1, (x.shape.at(-1) as number) / size, size]), [0, 2, 1, 3])
  }

  const inRows = (x: tf.Tensor) => tf.reshape(tf.transpose(x, [0, 2, 1, 3]), [batch * length, -1])

  /** Keys or values, as each tile's columns have them. */
  const inView = (x: tf.Tensor) => inHeads(visible && places ? gatherTiles(x, visible, places) : x)

  const hidden = architecture.forward({
    tokens: tf.reshape(text.tokens, [-1]),
    positions,
    segments: text.segments && tf.reshape(text.segments, [-1]),
    weight,
    rows: (name, indices) => matrix(name).rows(indices),
    linear,
    linears,
    between: (x) => (recompute ? checkpoint(x) : x),
    attend(layer, queries, keys, values, window) {
      const seen = { keys: inView(keys), values: inView(values), mask: maskOf(columns, window) }
      fresh.keys[layer] = seen.keys
      fresh.values[layer] = seen.values
      const cached = past && { keys: past.keys[layer], values: past.values[layer], mask: maskOf(past, window) }
      const mixed = cached ? cachedAttention(inHeads(queries), cached, seen) : attention(inHeads(queries), seen)
      return inRows(mixed)
    },
    earlier: (first, parts, distance) =>
      parts.map((part, at) => {
        const [side, layer] = [at % 2 ? ('values' as const) : ('keys' as const), first + Math.floor(at / 2)]
        fresh[side][layer] ??= inView(part)
        const own = picked(columns, fresh[side][layer], distance)
        return inRows(past ? tf.add(own, picked(past, past[side][layer], distance)) : own)
      }),
  })
  return { hidden, ...fresh, linear }
}

/** The matrix that turns hidden states into logits, as training has left it. */
export function outputTable(
  { outputTable: name }: Architecture,
  { adapterWeights }: Pick<TransformerInputs, 'adapterWeights'>,
  frozen: Tensors,
): Matrix {
  const trained = adapterWeights?.[LM_HEAD] ?? adapterWeights?.[name]
  const own = frozen[LM_HEAD] ? LM_HEAD : name
  return trained ? plainMatrix(trained) : (compactMatrix(frozen, own) ?? plainMatrix(frozen[own]))
}
