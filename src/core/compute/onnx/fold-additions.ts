/** A matrix product can start from something other than zeros, which saves adding that afterwards in a pass of its own. */
import type { Node, ValueType } from './graph.ts'

/** Turns `Add(Gemm(a, b), c)` into `Gemm(a, b, c)` wherever nothing else reads the product. */
export function foldAdditions(nodes: Node[], outputs: string[], types: Map<string, ValueType>): Node[] {
  const readers = new Map<string, number>()
  for (const value of [...nodes.flatMap(({ inputs }) => inputs), ...outputs])
    readers.set(value, (readers.get(value) ?? 0) + 1)
  /** By its first output, and in order. */
  const kept = new Map<string, Node>()
  const shapeOf = (value: string) => String(types.get(value)?.shape)

  /** The products that add up to `value`, from the one that starts from zeros, or nothing if there is none. */
  function chainTo(value: string, shape: string): Node[] | undefined {
    const node = kept.get(value)
    if (node?.op !== 'Gemm' || readers.get(value) !== 1 || shapeOf(value) !== shape) return undefined
    return node.inputs.length === 2 ? [node] : chainTo(node.inputs[2], shape)?.concat(node)
  }

  for (const node of nodes) {
    const chains = node.op === 'Add' ? node.inputs.map((value) => chainTo(value, shapeOf(node.outputs[0]))) : []
    const side = chains.findLastIndex(Boolean)
    const chain = chains[side] ?? []
    if (chain.length === 0) kept.set(node.outputs[0], node)
    // The whole chain moves to where the addition was, since only there is the other side sure to be ready.
    for (const [place, product] of chain.entries()) {
      const inputs = place === 0 ? [...product.inputs, node.inputs[1 - side]] : product.inputs
      const { outputs } = place === chain.length - 1 ? node : product
      kept.delete(product.outputs[0])
      kept.set(outputs[0], { ...product, inputs, outputs })
    }
  }
  return [...kept.values()]
}
