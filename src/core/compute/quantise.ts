/**
 * Rounds a matrix to fewer bits. For int8, weights and inputs are both turned by a Hadamard matrix first. That leaves their
 * product as it was, and spreads the few huge values that would otherwise take up the whole range.
 */
import type { NdArray } from '../base/arrays.ts'

/** What follows a matrix's name in the names of its compact parts. */
export const PARTS = { halves: '/halves', forward: '/forward', backward: '/backward', scales: '/scales' }

const WIDEST_ROTATION = 64
const MOST = 127
/** Rows that are turned together, so that writing them as columns fills whole cache lines. */
const STRIP = 64

/** The largest power of two, up to the limit, that divides `length`. */
export function rotationFor(length: number): number {
  return Math.min(WIDEST_ROTATION, length & -length)
}

/** Orthogonal and symmetric. */
export function hadamard(size: number): Float32Array {
  const matrix = new Float32Array(size * size)
  for (let at = 0; at < size; at++) matrix[at * size + at] = size ** -0.5
  butterflies(matrix, size)
  return matrix
}

/** Multiplies each block of `size` values by the Hadamard matrix of ones, in place. */
function butterflies(values: Float32Array, size: number): void {
  let span = 1
  // Two rounds at once halve the passes over memory.
  for (; 4 * span <= size; span *= 4)
    for (let block = 0; block < values.length; block += 4 * span)
      for (let at = block; at < block + span; at++) {
        const sum = values[at] + values[at + span]
        const gap = values[at] - values[at + span]
        const nextSum = values[at + 2 * span] + values[at + 3 * span]
        const nextGap = values[at + 2 * span] - values[at + 3 * span]
        values[at] = sum + nextSum
        values[at + span] = gap + nextGap
        values[at + 2 * span] = sum - nextSum
        values[at + 3 * span] = gap - nextGap
      }
  if (span === size) return
  for (let block = 0; block < values.length; block += size)
    for (let at = block; at < block + span; at++) {
      const other = values[at + span]
      values[at + span] = values[at] - other
      values[at] += other
    }
}

/** For products with its rows or, with `byColumn`, its columns. Each becomes a column of `bytes`, and has its own scale. */
export function toInt8(
  { shape, data }: NdArray<Float32Array>,
  byColumn: boolean,
): { bytes: Int8Array; scales: Float32Array } {
  const [count, length] = byColumn ? shape.toReversed() : shape
  const size = rotationFor(length)
  const [bytes, scales] = [new Int8Array(data.length), new Float32Array(count)]
  const [strip, factors] = [new Float32Array(STRIP * length), new Float32Array(STRIP)]
  for (let first = 0; first < count; first += STRIP) {
    const lines = Math.min(STRIP, count - first)
    if (!byColumn) strip.set(data.subarray(first * length, (first + lines) * length))
    else
      for (let at = 0; at < length; at++)
        for (let line = 0; line < lines; line++) strip[line * length + at] = data[at * count + first + line]
    butterflies(strip, size)
    for (let line = 0; line < lines; line++) {
      const largest = largestIn(strip.subarray(line * length, (line + 1) * length))
      factors[line] = largest && MOST / largest
      scales[first + line] = largest / MOST / Math.sqrt(size)
    }
    // Truncating a positive number is several times as fast as Math.round.
    for (let at = 0; at < length; at++)
      for (let line = 0; line < lines; line++)
        bytes[at * count + first + line] = ((strip[line * length + at] * factors[line] + 128.5) | 0) - 128
  }
  return { bytes, scales }
}

/** NaN if any is, so that damaged weights do not pass as zeros. */
function largestIn(values: Float32Array): number {
  let largest = 0
  for (let at = 0; at < values.length; at++) largest = Math.max(largest, Math.abs(values[at]))
  return largest
}

/** The top half of each float32, rounded to the nearest even. */
export function toBfloat16(values: Float32Array): Uint16Array {
  const bits = new Int32Array(values.buffer, values.byteOffset, values.length)
  const halves = new Uint16Array(bits.length)
  for (let at = 0; at < bits.length; at++) halves[at] = (bits[at] + 0x7fff + ((bits[at] >> 16) & 1)) >> 16
  return halves
}
