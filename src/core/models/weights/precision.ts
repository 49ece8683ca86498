/** How many bits a language model's frozen weights get, and whether the model then fits in memory. */
import { UserError } from '../../base/errors.ts'
import { machineBytes } from '../../base/processes.ts'
import type { Precision } from '../../contracts/models.ts'

export const PRECISIONS = ['auto', 'fp32', 'bf16', 'int8', 'nf4'] as const
export type AskedPrecision = (typeof PRECISIONS)[number]

/** The only engine with products in fewer bits. */
export const COMPACT_ENGINE = 'onnx-cpu'
/** A chat holds fp32 weights twice, since the runtime lays out its own copy. The rest is for the cache and Reins itself. */
const CHAT_BYTES = { fixed: 0.4e9, fp32: 8, bf16: 2.4, int8: 1.2 }
/** `auto` leaves the rest of the memory for training, for a second model and for other programs. */
const EASY_SHARE = 0.4

let selected: AskedPrecision = 'auto'

/** Sets the precision of this process's models, apart from the one that a run trains. */
export function selectPrecision(asked: AskedPrecision): void {
  selected = asked
}

export function askedPrecision(): AskedPrecision {
  return selected
}

export function chatBytes(parameters: number, precision: Precision): number {
  return CHAT_BYTES.fixed + CHAT_BYTES[precision] * parameters
}

export interface Choice {
  engine: string
  asked?: AskedPrecision
  /** All of it, not what is free just now, so that one machine always makes the same choice. */
  memory?: number
}

export function precisionFor(parameters: number, { engine, asked = selected, memory = machineBytes() }: Choice) {
  if (asked !== 'auto' && asked !== 'nf4') return asked
  return engine !== COMPACT_ENGINE || chatBytes(parameters, 'fp32') <= EASY_SHARE * memory ? 'fp32' : 'int8'
}

export const inWords = (count: number) =>
  count.toLocaleString('en', { notation: 'compact', maximumSignificantDigits: 3 })
export const gigabytes = (bytes: number) => `${(bytes / 1e9).toFixed(1)} GB`

/** As `precisionFor`, but it refuses what the engine cannot compute or the memory cannot hold. */
export function fittingPrecision(model: string, parameters: number, choice: Choice): Precision {
  const { engine, memory = machineBytes() } = choice
  if ((choice.asked ?? selected) === 'nf4')
    throw new UserError(
      'Only the trl backend computes in nf4, and this does not run there. Choose another --precision.',
    )
  const precision = precisionFor(parameters, choice)
  const isCompactable = engine === COMPACT_ENGINE
  if (precision !== 'fp32' && !isCompactable)
    throw new UserError(`${engine} computes only in fp32. Use --precision fp32, or --engine ${COMPACT_ENGINE}.`)
  // Any other engine keeps its copy elsewhere, or none.
  const needed = chatBytes(isCompactable ? parameters : parameters / 2, precision)
  if (needed <= memory) return precision
  const least = chatBytes(parameters, 'int8')
  const remedy =
    least <= memory
      ? `With --precision int8${isCompactable ? '' : ` --engine ${COMPACT_ENGINE}`} it takes ${gigabytes(least)}.`
      : 'On a GPU, the trl backend runs it: reins engine install trl. Or serve it elsewhere, and add that endpoint to the config.'
  throw new UserError(
    `${model} has ${inWords(parameters)} parameters and needs about ${gigabytes(needed)} in ${precision}, and this machine has ${gigabytes(memory)}. ${remedy}`,
  )
}
