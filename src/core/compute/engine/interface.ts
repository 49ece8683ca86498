/** What an engine is: it compiles a pure function of tensors, and runs the result. */

import type { Tensor } from '@tensorflow/tfjs-core'
import type { Arrays, NdArray, Weights } from '../../base/arrays.ts'

export type Tensors = Record<string, Tensor>

/** A pure function and the arrays that it closes over. */
export interface Computation {
  fn(inputs: Tensors, frozen: Tensors): Tensors
  frozen: Arrays
  resident: boolean
  /** The outputs stay on the device, as `Held` arrays. */
  held: boolean
}

/** A computation made ready for inputs of one signature. */
export interface Program {
  run(inputs: Arrays): Promise<Weights>
  dispose(): void
}

export interface Engine {
  /** It has a memory of its own, and can leave outputs there. */
  holds: boolean
  /** It multiplies on a GPU, so it wants its work in large pieces. */
  gpu: boolean
  compile(computation: Computation, example: Arrays): Promise<Program>
}

interface Handle {
  dispose(): void
}

/** An array in an engine's own memory. Only a jitted function can read it, and its owner frees it. */
export interface Held extends NdArray<Float32Array> {
  handle: Handle
}

const NO_DATA = new Float32Array()

export function asHeld(shape: number[], handle: Handle): Held {
  return { shape, data: NO_DATA, handle }
}

/** What the engine made of an array, if it is held. */
export function handleOf<Own extends Handle>(array: NdArray): Own | undefined {
  return (array as Partial<Held>).handle as Own | undefined
}

/** Where an array lies on disk. All that one function reads are in one folder. */
export interface Place {
  path: string
  offset: number
  type: 'float32' | 'bfloat16' | 'int8'
}

/** A frozen array that the engine maps from its file. Only `onnx-cpu` can. */
export function asMapped(shape: number[], place: Place): NdArray<Float32Array> & { place: Place } {
  return { shape, data: NO_DATA, place }
}

export function placeOf(array: NdArray): Place | undefined {
  return (array as { place?: Place }).place
}
