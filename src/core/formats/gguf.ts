/** Writes GGUF, version 3: the one file, of metadata and tensors, that llama.cpp and Ollama load. */
import { bytesOf, type NdArray, sizeOf } from '../base/arrays.ts'
import { UserError } from '../base/errors.ts'

export type TensorType = keyof typeof TENSOR_TYPES
/** Its `data` is asked for once, when its turn comes. */
export type Tensor = { name: string; type: TensorType; array: NdArray<Float32Array> }

type Numbers = { type: keyof typeof NUMBERS; value: number | number[] }
/** What is `undefined` is left out. */
export type Metadata = Record<string, Numbers | boolean | string | string[] | undefined>

export const uint32 = (value: number): Numbers => ({ type: 'uint32', value })
export const int32 = (value: number[]): Numbers => ({ type: 'int32', value })
export const float32 = (value: number | number[]): Numbers => ({ type: 'float32', value })

/** In q8_0, so many values of a row share a scale. */
export const BLOCK = 32

const VERSION = 3
const ALIGNMENT = 32
const VALUE_TYPES = { uint32: 4, int32: 5, float32: 6, boolean: 7, string: 8, array: 9 }
const NUMBERS = { uint32: Uint32Array, int32: Int32Array, float32: Float32Array }
const TENSOR_TYPES = {
  f32: { id: 0, bytesPerValue: 4, encode: bytesOf },
  f16: { id: 1, bytesPerValue: 2, encode: inF16 },
  q8_0: { id: 8, bytesPerValue: (BLOCK + 2) / BLOCK, encode: inQ8 },
}
const VALUES_AT_ONCE = 2 ** 20
const HALF_INFINITY = 0x7c00

const u32 = (value: number) => bytesOf(Uint32Array.of(value))
const u64 = (value: number) => bytesOf(BigUint64Array.of(BigInt(value)))
const sized = (text: string) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)])
const paddingAfter = (length: number) => new Uint8Array((ALIGNMENT - (length % ALIGNMENT)) % ALIGNMENT)
const lengthOf = ({ type, array }: Tensor) => sizeOf(array.shape) * TENSOR_TYPES[type].bytesPerValue

/** The file's bytes. `onTensor` hears how many tensors have been written. */
export function* ggufPieces(
  metadata: Metadata,
  tensors: Tensor[],
  onTensor?: (done: number) => void,
): Iterable<Uint8Array> {
  const entries = Object.entries(metadata).flatMap(([key, value]) =>
    value === undefined ? [] : [Buffer.concat([sized(key), ...encoded(value)])],
  )
  const parts = [Buffer.from('GGUF'), u32(VERSION), u64(tensors.length), u64(entries.length), ...entries]
  let offset = 0
  for (const tensor of tensors) {
    const { shape } = tensor.array
    parts.push(sized(tensor.name), u32(shape.length), ...shape.toReversed().map(u64))
    parts.push(u32(TENSOR_TYPES[tensor.type].id), u64(offset))
    offset += lengthOf(tensor) + paddingAfter(lengthOf(tensor)).length
  }
  const header = Buffer.concat(parts)
  yield* [header, paddingAfter(header.length)]

  for (const [index, tensor] of tensors.entries()) {
    const { data } = tensor.array
    for (let at = 0; at < data.length; at += VALUES_AT_ONCE)
      yield TENSOR_TYPES[tensor.type].encode(data.subarray(at, at + VALUES_AT_ONCE))
    yield paddingAfter(lengthOf(tensor))
    onTensor?.(index + 1)
  }
}

function encoded(given: NonNullable<Metadata[string]>): Uint8Array[] {
  const listOf = (type: number, length: number) => [u32(VALUE_TYPES.array), u32(type), u64(length)]
  if (typeof given === 'boolean') return [u32(VALUE_TYPES.boolean), Uint8Array.of(Number(given))]
  if (typeof given === 'string') return [u32(VALUE_TYPES.string), sized(given)]
  if (Array.isArray(given)) return [...listOf(VALUE_TYPES.string, given.length), Buffer.concat(given.map(sized))]
  const { type, value } = given
  const start = Array.isArray(value) ? listOf(VALUE_TYPES[type], value.length) : [u32(VALUE_TYPES[type])]
  return [...start, bytesOf(new NUMBERS[type]([value].flat()))]
}

function inF16(values: Float32Array): Uint8Array {
  const bits = new Int32Array(values.buffer, values.byteOffset, values.length)
  const halves = new Uint16Array(values.length)
  for (let at = 0; at < bits.length; at++) halves[at] = halfOf(bits[at])
  return bytesOf(halves)
}

function inQ8(values: Float32Array): Uint8Array {
  const bytes = new Int8Array((values.length / BLOCK) * (BLOCK + 2))
  const halves = new Uint16Array(bytes.buffer)
  const scale = new Float32Array(1)
  const scaleBits = new Int32Array(scale.buffer)
  for (let from = 0, to = 0; from < values.length; from += BLOCK, to += BLOCK + 2) {
    let largest = 0
    for (let at = 0; at < BLOCK; at++) largest = Math.max(largest, Math.abs(values[from + at]))
    scale[0] = largest / 127
    halves[to / 2] = halfOf(scaleBits[0])
    const factor = largest && 127 / largest
    for (let at = 0; at < BLOCK; at++) bytes[to + 2 + at] = Math.floor(values[from + at] * factor + 0.5)
  }
  return bytesOf(bytes)
}

/** From the bits of a float32 to those of the nearest float16. A tie goes to the even one. */
function halfOf(bits: number): number {
  const sign = (bits >>> 16) & 0x8000
  const exponent = ((bits >>> 23) & 0xff) - 112
  if (exponent < -10) return sign
  // Below the least exponent, the leading 1 moves into the fraction.
  const dropped = exponent > 0 ? 13 : 14 - exponent
  const whole = (Math.max(exponent, 1) << 23) | (bits & 0x7fffff)
  const half = (whole + (1 << (dropped - 1)) - 1 + ((whole >>> dropped) & 1)) >>> dropped
  if (half >= HALF_INFINITY)
    throw new UserError('A weight of this model is too large for 16 bits, or is NaN. Export a folder with --merged.')
  return sign | half
}
