/** The models that environments and rewards can open by name. */
import type { Embedder, Models } from '../contracts/index.ts'
import { UserError } from '../errors.ts'
import { listRuns } from '../runs/folder.ts'
import type { Workbench } from '../workbench.ts'
import { configuredModel, modelSource, resolvePolicy } from './policies.ts'

export const DEFAULT_EMBEDDER = 'sentence-transformers/all-MiniLM-L6-v2'

export function modelsOf(workbench: Workbench): Models {
  return {
    has: (name) => Object.hasOwn(workbench.config.models, name) || listRuns(workbench.workspace).includes(name),
    policy: (name) => resolvePolicy(workbench, name),
    classifier: async (name) => workbench.localModels.classifier(modelSource(workbench, name, 'predictor')),
    embedder: (name) => resolveEmbedder(workbench, name),
  }
}

async function resolveEmbedder(workbench: Workbench, name: string): Promise<Embedder> {
  const configured = configuredModel(workbench.config, name)
  if (typeof configured !== 'object') return workbench.localModels.embedder(modelSource(workbench, name))
  const { endpointEmbedder } = await import('../models/endpoint/embedder.ts')
  return endpointEmbedder(name, configured, (activity) => workbench.onActivity(activity), workbench.meter)
}

/** Answers every request for a model with `refuse`. */
export function withoutModels(refuse: (name: string) => Promise<never>): Models {
  return { has: () => false, policy: refuse, classifier: refuse, embedder: refuse }
}

export const NO_MODELS = withoutModels(async (name) => {
  throw new UserError(`The model "${name}" cannot be opened here.`)
})
