import * as tf from '@tensorflow/tfjs-core'
import { floats, integers } from '../compute/arrays.ts'
import { type Jitted, jit } from '../compute/jit.ts'
import type { NdArray } from '../contracts/index.ts'
import { type ForwardInputs, forward, outputTable } from './forward.ts'
import { type KeysAndValues, KvCache } from './kv-cache.ts'
import type { Network } from './network.ts'
import { HIDDEN, intoPacks, PACK_TOKENS, Pack } from './pack.ts'
import { type Tuning, tuningInputs } from './tuning.ts'

type Inputs = ForwardInputs & { picks: tf.Tensor; temperatures: tf.Tensor }
type Outputs = Pick<ReturnType<typeof forward>, 'keys' | 'values'> & { probs: tf.Tensor }

/** Attention runs over the cache's whole capacity, so that grows a little at a time. */
const GROWTH = 24

const compiled = new WeakMap<Network, Jitted<Inputs, Outputs>>()

/** One graph reads prompts and takes steps, for every batch size and length, so the weights are prepacked once. */
function stepOf(network: Network): Jitted<Inputs, Outputs> {
  const { architecture, weights } = network
  const step =
    compiled.get(network) ??
    jit<Inputs, Outputs>(
      (inputs, frozen) => {
        const { hidden, keys, values } = forward(architecture, inputs, frozen)
        const cooled = tf.div(tf.gather(hidden, inputs.picks), tf.expandDims(inputs.temperatures, 1))
        return {
          keys,
          values,
          probs: tf.softmax(tf.matMul(cooled, outputTable(architecture, inputs, frozen), false, true)),
        }
      },
      weights,
      { resident: true },
    )
  compiled.set(network, step)
  return step
}

/** A batch of sequences in a KV cache. Each call returns the next token's probabilities, one row for each sequence. */
export class Decoder {
  private cache: KvCache
  /** How many tokens of each sequence are cached. */
  private readonly lengths: number[] = []

  constructor(
    private readonly network: Network,
    private readonly tuning?: Tuning,
  ) {
    this.cache = new KvCache(network.architecture, 0, 0)
  }

  /** Adds sequences to the end of the batch. */
  async add(prompts: { tokens: number[]; temperature: number }[]): Promise<Float32Array[]> {
    this.reserve(this.lengths.length + prompts.length, Math.max(...prompts.map(({ tokens }) => tokens.length)))
    const probs: Float32Array[] = []
    for (const group of intoPacks(prompts, ({ tokens }) => [tokens])) {
      const pack = new Pack()
      const paths = group.map(({ tokens }) => pack.add(tokens))
      const read = await this.read(
        pack,
        paths.map((path) => path[path.length - 1]),
        group.map(({ temperature }) => temperature),
      )
      probs.push(...read.probs)
      for (const path of paths) {
        const slot = this.lengths.push(path.length) - 1
        for (const { start, count } of runsOf(path))
          this.cache.write(read.stored, [0, path[start]], [slot, start], count)
      }
    }
    return probs
  }

  /** Appends one token to every sequence. */
  async advance(tokens: number[], temperatures: number[]): Promise<Float32Array[]> {
    const { lengths } = this
    const count = lengths.length
    this.reserve(count, Math.max(...lengths) + 1)
    const { capacity } = this.cache
    const mask = new Float32Array(count * capacity).fill(HIDDEN)
    for (const [slot, length] of lengths.entries()) mask.fill(0, slot * capacity, slot * capacity + length)
    const column = (values: number[]) => ({
      shape: [count, 1],
      axes: ['batch', 'tokens'],
      data: Int32Array.from(values),
    })

    const outputs = await stepOf(this.network)({
      ...tuningInputs(this.tuning),
      text: {
        tokens: column(tokens),
        positions: column(lengths),
        mask: { shape: [count, 1, 1, 1], axes: ['batch', null, 'tokens', 'tokens'], data: new Float32Array(count) },
      },
      past: {
        ...this.cache.view(count),
        positions: pastPositions(count, capacity, (place) => place),
        mask: { shape: [count, 1, 1, capacity], axes: ['batch', null, 'tokens', 'past'], data: mask },
      },
      picks: integers('picks', [...tokens.keys()]),
      temperatures: floats('picks', temperatures),
    })
    for (let slot = 0; slot < count; slot++) this.cache.write(outputs, [slot, 0], [slot, lengths[slot]++], 1)
    return rowsOf(outputs.probs)
  }

  /** Drops a sequence. The last one takes its slot. */
  remove(slot: number): void {
    const length = this.lengths.pop() as number
    if (this.lengths.length === 0) this.cache = this.cache.resized(0, 0, [])
    if (slot === this.lengths.length) return
    this.cache.write(this.cache.stored, [this.lengths.length, 0], [slot, 0], length)
    this.lengths[slot] = length
  }

  private reserve(slots: number, places: number): void {
    if (slots <= this.cache.slots && places <= this.cache.capacity) return
    this.cache = this.cache.resized(slots, Math.max(places, ...this.lengths) + GROWTH, this.lengths)
  }

  /** Reads a pack, a long one in pieces so that attention's memory stays bounded. `ends` are the rows to predict from. */
  private async read(
    pack: Pack,
    ends: number[],
    temperatures: number[],
  ): Promise<{ stored: KeysAndValues; probs: Float32Array[] }> {
    const piece = 2 * PACK_TOKENS
    const probs: Float32Array[] = []
    let cache = new KvCache(this.network.architecture, 1, 1)
    for (let start = 0; start < pack.length; start += piece) {
      const end = Math.min(start + piece, pack.length)
      const outputs = await stepOf(this.network)({
        ...tuningInputs(this.tuning),
        text: pack.text(start, end),
        past: {
          ...cache.view(1),
          positions: pastPositions(1, cache.capacity, (row) => pack.positions[row]),
          mask: pack.pastMask(start, end, cache.capacity),
        },
        picks: integers(
          'picks',
          ends.map((row) => (row >= start && row < end ? row - start : 0)),
        ),
        temperatures: floats('picks', temperatures),
      })
      for (const [index, row] of rowsOf(outputs.probs).entries()) if (ends[index] >= start) probs[index] = row
      cache = cache.resized(1, end, [start])
      cache.write(outputs, [0, 0], [0, start], end - start)
    }
    return { stored: cache.stored, probs }
  }
}

function pastPositions(count: number, capacity: number, positionAt: (place: number) => number): NdArray {
  const data = new Int32Array(count * capacity).map((_, index) => positionAt(index % capacity))
  return { shape: [count, capacity], axes: ['batch', 'past'], data }
}

function rowsOf({ shape: [rows, width], data }: NdArray<Float32Array>): Float32Array[] {
  return Array.from({ length: rows }, (_, row) => data.subarray(row * width, (row + 1) * width))
}

/** The stretches of a list in which each number is one more than the last. */
function runsOf(path: number[]): { start: number; count: number }[] {
  const starts = [...path.keys()].filter((index) => path[index] !== path[index - 1] + 1)
  return starts.map((start, index) => ({ start, count: (starts[index + 1] ?? path.length) - start }))
}
