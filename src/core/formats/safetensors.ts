import { fstatSync, fsyncSync, readSync, writeFileSync } from 'node:fs'
import { z } from 'zod'
import { bytesOf, lazily, mapValues, sizeOf, type Weights } from '../base/arrays.ts'
import { UserError } from '../base/errors.ts'
import { withFile } from '../base/files.ts'
import { parseJson } from '../base/json.ts'
import { inMegabytes, LIMITS } from '../base/limits.ts'
import { withoutSecrets } from '../base/secrets.ts'

const Size = z.int().nonnegative()
const Header = z.record(
  z.string(),
  z.object({ dtype: z.string(), shape: z.array(Size), data_offsets: z.tuple([Size, Size]) }),
)
type Stored = z.infer<typeof Header>[string]

type Wanted = (name: string, shape: number[]) => boolean

const BYTES_PER_VALUE: Record<string, number> = { F32: 4, F16: 2, BF16: 2 }
/** In values. Node writes under 2 GB in a call, and a large model's embeddings are more. */
const MOST_AT_ONCE = 2 ** 28
const PIECE = new ArrayBuffer(2 ** 18)

/** Reads the tensors that `wanted` accepts, as float32. */
export function readSafetensors(file: string, wanted: Wanted = () => true): Weights {
  return withFile(file, 'r', (handle) => {
    const reader = new Reader(file, handle)
    const tensors = reader.tensors().filter(([name, { shape }]) => wanted(name, shape))
    return Object.fromEntries(
      tensors.map(([name, each]) => [name, { shape: each.shape, data: reader.values(name, each) }]),
    )
  })
}

/** The shape of every tensor, from the header alone. */
export function shapesIn(file: string): Record<string, number[]> {
  return mapValues(lazySafetensors(file), ({ shape }) => shape)
}

/** Each tensor is read whenever its `data` is asked for, and is not kept. So a file of any size can pass through. */
export function lazySafetensors(file: string, wanted: Wanted = () => true): Weights {
  const tensors = withFile(file, 'r', (handle) => new Reader(file, handle).tensors())
  const lazy = tensors
    .filter(([name, { shape }]) => wanted(name, shape))
    .map(([name, stored]) => {
      const read = () => withFile(file, 'r', (handle) => new Reader(file, handle).values(name, stored))
      return [name, lazily(stored.shape, read)]
    })
  return Object.fromEntries(lazy)
}

class Reader {
  private readonly size: number

  constructor(
    private readonly file: string,
    private readonly handle: number,
  ) {
    this.size = fstatSync(handle).size
  }

  /** Their offsets count from the start of the file. */
  tensors(): [string, Stored][] {
    const length = Number(new DataView(this.bytes(0, 8)).getBigUint64(0, true))
    if (length > LIMITS.safetensorsHeaderBytes && length < this.size)
      throw new UserError(
        `The header of ${this.file} is over ${inMegabytes(LIMITS.safetensorsHeaderBytes)}. Choose another model.`,
      )
    const header = parseHeader(this.bytes(8, length))
    if (!header) throw this.damaged()
    for (const [, { data_offsets: offsets }] of header) for (const end of [0, 1]) offsets[end] += 8 + length
    return header
  }

  values(name: string, { dtype, shape, data_offsets: [start, end] }: Stored): Float32Array {
    if (!Object.hasOwn(BYTES_PER_VALUE, dtype)) {
      throw new UserError(
        `${name} in ${this.file} is stored as ${dtype}. Use a checkpoint in fp32, fp16 or bf16, not a quantised one.`,
      )
    }
    const length = end - start
    if (length !== sizeOf(shape) * BYTES_PER_VALUE[dtype] || end > this.size) throw this.damaged()
    if (dtype === 'F32') return new Float32Array(this.bytes(start, length))
    // Fresh memory costs more than the conversion does, so every piece goes through the same room.
    const values = new Float32Array(length / 2)
    for (let done = 0; done < length; done += PIECE.byteLength) {
      const count = Math.min(PIECE.byteLength, length - done) / 2
      const halves = new Uint16Array(this.bytes(start + done, 2 * count, PIECE), 0, count)
      ;(dtype === 'BF16' ? widenBfloat16 : widenFloat16)(halves, values.subarray(done / 2))
    }
    return values
  }

  private bytes(start: number, length: number, room?: ArrayBuffer): ArrayBuffer {
    if (start + length > this.size) throw this.damaged()
    const bytes = new Uint8Array(room ?? new ArrayBuffer(length))
    for (let done = 0; done < length; ) {
      const got = readSync(this.handle, bytes, done, Math.min(length - done, 2 ** 30), start + done)
      if (got === 0) throw this.damaged()
      done += got
    }
    return bytes.buffer
  }

  private damaged(): UserError {
    return new UserError(`${this.file} is cut short or is not a safetensors file. Delete it and get it again.`)
  }
}

/** Tensors may not overlap, or a small file could fill memory with copies of itself. */
function parseHeader(bytes: ArrayBuffer): [string, Stored][] | undefined {
  const json = parseJson(new TextDecoder().decode(bytes))
  if (typeof json !== 'object' || json === null) return undefined
  const { __metadata__, ...tensors } = json as Record<string, unknown>
  const { data } = Header.safeParse(tensors)
  if (!data) return undefined
  const spans = Object.values(data).map(({ data_offsets }) => data_offsets)
  const ends = spans.sort((a, b) => a[0] - b[0] || a[1] - b[1]).flat()
  return ends.every((end, index) => index === 0 || end >= ends[index - 1]) ? Object.entries(data) : undefined
}

/** A bfloat16 is the top half of a float32. */
function widenBfloat16(halves: Uint16Array, values: Float32Array): void {
  const bits = new Int32Array(values.buffer, values.byteOffset, halves.length)
  for (let index = 0; index < halves.length; index++) bits[index] = halves[index] << 16
}

function widenFloat16(halves: Uint16Array, values: Float32Array): void {
  float16Table ??= Float32Array.from({ length: 2 ** 16 }, (_, bits) => float16Value(bits))
  for (let index = 0; index < halves.length; index++) values[index] = float16Table[halves[index]]
}

let float16Table: Float32Array | undefined

function float16Value(bits: number): number {
  const sign = bits >> 15 ? -1 : 1
  const exponent = (bits >> 10) & 0x1f
  const fraction = (bits & 0x3ff) / 1024
  if (exponent === 0x1f) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY
  return sign * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15))
}

/** Writes float32 tensors, and returns once they are on disk. */
export function writeSafetensors(file: string, weights: Weights): void {
  const header: Record<string, object> = { __metadata__: { format: 'pt' } }
  let offset = 0
  for (const [name, { shape }] of Object.entries(weights)) {
    header[name] = { dtype: 'F32', shape, data_offsets: [offset, offset + 4 * sizeOf(shape)] }
    offset += 4 * sizeOf(shape)
  }
  const json = Buffer.from(withoutSecrets(JSON.stringify(header)))
  const padded = Buffer.concat([json, Buffer.alloc(-json.length & 7, ' ')])
  withFile(file, 'w', (handle) => {
    writeFileSync(handle, bytesOf(BigUint64Array.of(BigInt(padded.length))))
    writeFileSync(handle, padded)
    for (const { data } of Object.values(weights))
      for (let at = 0; at < data.length; at += MOST_AT_ONCE)
        writeFileSync(handle, bytesOf(data.subarray(at, at + MOST_AT_ONCE)))
    fsyncSync(handle)
  })
}
