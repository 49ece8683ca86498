/** What an encoder reads. Texts are packed end to end with no padding, and each sees only itself. */
import type { Tensor } from '@tensorflow/tfjs-core'
import { integers, scalar } from '../../base/arrays.ts'
import { batched } from '../../base/batched.ts'
import type { ArraysFor } from '../../compute/jit.ts'
import { HIDDEN, PACK_TOKENS } from './pack.ts'
import type { TransformerInputs } from './transformer.ts'

/** `firsts` are the rows at which the texts start. */
export type EncoderInputs = TransformerInputs & { firsts: Tensor }

/** Texts that are asked for in the same tick share packs. */
export function inPacks<Output>(read: (texts: number[][]) => Promise<Output[]>): (tokens: number[]) => Promise<Output> {
  return batched(read, PACK_TOKENS, (tokens) => tokens.length)
}

/** With `causal`, a token sees none that come after it. `segments` are for texts that are pairs. */
export function inputsOf(texts: number[][], causal = false, segments?: number[][]): ArraysFor<EncoderInputs> {
  const positions = texts.flatMap((tokens) => [...tokens.keys()])
  const firsts = [...positions.keys()].filter((row) => positions[row] === 0)
  const { length } = positions
  const mask = new Float32Array(length * length).fill(HIDDEN)
  for (const [text, first] of firsts.entries()) {
    const end = first + texts[text].length
    for (let row = first; row < end; row++) mask.fill(0, row * length + first, row * length + (causal ? row + 1 : end))
  }
  const inOneRow = (values: number[]) => ({ shape: [1, length], axes: [null, 'tokens'], data: Int32Array.from(values) })
  return {
    text: {
      tokens: inOneRow(texts.flat()),
      positions: inOneRow(positions),
      ...(segments && { segments: inOneRow(segments.flat()) }),
      mask: { shape: [1, 1, length, length], axes: [null, null, 'tokens', 'tokens'], data: mask },
    },
    firsts: integers('texts', firsts),
    loraScale: scalar(1),
  }
}
