import type { Tensor } from '@tensorflow/tfjs-core'
import type { Weights } from '../contracts/index.ts'
import { Failure, messageOf, UserError } from '../errors.ts'
import type { Arrays } from './arrays.ts'

export type Tensors = Record<string, Tensor>

/** A pure function and the arrays that it closes over. */
export interface Computation {
  fn(inputs: Tensors, frozen: Tensors): Tensors
  frozen: Arrays
  resident: boolean
}

/** A computation made ready for inputs of one signature. */
export interface Program {
  run(inputs: Arrays): Promise<Weights>
  dispose(): void
}

export interface Engine {
  compile(computation: Computation, example: Arrays): Promise<Program>
}

export const DEFAULT_ENGINE = 'onnx-cpu'

const ENGINES: Record<string, { about: string; mend: string; open(): Promise<Engine> }> = {
  'onnx-cpu': {
    about: 'traced graphs on ONNX Runtime',
    mend: 'Run "npm install --ignore-scripts onnxruntime-node", or use the slow --engine wasm.',
    open: async () => (await import('./onnx/engine.ts')).onnxEngine,
  },
  wasm: {
    about: 'eager TensorFlow.js; the reference in tests, and too slow for real models',
    mend: 'Run "npm install".',
    open: async () => (await import('./eager.ts')).wasmEngine(),
  },
}

let selected = DEFAULT_ENGINE

/** Sets the engine that this process computes on. */
export function selectEngine(name: string): void {
  if (!Object.hasOwn(ENGINES, name)) {
    throw new UserError(`There is no engine "${name}". Choose one of: ${Object.keys(ENGINES).join(', ')}.`)
  }
  selected = name
}

export async function openEngine(name = selected): Promise<Engine> {
  try {
    await (await import('./gradients.ts')).registerGradients()
    return await ENGINES[name].open()
  } catch (error) {
    throw new Failure(`The ${name} engine cannot start (${messageOf(error).split('\n')[0]}). ${ENGINES[name].mend}`)
  }
}

export async function listEngines(): Promise<{ name: string; available: boolean; reason: string }[]> {
  const engines = []
  for (const [name, { about }] of Object.entries(ENGINES)) {
    const problem = await openEngine(name).then(() => undefined, messageOf)
    engines.push({ name, available: problem === undefined, reason: problem ?? about })
  }
  return engines
}
