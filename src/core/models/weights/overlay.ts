import type { Checkpoint, ModelSource } from '../../contracts/index.ts'
import { readCheckpoint } from '../../runs/checkpoints.ts'
import type { Activity } from '../../workbench.ts'
import { loadNetwork, type Network } from '../network.ts'
import { isAdapter, overBase, readAdapter } from './peft.ts'
import type { Lora, Tuning } from './tuning.ts'

/** The `info` of a checkpoint whose weights belong on a Hugging Face model. */
export type TunedInfo = {
  kind: 'language-model' | 'reward-model' | 'predictor'
  base: string
  revision: string | null
  lora: Lora | null
}

export interface LoadedModel {
  network: Network
  tuning?: Tuning
}

export async function loadModel(source: ModelSource, onActivity?: (activity: Activity) => void): Promise<LoadedModel> {
  const { overlay, ...base } = await overBase(source, onActivity)
  const network = await loadNetwork(base, onActivity)
  if (!overlay) return { network }
  return { network, tuning: isAdapter(overlay) ? readAdapter(overlay, network) : tuningOf(readCheckpoint(overlay)) }
}

export function tuningOf({ weights, info }: Checkpoint): Tuning {
  return { weights, lora: (info as TunedInfo).lora ?? undefined }
}
