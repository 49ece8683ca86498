import type { OnActivity } from '../../base/activity.ts'
import type { Checkpoint, ModelSource } from '../../contracts/index.ts'
import { readSafetensors } from '../../formats/safetensors.ts'
import { readCheckpoint } from '../../store/runs/checkpoints.ts'
import type { Adaptable, Adapter, Lora } from './adapter.ts'
import { loadNetwork, type Network } from './network.ts'
import { isAdapter, overBase, readAdapter } from './peft.ts'

/** The `info` of a checkpoint whose weights belong on a Hugging Face model. */
export type AdapterInfo = {
  kind: 'language-model' | 'reward-model' | 'predictor'
  base: string
  revision: string | null
  lora: Lora | null
}

export interface LoadedModel {
  network: Network
  adapter?: Adapter
}

export async function loadModel(source: ModelSource, onActivity?: OnActivity): Promise<LoadedModel> {
  const { adapterPath, ...base } = await overBase(source, onActivity)
  const network = await loadNetwork(base, onActivity)
  return adapterPath ? { network, adapter: adapterAt(adapterPath, network) } : { network }
}

/** The folder is a PEFT adapter's or a checkpoint's. */
export function adapterAt(folder: string, model: Adaptable, read = readSafetensors): Adapter {
  return isAdapter(folder) ? readAdapter(folder, model) : adapterOf(readCheckpoint(folder, false, read))
}

export function adapterOf({ weights, info }: Checkpoint): Adapter {
  return { weights, lora: (info as AdapterInfo).lora ?? undefined }
}
