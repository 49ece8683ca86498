import { statSync } from 'node:fs'
import type { OnActivity } from '../base/activity.ts'
import type { Classifier, Embedder, ModelSource, Policy } from '../contracts/index.ts'
import { digestsOf } from '../hub/digests.ts'
import type { AskedPrecision } from './weights/precision.ts'

/** Runs local models, wherever that happens. Each call downloads and loads a model, or returns it if that is done. */
export interface LocalModels {
  load(source: ModelSource): Promise<Policy>
  classifier(source: ModelSource): Promise<Classifier>
  embedder(source: ModelSource): Promise<Required<Embedder>>
  close(): void
}

/** `backends` are those that the config's plugins offer, and `backend` the one that was named. */
export type Compute = { engine: string; precision: AskedPrecision; backends: string[]; backend?: string }

/** Adapters are small, but a watched run makes a new one at each checkpoint. */
const MAX_LOADED = 8

/** Differs once a folder or a run has been made again. Nothing if it is gone, when the model in memory still serves. */
function stampOf({ base, adapterPath }: ModelSource): string | undefined {
  const made = adapterPath && statSync(adapterPath, { throwIfNoEntry: false })?.mtimeMs
  const files = digestsOf(base)
  return (adapterPath ? made : files) ? JSON.stringify([made, files]) : undefined
}

export function inProcessModels(onActivity: OnActivity): LocalModels {
  const loaded = new Map<string, { model: Promise<unknown>; stamp?: string }>()

  function cached<Model>(kind: string, open: (source: ModelSource) => Promise<Model>) {
    return (source: ModelSource) => {
      const key = JSON.stringify([kind, source])
      const earlier = loaded.get(key)
      const stamp = stampOf(source) ?? earlier?.stamp
      const model = earlier && earlier.stamp === stamp ? earlier.model : open(source)
      loaded.delete(key)
      loaded.set(key, { model, stamp })
      model.catch(() => loaded.delete(key))
      if (loaded.size > MAX_LOADED) loaded.delete([...loaded.keys()][0])
      return model as Promise<Model>
    }
  }

  async function openPolicy(source: ModelSource): Promise<Policy> {
    const { openLanguageModel } = await import('./language-model.ts')
    const { localPolicy } = await import('./local-policy.ts')
    return localPolicy(source.name, await openLanguageModel(source, onActivity), source.version)
  }

  return {
    load: cached('policy', openPolicy),
    classifier: cached('classifier', async (source) =>
      (await import('./classifier.ts')).loadClassifier(source, onActivity),
    ),
    embedder: cached('embedder', async (source) =>
      (await import('./embedding/local.ts')).loadEmbedder(source, onActivity),
    ),
    close: () => loaded.clear(),
  }
}
