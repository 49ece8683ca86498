import { drawn, lazily, mapValues, type NdArray, scalar, type Weights, zeros } from '../../base/arrays.ts'
import { UserError } from '../../base/errors.ts'
import type { Random } from '../../base/random.ts'
import { type Body, LM_HEAD } from '../architectures/architecture.ts'
import type { Network } from './network.ts'

/** The heads that training adds, under the names that transformers and TRL give them. */
export const VALUE_HEAD = 'value_head.weight'
export const SCORE_HEAD = 'score.weight'

/** A model that adapters can be put on. */
export type Adaptable = Pick<Network, 'name' | 'weights'> & { architecture: Body }

export type Lora = { rank: number; alpha: number }

/** What training has made of a base model: LoRA matrices under PEFT's names, weights that replace the base's, or both. */
export interface Adapter {
  weights: Weights
  lora?: Lora
  /** Counts a trainer's changes to the weights, after which nothing computed from them holds. */
  updates?: number
}

export function isLoraWeight(name: string): boolean {
  return /\.lora_[AB]\.weight$/.test(name)
}

/** Of an adapter's weights, one that takes the place of the base's own. */
export function isReplacement(name: string): boolean {
  return !isLoraWeight(name) && name !== SCORE_HEAD && !name.startsWith('value_head.')
}

/** An adapter as the inputs that `forward` takes. */
export function adapterInputs(adapter: Adapter | undefined): { adapterWeights?: Weights; loraScale: NdArray } {
  return { adapterWeights: adapter?.weights, loraScale: scalar(loraScaleOf(adapter)) }
}

export function loraScaleOf(adapter: Adapter | undefined): number {
  return adapter?.lora ? adapter.lora.alpha / adapter.lora.rank : 1
}

/** Copies of all the network's weights with the adapter merged in. Heads that training added are not among them. */
export function merged(network: Network, adapter: Adapter | undefined): Weights {
  return mapValues(lazilyMerged(network, adapter), ({ shape, data }) => ({ shape, data: data.slice() }))
}

/** The same, but that each is made only when it is asked for, and one that is unchanged is no copy. */
export function lazilyMerged(
  { architecture, weights }: Pick<Network, 'architecture' | 'weights'>,
  adapter?: Adapter,
): Weights {
  const adapterWeights = adapter?.weights ?? {}
  const all = mapValues(weights, (base, name) => {
    const own = adapterWeights[name] ?? base
    const layer = name.replace(/\.weight$/, '')
    const { [`${layer}.lora_A.weight`]: down, [`${layer}.lora_B.weight`]: up } = adapterWeights
    if (!down) return own
    return lazily(base.shape, () => {
      const total = own.data.slice()
      const [left, right] = architecture.transposed ? [transpose(down), transpose(up)] : [up, down]
      addProduct(total, left, right, loraScaleOf(adapter))
      return total
    })
  })
  // A run that trained the two as one matrix keeps them so.
  if (adapterWeights[architecture.outputTable] && !adapterWeights[LM_HEAD]) delete all[LM_HEAD]
  return all
}

export function transpose({ shape: [rows, columns], data }: NdArray<Float32Array>): NdArray<Float32Array> {
  const result = new Float32Array(data.length)
  for (let row = 0; row < rows; row++)
    for (let column = 0; column < columns; column++) result[column * rows + row] = data[row * columns + column]
  return { shape: [columns, rows], data: result }
}

/** Adds `scale` · `left` · `right` into `total`, in place. */
function addProduct(total: Float32Array, left: NdArray, right: NdArray, scale: number): void {
  const [rank, columns] = right.shape
  // Asking for `data` may read a file.
  const [lefts, rights] = [left.data, right.data]
  for (let row = 0; row < left.shape[0]; row++) {
    // Summed in double precision, so that each weight is rounded once.
    const sums = new Float64Array(total.subarray(row * columns, (row + 1) * columns))
    for (let inner = 0; inner < rank; inner++) {
      const factor = scale * lefts[row * rank + inner]
      for (let column = 0; column < columns; column++) sums[column] += factor * rights[inner * columns + column]
    }
    total.set(sums, row * columns)
  }
}

/** Adapters for the layers whose names end in one of `targets`, or for all. B starts at zero, so they change nothing yet. */
export function newAdapters(model: Adaptable, rank: number, targets: string[], random: Random): Weights {
  const { linears } = model.architecture
  const matches = (layer: string, target: string) => target === 'all' || layer.endsWith(`.${target}`)
  const unknown = targets.find((target) => !linears.some((layer) => matches(layer, target)))
  if (unknown !== undefined) {
    const known = new Set(linears.map((layer) => layer.split('.').at(-1)))
    throw new UserError(
      `${model.name} has no layer "${unknown}" to adapt. Set targets to "all" or to some of: ${[...known].join(', ')}.`,
    )
  }
  const adapters: Weights = {}
  for (const layer of linears.filter((layer) => targets.some((target) => matches(layer, target)))) {
    const [outputs, inputs] = sizesOf(model, layer)
    adapters[`${layer}.lora_A.weight`] = drawn([rank, inputs], () => (2 * random.next() - 1) / Math.sqrt(inputs))
    adapters[`${layer}.lora_B.weight`] = zeros([outputs, rank])
  }
  return adapters
}

/** How many outputs and inputs a linear layer has. */
export function sizesOf({ architecture, weights }: Adaptable, layer: string): number[] {
  const { shape } = weights[`${layer}.weight`]
  return architecture.transposed ? shape.toReversed() : shape
}
