import { basename } from 'node:path'
import protobuf from 'protobufjs'
import { type Arrays, bytesOf, type NdArray } from '../../base/arrays.ts'
import { placeOf } from '../engine/interface.ts'
import { type Constant, ELEMENT_TYPES, type Node, type ValueType } from './graph.ts'

/** The fields of the ONNX format that are written here, under their numbers there. */
const Model = protobuf
  .parse(`
    syntax = "proto2";
    message Model { optional int64 irVersion = 1; optional Graph graph = 7; repeated Opset opsets = 8; }
    message Opset { optional string domain = 1; optional int64 version = 2; }
    message Graph {
      repeated Node nodes = 1; optional string name = 2; repeated Tensor initializers = 5;
      repeated Value inputs = 11; repeated Value outputs = 12; repeated Value values = 13;
    }
    message Node {
      repeated string inputs = 1; repeated string outputs = 2; optional string op = 4;
      repeated Attribute attributes = 5; optional string domain = 7;
    }
    message Attribute {
      optional string name = 1; optional float float = 2; optional int64 int = 3; optional string text = 4;
      repeated int64 ints = 8; optional int32 type = 20;
    }
    message Tensor {
      repeated int64 shape = 1; optional int32 type = 2; optional string name = 8; optional bytes bytes = 9;
      repeated Pair external = 13; optional int32 location = 14;
    }
    message Pair { optional string key = 1; optional string value = 2; }
    message Value { optional string name = 1; optional Type type = 2; }
    message Type { optional TensorType tensor = 1; }
    message TensorType { optional int32 element = 1; optional Shape shape = 2; }
    message Shape { repeated Axis axes = 1; }
    message Axis { optional int64 length = 1; optional string name = 2; }
  `)
  .root.lookupType('Model')

const IR_VERSION = 9
const OPSETS = [{ version: 18 }, { domain: 'com.microsoft', version: 1 }]
const ATTRIBUTE_TYPES = { float: 1, int: 2, text: 3, ints: 7 }
const EXTERNAL = 1

export interface Parts {
  nodes: Node[]
  inputs: string[]
  outputs: string[]
  constants: [string, Constant][]
  types: Map<string, ValueType>
  /** Constants that stay out of the model, which is limited to 2 GB. One in memory is a "file" named by its index here. */
  external: Arrays
}

export function encodeModel({ nodes, inputs, outputs, constants, types, external }: Parts): Uint8Array {
  function describe(name: string): object {
    const { type, shape } = types.get(name) as ValueType
    const axes = shape.map((length) => (typeof length === 'string' ? { name: length } : { length }))
    return { name, type: { tensor: { element: ELEMENT_TYPES[type], shape: { axes } } } }
  }
  const graph = {
    name: 'jit',
    nodes: nodes.map(encodeNode),
    initializers: [
      ...constants.map(([name, { type, shape, data }]) => ({
        name,
        shape,
        type: ELEMENT_TYPES[type],
        bytes: bytesOf(data),
      })),
      ...Object.entries(external).map(encodeExternal),
    ],
    inputs: inputs.map(describe),
    values: nodes.flatMap((node) => node.outputs.filter((name) => types.has(name)).map(describe)),
    outputs: outputs.map((name) => ({ name, type: { tensor: { element: ELEMENT_TYPES.float32 } } })),
  }
  return Model.encode({ irVersion: IR_VERSION, opsets: OPSETS, graph }).finish()
}

function encodeExternal([name, array]: [string, NdArray], index: number): object {
  const place = placeOf(array)
  const type = place?.type ?? (array.data instanceof Int32Array ? 'int32' : 'float32')
  const where = place ? { location: basename(place.path), offset: place.offset } : { location: index }
  const external = Object.entries(where).map(([key, value]) => ({ key, value: String(value) }))
  return { name, shape: array.shape, type: ELEMENT_TYPES[type], location: EXTERNAL, external }
}

function encodeNode({ op, inputs, outputs, attributes: named }: Node): object {
  const dot = op.lastIndexOf('.')
  const attributes = Object.entries(named).map(([name, value]) => {
    if (typeof value === 'object' && 'float' in value) return { name, ...value, type: ATTRIBUTE_TYPES.float }
    const field = Array.isArray(value) ? 'ints' : typeof value === 'string' ? 'text' : 'int'
    return { name, [field]: value, type: ATTRIBUTE_TYPES[field] }
  })
  return { domain: op.slice(0, Math.max(0, dot)), op: op.slice(dot + 1), inputs, outputs, attributes }
}
