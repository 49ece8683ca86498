/** Decides whether a language model computes on Reins's own engines or in a backend, which loads it itself. */
import type { OnActivity } from '../base/activity.ts'
import { UserError } from '../base/errors.ts'
import { machineBytes } from '../base/processes.ts'
import { engineInUse } from '../compute/engines.ts'
import { readGpus } from '../compute/setup/gpus.ts'
import type { Backend, ModelSource } from '../contracts/index.ts'
import { BeyondEngines } from './architectures/architecture.ts'
import type { LanguageModel } from './language-model.ts'
import type { Adapter } from './weights/adapter.ts'
import { askedPrecision, fittingPrecision, inWords } from './weights/precision.ts'

export interface Route {
  host: ModelHost
  /** With its base's revision, and any PEFT adapter over that. */
  source: ModelSource
  /** A clause. There is none if the user named the backend. */
  why?: string
}

/** A backend that also runs models outside training. This part of it is private to Reins. */
export interface ModelHost extends Backend {
  isInstalled(): boolean
  open(route: Route, onActivity?: OnActivity, adapter?: Adapter): Promise<LanguageModel>
  /** Writes the model with its adapter merged in, as transformers saves one. */
  merge(source: ModelSource, folder: string, onActivity?: OnActivity): Promise<void>
}

export type HostedPrecision = 'fp32' | 'bf16' | 'nf4'

/** Past this, fp32 on a GPU wastes most of a card. */
const MOST_BESIDE_A_GPU = 2e9
const EASY_SHARE = 0.6

let hosts: ModelHost[] = []
let named: string | undefined

/** Sets the backends that this process may use, and the one that `--backend` named. */
export function selectBackends(backends: Backend[], name?: string): void {
  hosts = backends.filter((backend): backend is ModelHost => 'open' in backend)
  named = name
}

export function hasInstalledHost(): boolean {
  return hosts.some((host) => host.isInstalled())
}

/** Nothing, for a model that Reins runs itself. It reads no weights, and refuses a model that nothing here can run. */
export async function routeOf(given: ModelSource, onActivity?: OnActivity): Promise<Route | undefined> {
  const { inspectConfig } = await import('./weights/network.ts')
  const { overBase } = await import('./weights/peft.ts')
  const base = await overBase(given, onActivity)
  const { repository, config } = await inspectConfig(base, onActivity)
  const source = { ...base, revision: repository.revision }
  const host = hosts.find(({ name }) => name === named) ?? hosts[0]
  if (host && host.name === named) return { host, source }
  try {
    await refuseBeyondEngines(source, config, Boolean(host?.isInstalled()))
    return undefined
  } catch (error) {
    if (!(error instanceof BeyondEngines) || !host) throw error
    if (host.isInstalled()) return { host, source, why: error.why }
    throw new UserError(`${error.why}, so it needs the ${host.name} backend. Run: reins engine install ${host.name}`)
  }
}

async function refuseBeyondEngines(source: ModelSource, config: Record<string, unknown>, hasHost: boolean) {
  const { architectureOf } = await import('./architectures/index.ts')
  const { parameters } = architectureOf(source.base, config)
  const asked = source.precision ?? askedPrecision()
  // A run that has a precision was trained here.
  if (source.precision || asked === 'int8') return
  if (asked === 'nf4') throw new BeyondEngines(`${source.base} is to compute in nf4`, 'Choose another --precision.')
  const limit = Number(process.env.REINS_MAX_PARAMETERS)
  const hasCard = hasHost && (await readGpus()).length > 0
  const size = `${source.base} has ${inWords(parameters)} parameters`
  if (parameters > (limit || (hasCard ? MOST_BESIDE_A_GPU : Infinity)))
    throw new BeyondEngines(size, 'Raise REINS_MAX_PARAMETERS.')
  if (!hasCard) return
  const engine = await engineInUse()
  try {
    fittingPrecision(source.base, parameters, { engine })
  } catch {
    throw new BeyondEngines(asked === 'bf16' ? `${source.base} is to compute in bf16` : size, '')
  }
}

/** What a backend's model computes in, outside training. It has no int8. */
export async function hostedPrecision(source: ModelSource): Promise<HostedPrecision> {
  const asked = askedPrecision()
  if (asked !== 'auto' && asked !== 'int8') return asked
  if ((await readGpus()).length > 0) return 'bf16'
  const { weightFilesOf } = await import('./weights/sizes.ts')
  return (await weightFilesOf(source)).fp32Bytes <= EASY_SHARE * machineBytes() ? 'fp32' : 'bf16'
}
