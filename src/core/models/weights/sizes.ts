/** How much memory a model's weights take, from the sizes of its files. None of them is read or downloaded for that. */
import { statSync } from 'node:fs'
import { join } from 'node:path'
import type { OnActivity } from '../../base/activity.ts'
import { sum } from '../../base/statistics.ts'
import type { ModelSource } from '../../contracts/index.ts'
import { CachedModel, inside } from '../../hub/cache.ts'
import { lookUp } from '../../hub/client.ts'
import { openRepository, type Repository } from '../../hub/repository.ts'
import { readJsonObject } from './network.ts'

const WHOLE = 'model.safetensors'

/** nf4 leaves the embeddings in 16 bits. */
export const SHARE_OF_FP32 = { fp32: 1, bf16: 0.5, nf4: 0.18 }

export interface WeightFiles {
  storedBytes: number
  fp32Bytes: number
  download(): Promise<void>
}

export async function weightFilesOf({ base, revision }: ModelSource, onActivity?: OnActivity): Promise<WeightFiles> {
  const repository = await openRepository(base, { revision, onActivity })
  const config = readJsonObject(await repository.file('config.json'))
  const wholeBytes = await sizeOf(repository, WHOLE)
  const indexFile = wholeBytes === undefined && (await repository.optionalFile(`${WHOLE}.index.json`))
  const shards = indexFile ? [...new Set(Object.values(readJsonObject(indexFile).weight_map ?? {}))].map(String) : []
  const storedBytes =
    wholeBytes ?? sum(await Promise.all(shards.map(async (name) => (await sizeOf(repository, name)) ?? 0)))
  const isHalved = /float16$/.test(String(config.dtype ?? config.torch_dtype ?? Object(config.text_config).dtype))
  return {
    storedBytes,
    fp32Bytes: storedBytes * (isHalved ? 2 : 1),
    async download() {
      for (const name of wholeBytes === undefined ? shards : [WHOLE]) await repository.file(name)
    },
  }
}

async function sizeOf({ name: model, revision }: Repository, name: string): Promise<number | undefined> {
  const path = revision ? new CachedModel(model).snapshot(revision, name) : join(model, inside(name))
  const size = statSync(path, { throwIfNoEntry: false })?.size
  if (size !== undefined || !revision || new CachedModel(model).isKnownAbsent(revision, name)) return size
  return (await lookUp(model, revision, name)).file?.size
}
