import type { ModelSource, Policy } from '../contracts/index.ts'
import type { Activity } from '../workbench.ts'

/** Runs local models, wherever that happens. */
export interface LocalModels {
  /** Downloads and loads a model, or returns it if that is done. */
  load(source: ModelSource): Promise<Policy>
  close(): void
}

/** Adapters are small, but a watched run makes a new one at each checkpoint. */
const MAX_LOADED = 8

export function inProcessModels(onActivity: (activity: Activity) => void): LocalModels {
  const policies = new Map<string, Promise<Policy>>()

  async function open(source: ModelSource): Promise<Policy> {
    const [{ loadModel }, { localPolicy }] = await Promise.all([import('./overlay.ts'), import('./local-policy.ts')])
    const { network, tuning } = await loadModel(source, onActivity)
    return localPolicy(source.name, network, tuning, source.version ?? network.revision)
  }

  return {
    load(source) {
      const key = JSON.stringify(source)
      const policy = policies.get(key) ?? open(source)
      policies.delete(key)
      policies.set(key, policy)
      policy.catch(() => policies.delete(key))
      if (policies.size > MAX_LOADED) policies.delete([...policies.keys()][0])
      return policy
    },
    close: () => policies.clear(),
  }
}
