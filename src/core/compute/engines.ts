/** Which engine this process computes on. */

import { Failure, messageOf } from '../base/errors.ts'
import { AUTO, bestEngine, engineFor } from './best.ts'
import { engineNamed, problemOf } from './catalog.ts'
import type { Engine } from './engine/interface.ts'
import { installPackage } from './setup/packages.ts'

interface EngineListener {
  /** Hears which engine `auto` stands for, when it is first needed. */
  onChosen?(name: string): void
  /** Hears of an installation that its first use has to wait for. */
  say?(text: string): void
}

export const DEFAULT_ENGINE = AUTO

const opened = new Map<string, Promise<Engine>>()
let selected = DEFAULT_ENGINE
let listener: EngineListener = {}

/** Sets the engine that this process computes on. */
export function selectEngine(name: string, heardBy: EngineListener = {}): void {
  if (name !== AUTO) engineNamed(name)
  selected = name
  listener = { ...heardBy }
}

export function engineInUse(): Promise<string> {
  return engineFor(selected)
}

export async function openEngine(asked = selected): Promise<Engine> {
  const name = asked === AUTO ? await bestEngine() : asked
  if (asked === AUTO) listener.onChosen?.(name)
  listener.onChosen = undefined
  const engine = opened.get(name) ?? start(name)
  opened.set(name, engine)
  return engine
}

/** Installs what npm dropped, and refuses an engine that plainly cannot run here. No other is ever tried in its place. */
export async function checkEngine(name: string): Promise<void> {
  const { needs, obstacle } = engineNamed(name)
  if (needs) {
    await installPackage(needs, (text) => listener.say?.(text)).catch((error) => {
      throw new Failure(`The ${name} engine cannot start. ${messageOf(error)} Then run: reins engine install onnx-cpu`)
    })
  }
  const problem = await obstacle?.()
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
