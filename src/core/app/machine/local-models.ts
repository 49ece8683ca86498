/** The language models that can run on this machine, and how much memory each takes. */
import { existsSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { readObject } from '../../base/files.ts'
import { sum } from '../../base/statistics.ts'
import type { Precision } from '../../contracts/models.ts'
import { cacheRoot } from '../../hub/cache.ts'
import { cachedFolder, isCached } from '../../hub/repository.ts'
import { COMPACT_ENGINE, chatBytes, precisionFor } from '../../models/weights/precision.ts'
import { modelSource, pinModel } from '../names/policies.ts'
import type { Resolver } from '../names/resolver.ts'

/** Chat models that are small enough for a CPU, with their parameters. */
const SUGGESTED: Record<string, number> = {
  'HuggingFaceTB/SmolLM2-135M-Instruct': 135e6,
  'HuggingFaceTB/SmolLM2-360M-Instruct': 362e6,
  'Qwen/Qwen2.5-0.5B-Instruct': 494e6,
  'Qwen/Qwen3-0.6B': 596e6,
  'HuggingFaceTB/SmolLM2-1.7B-Instruct': 1711e6,
}

export interface LocalSize {
  isHere: boolean
  /** Both are estimates, and are unknown for a model that is neither here nor suggested. */
  parameters?: number
  chatBytes?: number
  /** On the CPU. */
  precision?: Precision
}

type ModelConfig = { architectures?: string[]; dtype?: string; torch_dtype?: string }

/** Those in the Hugging Face cache that write text, then the suggested ones. */
export function knownModels(): string[] {
  const folders = existsSync(cacheRoot()) ? readdirSync(cacheRoot()) : []
  const cached = folders
    .flatMap((name) => /^models--(.+)/.exec(name)?.[1].replace('--', '/') ?? [])
    .filter((id) => isCached(id) && /CausalLM|LMHead/.test(String(configOf(id).architectures)))
  return [...new Set([...cached, ...Object.keys(SUGGESTED)])]
}

export function sizeOf(idOrFolder: string): LocalSize {
  const isHere = isCached(idOrFolder)
  const parameters = SUGGESTED[idOrFolder] ?? (isHere ? parametersIn(idOrFolder) : undefined)
  if (!parameters) return { isHere }
  const precision = precisionFor(parameters, { engine: COMPACT_ENGINE })
  return { isHere, parameters, precision, chatBytes: chatBytes(parameters, precision) }
}

/** Downloads all that a chat with the model needs. */
export async function pullModel(resolver: Resolver, name: string): Promise<void> {
  const { inspectConfig, loadTokenizer, weightFiles } = await import('../../models/weights/network.ts')
  const source = await pinModel(resolver, modelSource(resolver, name))
  const { repository, config } = await inspectConfig(source, resolver.onActivity)
  await loadTokenizer(repository, config)
  await weightFiles(repository)
}

function configOf(model: string): ModelConfig {
  return readObject(join(cachedFolder(model) ?? '', 'config.json')) ?? {}
}

function parametersIn(model: string): number {
  const folder = cachedFolder(model) ?? ''
  const files = readdirSync(folder).filter((name) => /^model.*\.safetensors$/.test(name))
  const { dtype, torch_dtype } = configOf(model)
  const bytes = sum(files.map((name) => statSync(join(folder, name)).size))
  return bytes / (/float16$/.test(String(dtype ?? torch_dtype)) ? 2 : 4)
}
