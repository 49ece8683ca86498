export type ElementType = 'float32' | 'int32' | 'int64' | 'bool'
export type Attributes = Record<string, number | number[] | string>

export interface Node {
  op: string
  inputs: string[]
  outputs: string[]
  attributes: Attributes
}

export interface Constant {
  type: ElementType
  shape: number[]
  data: ArrayBufferView
}

/** Constants with more values than this are not worth comparing with each other. */
const SMALL = 16

/** An ONNX graph under construction. Asking twice for the same node or small constant gives the same value. */
export class Graph {
  readonly constants = new Map<string, Constant>()
  private readonly nodes = new Map<string, Node>()
  private readonly smallConstants = new Map<string, string>()

  add(op: string, inputs: string[], attributes: Attributes = {}): string {
    return this.addMany(op, inputs, attributes, 1)[0]
  }

  addMany(op: string, inputs: string[], attributes: Attributes, count: number): string[] {
    const key = `${op}(${inputs})${JSON.stringify(attributes)}`
    const outputs = Array.from({ length: count }, (_, index) => `${op}_${this.nodes.size}_${index}`)
    const node = this.nodes.get(key) ?? { op, inputs, outputs, attributes }
    this.nodes.set(key, node)
    return node.outputs
  }

  constant(type: ElementType, shape: number[], data: ArrayBufferView & ArrayLike<unknown>): string {
    const key = data.length <= SMALL ? `${type}[${shape}]${data}` : undefined
    const name = (key && this.smallConstants.get(key)) ?? `constant_${this.constants.size}`
    this.constants.set(name, { type, shape, data })
    if (key) this.smallConstants.set(key, name)
    return name
  }

  /** A constant list of int64, the type that ONNX wants for axes and shapes. */
  longs(values: number[]): string {
    return this.constant('int64', [values.length], BigInt64Array.from(values, BigInt))
  }

  /** The nodes that `outputs` depend on, in order, and every value that those read. */
  neededFor(outputs: string[]): { nodes: Node[]; used: Set<string> } {
    const used = new Set(outputs)
    const nodes: Node[] = []
    for (const node of [...this.nodes.values()].reverse()) {
      if (!node.outputs.some((output) => used.has(output))) continue
      nodes.push(node)
      for (const input of node.inputs) used.add(input)
    }
    return { nodes: nodes.reverse(), used }
  }
}
