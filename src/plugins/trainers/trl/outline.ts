/** What Reins knows of a model that TRL's processes hold: its tokenizer and the shapes of its layers. */
import type { OnActivity } from '../../../core/base/activity.ts'
import type { ModelSource } from '../../../core/contracts/index.ts'
import { lazySafetensors } from '../../../core/formats/safetensors.ts'
import { openRepository } from '../../../core/hub/repository.ts'
import type { Architecture } from '../../../core/models/architectures/architecture.ts'
import type { Tokenizer } from '../../../core/models/text/tokenizer.ts'
import type { Adapter } from '../../../core/models/weights/adapter.ts'
import { adapterAt } from '../../../core/models/weights/load.ts'
import { loadTokenizer, type Network, readJsonObject } from '../../../core/models/weights/network.ts'
import { weightFilesOf } from '../../../core/models/weights/sizes.ts'

/** `tokenBytes` is about what a token takes in the cache. */
export type Outline = { layers: Record<string, number[]>; width: number; maxTokens: number; tokenBytes: number }

/** Reins downloads the weights, since transformers would show no progress. */
export async function fetchModel(source: ModelSource, onActivity?: OnActivity): Promise<Tokenizer> {
  const repository = await openRepository(source.base, { revision: source.revision, onActivity })
  const tokenizer = await loadTokenizer(repository, readJsonObject(await repository.file('config.json')))
  await (await weightFilesOf(source, onActivity)).download()
  return tokenizer
}

/** Its weights have shapes, and no values. */
export function networkOf({ base, revision }: ModelSource, outline: Outline, tokenizer: Tokenizer): Network {
  const { layers, width, maxTokens } = outline
  const weights = Object.entries(layers).map(([name, shape]) => [`${name}.weight`, { shape, data: new Float32Array() }])
  const architecture = { linears: Object.keys(layers), width, maxTokens } as Architecture
  return { name: base, revision, tokenizer, precision: 'fp32', architecture, weights: Object.fromEntries(weights) }
}

/** A checkpoint's weights stay on the disk, since they can be a whole model's. */
export function adapterIn(folder: string, network: Network): Adapter {
  return adapterAt(folder, network, lazySafetensors)
}
