/** The forward pass over given replies: what scoring and every trainer's loss start from. */
import * as tf from '@tensorflow/tfjs-core'
import { integers, scalar } from '../../base/arrays.ts'
import type { Tensors } from '../../compute/engine/interface.ts'
import { type ArraysFor, jit } from '../../compute/jit.ts'
import type { Sampled } from '../../contracts/index.ts'
import type { Sequence } from '../text/tokenizer.ts'
import { type Adapter, adapterInputs } from '../weights/adapter.ts'
import type { Network } from '../weights/network.ts'
import { type Blocks, blocksOf, inBlocks } from './blocks.ts'
import { type Choices, choicesOf, type Prediction, within } from './choices.ts'
import { intoPacks, Pack } from './pack.ts'
import { packLimit, tiled } from './tiles.ts'
import { forward, outputTable, type TransformerInputs } from './transformer.ts'

/** The axis with a place for each reply token that is scored, in the order of the sequences. */
export const SCORED_AXIS = 'scored'

export interface ForwardInputs extends TransformerInputs {
  rows: tf.Tensor
  targets: tf.Tensor
  temperature: tf.Tensor
  choices?: Choices
  blocks?: Blocks
}

export interface ForwardPass {
  /** The hidden state that predicts each reply token, [scored, width]. */
  hidden: tf.Tensor
  /** Of each reply token, [scored]. Logits are computed only here. */
  predict(): Prediction
}

export function forwardPass({ architecture }: Network, inputs: ForwardInputs, frozen: Tensors): ForwardPass {
  const hidden = tf.gather(forward(architecture, inputs, frozen).hidden, inputs.rows)
  const table = outputTable(architecture, inputs, frozen)
  function predict(): Prediction {
    const cooled = tf.div(hidden, inputs.temperature)
    const { blocks, targets, choices } = inputs
    const free = blocks ? inBlocks(blocks, table, cooled, targets) : table.logProbs(cooled, targets)
    return choices ? within(choices, cooled, table, free) : free
  }
  return { hidden, predict }
}

/** Packs sequences for `forwardPass`. The last token of each is only predicted, so it is not fed in. */
export function forwardInputs(sequences: Sequence[], adapter?: Adapter, temperature = 1): ArraysFor<ForwardInputs> {
  const pack = new Pack()
  const rows = sequences.flatMap(({ tokens, start, allowed }) =>
    unforced(pack.add(tokens.slice(0, -1)).slice(start - 1), allowed),
  )
  const targets = sequences.flatMap(({ tokens, start, allowed }) => unforced(tokens.slice(start), allowed))
  const options = sequences.flatMap(({ tokens, start, allowed }) => {
    const atEachToken = tokens.slice(start).map((_, at) => allowed?.[at])
    return unforced(atEachToken, allowed)
  })
  return {
    ...adapterInputs(adapter),
    text: tiled(pack),
    rows: integers(SCORED_AXIS, rows),
    targets: integers(SCORED_AXIS, targets),
    temperature: scalar(temperature),
    choices: choicesOf(SCORED_AXIS, targets, options),
    blocks: blocksOf(SCORED_AXIS, targets.length),
  }
}

export function replyLength({ tokens, start }: Sequence): number {
  return tokens.length - start
}

/** Of values that go with a reply's tokens, those of the tokens that the model had a say in. Only these are scored. */
export function unforced<Value>(values: Value[], allowed: Sequence['allowed']): Value[] {
  return allowed ? values.filter((_, at) => allowed[at]?.length !== 1) : values
}

export function scoredLength({ tokens, start, allowed }: Sequence): number {
  return unforced(tokens.slice(start), allowed).length
}

/** Nothing, for a reply that is empty or was forced from end to end. */
export function sequenceOf({ prompt, tokens, allowed }: Sampled): Sequence | undefined {
  const sequence = { tokens: [...prompt, ...tokens], start: prompt.length, ...(allowed && { allowed }) }
  return scoredLength(sequence) > 0 ? sequence : undefined
}

/** Gives one number for each reply token that is scored, in each sequence. */
export type Measure = (sequences: Sequence[], adapter?: Adapter, temperature?: number) => Promise<Float32Array[]>

/** Compiles a forward pass that gives `measure`, a [scored] tensor. */
export function compileMeasure(
  network: Network,
  measure: (pass: ForwardPass, adapterWeights: Tensors) => tf.Tensor,
): Measure {
  const compiled = jit(
    (inputs: ForwardInputs, frozen) => ({
      values: measure(forwardPass(network, inputs, frozen), inputs.adapterWeights ?? {}),
    }),
    network.weights,
  )
  return async (sequences, adapter, temperature) => {
    const results: Float32Array[] = []
    for (const group of intoPacks(sequences, ({ tokens }) => [tokens], await packLimit(network, sequences))) {
      const { values } = await compiled(forwardInputs(group, adapter, temperature))
      let end = 0
      for (const length of group.map(scoredLength)) {
        results.push(values.data.subarray(end, end + length))
        end += length
      }
    }
    return results
  }
}

const logProbMeasures = new WeakMap<Network, Measure>()

export function logProbsOf(network: Network, ...args: Parameters<Measure>): ReturnType<Measure> {
  const measure = logProbMeasures.get(network) ?? compileMeasure(network, (pass) => pass.predict().logProbs)
  logProbMeasures.set(network, measure)
  return measure(...args)
}
