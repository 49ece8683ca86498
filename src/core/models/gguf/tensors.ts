/** A model's weights under llama.cpp's names and in its layout. Each is read only when it is written. */
import { lazily, type NdArray } from '../../base/arrays.ts'
import { UserError } from '../../base/errors.ts'
import { BLOCK, type Tensor, type TensorType } from '../../formats/gguf.ts'
import { transpose } from '../weights/adapter.ts'
import type { Network } from '../weights/network.ts'
import type { Family } from './families.ts'
import { beyondLlamaCpp } from './refusal.ts'

type Floats = NdArray<Float32Array>

/** llama.cpp adds or convolves with these, which it does only in 32 bits. */
const NEVER_ROUNDED = ['position_embd', 'shortconv.conv']

export function tensorsOf(
  { name: model, architecture, weights }: Pick<Network, 'name' | 'architecture' | 'weights'>,
  family: Family,
  type: TensorType,
): Tensor[] {
  const { linears, embeddings, outputTable, transposed, headSize, layers, design } = architecture
  const needed = [embeddings, outputTable, ...linears.map((layer) => `${layer}.weight`)]
  const missing = needed.find((name) => !weights[name])
  if (missing) throw new UserError(`${model} lacks the tensor ${missing}. Get the model again.`)

  return Object.entries(weights).flatMap(([stored, given]) => {
    const [, layer, module, part] = /^(?:\w+\.\w+\.(\d+)\.)?(.+)\.(weight|bias)$/.exec(stored) ?? []
    const name = (layer ? family.inner : family.outer)[module]
    // The forward pass does not read it either.
    if (!name || Number(layer) >= layers) return []
    if (part === 'bias' && !family.biased?.test(name)) throw beyondLlamaCpp(model, `its bias ${stored}`)

    let array = given
    if (transposed && layer && given.shape.length === 2)
      array = lazily(given.shape.toReversed(), () => transpose(given).data)
    else if (family.interleaves && /^attn_[qk]$/.test(name))
      array = lazily(given.shape, () => interleaved(given, headSize))
    else if (design.normOffset && name.endsWith('norm'))
      array = lazily(given.shape, () => given.data.map((value) => value + (design.normOffset ?? 0)))
    else if (name === 'shortconv.conv') array = lazily([given.shape[0], given.shape[2]], () => given.data)

    const isRounded = array.shape.length === 2 && !NEVER_ROUNDED.includes(name)
    // On a CPU with AMX, llama.cpp multiplies wrongly by rows of a single block.
    const hasBlocks = array.shape[1] % BLOCK === 0 && array.shape[1] > BLOCK
    const fitting = hasBlocks && !family.delicate?.includes(name) ? type : 'f16'
    return { name: `${layer ? `blk.${layer}.` : ''}${name}.${part}`, type: isRounded ? fitting : 'f32', array }
  })
}

/** Within each head, the rows of its two halves take turns. */
function interleaved({ shape: [rows, width = 1], data }: Floats, headSize: number): Float32Array {
  const result = new Float32Array(data.length)
  for (let row = 0; row < rows; row++) {
    const inHead = row % headSize
    const from = row - inHead + (inHead >> 1) + (inHead % 2) * (headSize / 2)
    result.set(data.subarray(from * width, (from + 1) * width), row * width)
  }
  return result
}
