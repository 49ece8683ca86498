/** Plain arrays of numbers, as jitted functions take them and checkpoints hold them. */

/** Numbers in row-major order. A scalar has the shape `[]`. */
export interface NdArray<Data extends Float32Array | Int32Array = Float32Array | Int32Array> {
  shape: number[]
  data: Data
  /** Names the axes whose length changes from call to call, so that `jit` compiles once for all lengths. */
  axes?: (string | null)[]
}

/** Named arrays of floats: a model's weights, their gradients, an optimiser's moments. */
export type Weights = Record<string, NdArray<Float32Array>>

export type Arrays = Record<string, NdArray>

export function sizeOf(shape: number[]): number {
  return shape.reduce((product, length) => product * length, 1)
}

export function bytesOf({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array {
  return new Uint8Array(buffer, byteOffset, byteLength)
}

/** An array whose values are made whenever `data` is asked for, and are not kept. */
export function lazily(shape: number[], make: () => Float32Array): NdArray<Float32Array> {
  return {
    shape,
    get data() {
      return make()
    },
  }
}

/** An array of floats of this shape, all 0. */
export function zeros(shape: number[]): NdArray<Float32Array> {
  return { shape, data: new Float32Array(sizeOf(shape)) }
}

/** An array of fresh values from `draw`. */
export function drawn(shape: number[], draw: () => number): NdArray<Float32Array> {
  const array = zeros(shape)
  for (let index = 0; index < array.data.length; index++) array.data[index] = draw()
  return array
}

/** One number as an array, which is how a jitted function takes it. */
export function scalar(value: number): NdArray<Float32Array> {
  return { shape: [], data: Float32Array.of(value) }
}

/** A list of floats along a varying axis. */
export function floats(axis: string, values: ArrayLike<number>): NdArray<Float32Array> {
  return { shape: [values.length], data: Float32Array.from(values), axes: [axis] }
}

/** A list of whole numbers along a varying axis. */
export function integers(axis: string, values: ArrayLike<number>): NdArray<Int32Array> {
  return { shape: [values.length], data: Int32Array.from(values), axes: [axis] }
}

/** Rows of one length as a matrix, with any number of rows. */
export function matrix(rows: ArrayLike<number>[]): NdArray<Float32Array> {
  const width = rows[0].length
  const data = new Float32Array(rows.length * width)
  for (let row = 0; row < rows.length; row++) data.set(rows[row], row * width)
  return { shape: [rows.length, width], axes: ['rows', null], data }
}

export function rowsOf({ shape: [count, width], data }: NdArray<Float32Array>): Float32Array[] {
  const rows: Float32Array[] = []
  for (let row = 0; row < count; row++) rows.push(data.subarray(row * width, (row + 1) * width))
  return rows
}

export function mapValues<From, To>(
  record: Record<string, From>,
  map: (value: From, name: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, map(value, name)]))
}

/** Adds `addend` into `total`, in place. */
export function accumulate(total: Weights, addend: Weights): void {
  for (const [name, { data }] of Object.entries(total)) {
    const added = addend[name].data
    for (let index = 0; index < data.length; index++) data[index] += added[index]
  }
}

/** The length of all the arrays taken as one vector. */
export function globalNorm(arrays: Weights): number {
  let squares = 0
  for (const { data } of Object.values(arrays)) {
    for (let index = 0; index < data.length; index++) squares += data[index] * data[index]
  }
  return Math.sqrt(squares)
}

/** Puts `prefix` before every name, so that several sets of arrays can share a file. */
export function prefixed<T>(prefix: string, record: Record<string, T>): Record<string, T> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [prefix + name, value]))
}

/** The entries whose names start with `prefix`, without it. */
export function unprefixed<T>(prefix: string, record: Record<string, T>): Record<string, T> {
  const matching = Object.entries(record).filter(([name]) => name.startsWith(prefix))
  return Object.fromEntries(matching.map(([name, value]) => [name.slice(prefix.length), value]))
}
