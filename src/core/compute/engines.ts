/** What an engine is, and which one this process computes on. */
import type { Tensor } from '@tensorflow/tfjs-core'
import type { Weights } from '../contracts/index.ts'
import { Failure } from '../errors.ts'
import type { Arrays } from './arrays.ts'
import { AUTO, bestEngine } from './setup/best.ts'
import { engineNamed, problemOf } from './setup/catalog.ts'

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

export const DEFAULT_ENGINE = AUTO

const opened = new Map<string, Promise<Engine>>()
let selected = DEFAULT_ENGINE
let announce: ((name: string) => void) | undefined

/** Sets the engine that this process computes on. `onChosen` hears which one `auto` stands for, when it is first needed. */
export function selectEngine(name: string, onChosen?: (name: string) => void): void {
  if (name !== AUTO) engineNamed(name)
  selected = name
  announce = onChosen
}

export async function openEngine(asked = selected): Promise<Engine> {
  const name = asked === AUTO ? await bestEngine() : asked
  if (asked === AUTO) announce?.(name)
  announce = undefined
  const engine = opened.get(name) ?? start(name)
  opened.set(name, engine)
  return engine
}

/** Refuses an engine that plainly cannot run here. No other is ever tried in its place. */
export async function checkEngine(name: string): Promise<void> {
  const problem = await engineNamed(name).obstacle?.()
  if (problem) throw new Failure(`The ${name} engine cannot start. ${problem}`)
}

async function start(name: string): Promise<Engine> {
  await checkEngine(name)
  try {
    const engine = await engineNamed(name).open()
    const { registerGradients } = await import('./gradients.ts')
    registerGradients()
    return engine
  } catch (error) {
    throw new Failure(`The ${name} engine cannot start. ${problemOf(name, error)}`)
  }
}
