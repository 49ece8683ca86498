import { mapValues } from '../compute/arrays.ts'
import type { NdArray, Weights } from '../contracts/index.ts'
import type { Architecture } from './architectures/architecture.ts'

/** Keys and values by layer, each [sequences, keyHeads, places, headSize]. */
export type KeysAndValues = Record<'keys' | 'values', Weights>
export type Place = [sequence: number, place: number]

export const CACHE_AXES = ['batch', null, 'past', null]
const SIDES = ['keys', 'values'] as const

/** The keys and values of tokens already read. The model takes these arrays as they lie and returns only new rows. */
export class KvCache {
  readonly stored: KeysAndValues

  constructor(
    private readonly architecture: Architecture,
    readonly slots: number,
    readonly capacity: number,
  ) {
    const { layers, keyHeads, headSize } = architecture
    const shape = [slots, keyHeads, capacity, headSize]
    const blank = () => ({ shape, data: new Float32Array(slots * keyHeads * capacity * headSize) })
    const side = (): Weights => Object.fromEntries(Array.from({ length: layers }, (_, layer) => [layer, blank()]))
    this.stored = { keys: side(), values: side() }
  }

  get bytes(): number {
    return SIDES.length * this.architecture.layers * this.stored.keys[0].data.byteLength
  }

  /** The first `count` sequences, without a copy. */
  view(count: number): KeysAndValues {
    const cut = ({ shape, data }: NdArray<Float32Array>) => ({
      shape: shape.with(0, count),
      axes: CACHE_AXES,
      data: data.subarray(0, (data.length / this.slots) * count),
    })
    return { keys: mapValues(this.stored.keys, cut), values: mapValues(this.stored.values, cut) }
  }

  /** Copies `count` consecutive tokens from `source`, which may be this cache's own arrays. */
  write(source: KeysAndValues, [fromSequence, fromPlace]: Place, [toSequence, toPlace]: Place, count: number): void {
    const { keyHeads, headSize } = this.architecture
    for (const side of SIDES) {
      for (const [layer, { shape, data }] of Object.entries(source[side])) {
        for (let head = 0; head < keyHeads; head++) {
          const from = ((fromSequence * keyHeads + head) * shape[2] + fromPlace) * headSize
          const to = ((toSequence * keyHeads + head) * this.capacity + toPlace) * headSize
          this.stored[side][layer].data.set(data.subarray(from, from + count * headSize), to)
        }
      }
    }
  }

  /** A cache of another size that holds the first `lengths[slot]` tokens of each slot. */
  resized(slots: number, capacity: number, lengths: number[]): KvCache {
    const resized = new KvCache(this.architecture, slots, capacity)
    for (const [slot, length] of lengths.entries()) resized.write(this.stored, [slot, 0], [slot, 0], length)
    return resized
  }
}
