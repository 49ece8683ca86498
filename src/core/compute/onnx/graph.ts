import { bytesOf } from '../../base/arrays.ts'

export const ELEMENT_TYPES = { float32: 1, uint8: 2, int8: 3, int32: 6, int64: 7, bool: 9, bfloat16: 16 }
export type ElementType = keyof typeof ELEMENT_TYPES
export type Attributes = Record<string, number | number[] | string | { float: number }>

export interface Node {
  /** One that is not ONNX's own has its domain in front. */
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

/** A varying length goes by a name. */
export interface ValueType {
  type: ElementType
  shape: (number | string)[]
}

/** Constants with more values than this are not worth comparing with each other. */
const SMALL = 16

/** An ONNX graph under construction. Asking twice for the same node or small constant gives the same value. */
export class Graph {
  readonly constants = new Map<string, Constant>()
  /**
   * ONNX Runtime reuses a buffer only for a shape that it knows to be the same. Left to infer varying
   * shapes, it finds few, and takes many seconds over the search.
   */
  readonly types = new Map<string, ValueType>()
  private readonly nodes = new Map<string, Node>()
  /** What nodes compute and no output has taken. */
  private readonly unclaimed = new Set<string>()
  private readonly smallConstants = new Map<string, string>()

  add(op: string, inputs: string[], attributes: Attributes = {}): string {
    return this.addMany(op, inputs, attributes, 1)[0]
  }

  addMany(op: string, inputs: string[], attributes: Attributes, count: number): string[] {
    const key = `${op}(${inputs})${JSON.stringify(attributes)}`
    const outputs = Array.from({ length: count }, (_, index) => `${op}_${this.nodes.size}_${index}`)
    const known = this.nodes.get(key)
    if (known) return known.outputs
    this.nodes.set(key, { op, inputs, outputs, attributes })
    for (const output of outputs) this.unclaimed.add(output)
    return outputs
  }

  /** `value`, or a copy if it is an input, a constant or another output, since a caller may write into what it gets. */
  output(value: string): string {
    if (this.unclaimed.delete(value)) return value
    const name = `output_${this.nodes.size}`
    this.nodes.set(name, { op: 'Identity', inputs: [value], outputs: [name], attributes: {} })
    return name
  }

  cast(value: string, type: ElementType): string {
    return this.add('Cast', [value], { to: ELEMENT_TYPES[type] })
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

  /** Whether the two compute the same, whatever each calls its varying lengths. */
  equals(other: Graph): boolean {
    const hasSameData = ([name, { data }]: [string, Constant]) =>
      Buffer.compare(bytesOf(data), bytesOf((other.constants.get(name) as Constant).data)) === 0
    return this.outline() === other.outline() && [...this.constants].every(hasSameData)
  }

  /** All but the constants' values, with varying lengths numbered as they come. */
  private outline(): string {
    const names = new Map<string, string>()
    function numbered(length: number | string): number | string | undefined {
      if (typeof length === 'number') return length
      if (!names.has(length)) names.set(length, `n${names.size}`)
      return names.get(length)
    }
    return [
      ...Array.from(this.nodes, ([key, { inputs }]) => `${key} ${inputs[0]}`),
      ...Array.from(this.constants, ([name, { type, shape }]) => `${name} ${type} ${shape}`),
      ...Array.from(this.types, ([name, { type, shape }]) => `${name} ${type} ${shape.map(numbered)}`),
    ].join('\n')
  }

  /** In the order in which they were added. */
  get all(): Node[] {
    return [...this.nodes.values()]
  }
}

/** The nodes that `outputs` depend on, in order, and every value that those read. */
export function neededFor(outputs: string[], all: Node[]): { nodes: Node[]; used: Set<string> } {
  const used = new Set(outputs)
  const nodes: Node[] = []
  for (const node of all.toReversed()) {
    if (!node.outputs.some((output) => used.has(output))) continue
    nodes.push(node)
    for (const input of node.inputs) used.add(input)
  }
  return { nodes: nodes.reverse(), used }
}
