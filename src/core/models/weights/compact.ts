/**
 * Loads a model with its matrices in int8 or bf16. Each is rounded once, by itself, into a file of the cache, which the
 * runtime then maps. So the fp32 model is never held whole, and a load that is interrupted goes on where it was.
 */
import { statSync } from 'node:fs'
import { join } from 'node:path'
import { setImmediate as nextTick } from 'node:timers/promises'
import type { OnActivity } from '../../base/activity.ts'
import { bytesOf, type NdArray, sizeOf, type Weights } from '../../base/arrays.ts'
import { writeInPieces } from '../../base/files.ts'
import { hashOf } from '../../base/hash.ts'
import { ownCache } from '../../base/paths.ts'
import { asMapped, type Place } from '../../compute/engine/interface.ts'
import { PARTS, toBfloat16, toInt8 } from '../../compute/quantise.ts'
import type { Precision } from '../../contracts/models.ts'
import { readSafetensors, shapesIn } from '../../formats/safetensors.ts'
import { type Architecture, LM_HEAD } from '../architectures/architecture.ts'

/** Raise it when the rounding or the layout changes. */
const VERSION = 1
const BYTES = { float32: 4, bfloat16: 2, int8: 1 }

export interface CompactSource {
  name: string
  /** Differs whenever the weights do. */
  identity: string
  files: string[]
  architecture: Architecture
  precision: Exclude<Precision, 'fp32'>
}

/** One file of the cache: the arrays in it, in order, and how to make them. */
interface Form {
  suffix: string
  arrays: { suffix: string; type: Place['type']; shape: number[] }[]
  make(matrix: NdArray<Float32Array>): ArrayBufferView[]
}

function inHalves(shape: number[]): Form {
  const suffix = PARTS.halves
  return { suffix, arrays: [{ suffix, type: 'bfloat16', shape }], make: ({ data }) => [toBfloat16(data)] }
}

function inBytes(shape: number[], suffix: string, byColumn: boolean): Form {
  const [length, count] = byColumn ? shape : shape.toReversed()
  return {
    suffix,
    arrays: [
      { suffix: suffix + PARTS.scales, type: 'float32', shape: [count] },
      { suffix, type: 'int8', shape: [length, count] },
    ],
    make(matrix) {
      const { scales, bytes } = toInt8(matrix, byColumn)
      return [scales, bytes]
    },
  }
}

export async function loadCompact(source: CompactSource, onActivity?: OnActivity): Promise<Weights> {
  const { name: model, identity, files, architecture, precision } = source
  const { linears, embeddings, outputTable, transposed = false, rename = (name) => name } = architecture
  const layers = new Set(linears.map((layer) => `${layer}.weight`))
  const stored = files.flatMap((file) =>
    Object.entries(shapesIn(file)).map(([key, shape]) => ({ file, key, shape, name: rename(key) })),
  )
  const has = (name: string) => stored.some((tensor) => tensor.name === name)
  // As in transformers, a tied model may store either of the two.
  if (outputTable === embeddings && !has(embeddings))
    for (const tensor of stored) if (tensor.name === LM_HEAD) tensor.name = embeddings
  const output = has(LM_HEAD) ? LM_HEAD : outputTable

  function formsOf(name: string, shape: number[]): Form[] {
    const isTable = name === embeddings || name === output
    if (shape.length !== 2 || !(isTable || layers.has(name))) return []
    if (precision === 'bf16' || (isTable && name !== output)) return [inHalves(shape)]
    const isTurned = transposed && !isTable
    // The backward pass sums along the other axis, so it needs a copy that was rounded along that one.
    const both = [inBytes(shape, PARTS.forward, isTurned), inBytes(shape, PARTS.backward, !isTurned)]
    return isTable ? [inHalves(shape), ...both] : both
  }

  const folder = ownCache('weights', `${model.split(/[/\\]/).at(-1)}-${hashOf([VERSION, identity]).slice(0, 16)}`)
  const weights: Weights = {}
  const text = `Rounding ${model} to ${precision}, once`
  let hasRounded = false
  for (const [done, { file, key, shape, name }] of stored.entries()) {
    if (name === undefined) continue
    let matrix: NdArray<Float32Array> | undefined
    const read = () => (matrix ??= readSafetensors(file, (each) => each === key)[key])
    const forms = formsOf(name, shape)
    weights[name] = forms.length > 0 ? { shape, data: new Float32Array() } : read()
    for (const { suffix, arrays, make } of forms) {
      const path = join(folder, name + suffix.replace('/', '.'))
      let offset = 0
      for (const { suffix, type, shape } of arrays) {
        weights[name + suffix] = asMapped(shape, { path, offset, type })
        offset += sizeOf(shape) * BYTES[type]
      }
      if (statSync(path, { throwIfNoEntry: false })?.size === offset) continue
      onActivity?.({ text, done, total: stored.length })
      hasRounded = true
      await nextTick()
      writeInPieces(path, make(read()).map(bytesOf))
    }
  }
  if (hasRounded) onActivity?.({ text, done: stored.length, total: stored.length })
  return weights
}
