import { mapValues, type NdArray, sizeOf, type Weights } from '../../base/arrays.ts'
import type { Architecture } from '../architectures/architecture.ts'

/** Keys and values by layer, each [sequences, keyHeads, places, headSize]. */
export type KeysAndValues = Record<'keys' | 'values', Weights>
export type Place = [sequence: number, place: number]

export const CACHE_AXES = ['batch', null, 'past', null]
const ROOM_TO_GROW = 3
const SIDES = ['keys', 'values'] as const

/** The keys and values of tokens already read. The model takes these arrays as they lie and returns only new rows. */
export class KvCache {
  readonly stored: KeysAndValues

  constructor(
    private readonly architecture: Architecture,
    public slots: number,
    public capacity: number,
    /** How many times its size to allocate, which costs nothing until it is written. */
    room = 1,
  ) {
    const { cacheLayers: layers, keyHeads, headSize } = architecture
    const shape = [slots, keyHeads, capacity, headSize]
    const blank = () => ({ shape, data: new Float32Array(Math.ceil(room * sizeOf(shape))).subarray(0, sizeOf(shape)) })
    const side = (): Weights => Object.fromEntries(Array.from({ length: layers }, (_, layer) => [layer, blank()]))
    this.stored = { keys: side(), values: side() }
  }

  get bytes(): number {
    return SIDES.length * this.architecture.cacheLayers * this.stored.keys[0].data.byteLength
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

  /** The same as `resized`, but where it lies if there is room, since fresh memory is slow to touch. */
  grown(slots: number, capacity: number, lengths: number[], room = ROOM_TO_GROW): KvCache {
    const { keyHeads, headSize } = this.architecture
    const shape = [slots, keyHeads, capacity, headSize]
    if (capacity < this.capacity || 4 * sizeOf(shape) > this.stored.keys[0].data.buffer.byteLength)
      return this.resized(slots, capacity, lengths, room)
    for (const array of SIDES.flatMap((side) => Object.values(this.stored[side]))) {
      const data = new Float32Array(array.data.buffer, 0, sizeOf(shape))
      for (let head = lengths.length * keyHeads - 1; head > 0; head--) {
        const from = head * this.capacity * headSize
        data.copyWithin(head * capacity * headSize, from, from + lengths[Math.floor(head / keyHeads)] * headSize)
      }
      Object.assign(array, { shape, data })
    }
    return Object.assign(this, { slots, capacity })
  }

  /** A cache of another size that holds the first `lengths[slot]` tokens of each slot. */
  resized(slots: number, capacity: number, lengths: number[], room?: number): KvCache {
    const resized = new KvCache(this.architecture, slots, capacity, room)
    for (const [slot, length] of lengths.entries()) resized.write(this.stored, [slot, 0], [slot, 0], length)
    return resized
  }
}
