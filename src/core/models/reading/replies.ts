/** Reads given replies with a model: what scoring and every trainer's loss start from. */
import * as tf from '@tensorflow/tfjs-core'
import { integers, scalar } from '../../compute/arrays.ts'
import type { Tensors } from '../../compute/engines.ts'
import { type ArraysFor, jit } from '../../compute/jit.ts'
import { targetLogProbs } from '../../compute/ops.ts'
import type { NdArray } from '../../contracts/index.ts'
import type { Network } from '../network.ts'
import type { Sequence } from '../text/tokenizer.ts'
import { type Tuning, tuningInputs } from '../weights/tuning.ts'
import { type ForwardInputs, forward, outputTable } from './forward.ts'
import { intoPacks, Pack } from './pack.ts'
import { packLimit, tiled } from './tiles.ts'

/** The axis with one place for each token that is read, in the order of the sequences. */
export const READ = 'read'

export interface ReadingInputs extends ForwardInputs {
  rows: tf.Tensor
  targets: tf.Tensor
  temperature: tf.Tensor
}

export interface Reading {
  /** The hidden state that predicts each reply token, [read, width]. */
  hidden: tf.Tensor
  /** Of each reply token, [read]. Logits are computed only here. */
  predict(): { logProbs: tf.Tensor; entropy: tf.Tensor }
}

export function read({ architecture }: Network, inputs: ReadingInputs, frozen: Tensors): Reading {
  const hidden = tf.gather(forward(architecture, inputs, frozen).hidden, inputs.rows)
  const table = outputTable(architecture, inputs, frozen)
  return { hidden, predict: () => targetLogProbs(tf.div(hidden, inputs.temperature), table, inputs.targets) }
}

/** Packs sequences for `read`. The last token of each is only predicted, so it is not fed in. */
export function readingInputs(
  sequences: Sequence[],
  tuning: Tuning | undefined,
  temperature = 1,
): ArraysFor<ReadingInputs> {
  const pack = new Pack()
  const rows = sequences.flatMap(({ tokens, start }) => pack.add(tokens.slice(0, -1)).slice(start - 1))
  const targets = sequences.flatMap(({ tokens, start }) => tokens.slice(start))
  return {
    ...tuningInputs(tuning),
    text: tiled(pack),
    rows: integers(READ, rows),
    targets: integers(READ, targets),
    temperature: scalar(temperature),
  }
}

export function replyLength({ tokens, start }: Sequence): number {
  return tokens.length - start
}

/** Gives one number for each reply token of each sequence. */
export type Reader = (
  sequences: Sequence[],
  tuning: Tuning | undefined,
  temperature?: number,
) => Promise<Float32Array[]>

/** Compiles a reader of `measure`, a [read] tensor. */
export function makeReader(network: Network, measure: (reading: Reading, tuned: Tensors) => tf.Tensor): Reader {
  const compiled = jit(
    (inputs: ReadingInputs, frozen) => ({ values: measure(read(network, inputs, frozen), inputs.tuned ?? {}) }),
    network.weights,
  )
  return async (sequences, tuning, temperature) => {
    const results: Float32Array[] = []
    for (const group of intoPacks(sequences, ({ tokens }) => [tokens], await packLimit(network.architecture))) {
      const { values } = await compiled(readingInputs(group, tuning, temperature))
      results.push(...bySequence(values.data, group))
    }
    return results
  }
}

const logProbReaders = new WeakMap<Network, Reader>()

export function logProbsOf(network: Network, ...args: Parameters<Reader>): ReturnType<Reader> {
  const reader = logProbReaders.get(network) ?? makeReader(network, (reading) => reading.predict().logProbs)
  logProbReaders.set(network, reader)
  return reader(...args)
}

function bySequence(values: Float32Array, sequences: Sequence[]): Float32Array[] {
  let end = 0
  return sequences.map((sequence) => {
    end += replyLength(sequence)
    return values.subarray(end - replyLength(sequence), end)
  })
}

/** Numbers each token that is read by the group of sequences that it belongs to. */
export function ownersOf(groups: Sequence[][]): NdArray {
  return integers(
    READ,
    groups.flatMap((group, owner) => group.flatMap((sequence) => new Array(replyLength(sequence)).fill(owner))),
  )
}

/** Sums `values` [read] for each of `count` owners. */
export function sumByOwner(values: tf.Tensor, owners: tf.Tensor, count: number): tf.Tensor {
  return tf.sum(tf.mul(tf.oneHot(owners, count, 1, 0, 'float32'), tf.expandDims(values, 1)), 0)
}
