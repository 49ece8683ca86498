/** A model, with its adapter merged in, as the contents of a GGUF file. */
import type { OnActivity } from '../../base/activity.ts'
import type { Weights } from '../../base/arrays.ts'
import { UserError } from '../../base/errors.ts'
import type { ModelSource } from '../../contracts/index.ts'
import { ggufPieces, uint32 } from '../../formats/gguf.ts'
import { lazySafetensors } from '../../formats/safetensors.ts'
import { BeyondEngines, LM_HEAD } from '../architectures/architecture.ts'
import { architectureOf } from '../architectures/index.ts'
import { lazilyMerged } from '../weights/adapter.ts'
import { adapterAt } from '../weights/load.ts'
import { inspectConfig, loadWeights } from '../weights/network.ts'
import { dimensionsOf, refuseOtherDesign, ropeTensorsOf } from './dimensions.ts'
import { FAMILIES } from './families.ts'
import { promptingOf } from './prompting.ts'
import { tensorsOf } from './tensors.ts'

/** llama.cpp's number for a file whose matrices are mostly of each type. */
const FILE_TYPES = { f16: 1, q8_0: 7 }
const QUANTIZATION_VERSION = 2

export type Quantization = keyof typeof FILE_TYPES

export interface Converted {
  /** It holds a tensor or two at a time. */
  pieces: Iterable<Uint8Array>
  /** The texts that end a reply. */
  stops: string[]
}

/** It refuses a model that llama.cpp would compute otherwise than Reins does. */
export async function asGguf(source: ModelSource, type: Quantization, onActivity?: OnActivity): Promise<Converted> {
  const { base: name, adapterPath, options } = source
  const { repository, config } = await inspectConfig(source, onActivity)
  const architecture = ownArchitecture(name, config)
  const family = FAMILIES[String(config.model_type)]
  refuseOtherDesign(name, architecture, family)

  const base = { name, architecture, weights: await loadWeights(repository, architecture, lazySafetensors) }
  const adapter = adapterPath ? adapterAt(adapterPath, base, lazySafetensors) : undefined
  const head = adapter?.weights[LM_HEAD]
  const weights: Weights = { ...lazilyMerged(base, adapter), ...(head && { [LM_HEAD]: head }) }
  const tensors = [...ropeTensorsOf(architecture), ...tensorsOf({ ...base, weights }, family, type)]
  const [rows] = weights[architecture.embeddings].shape
  const prompting = await promptingOf({ name, repository, config, options, rows })
  // It has no general.name, since llama.cpp tokenises otherwise under some names, such as phi3.
  const metadata = {
    'general.architecture': family.name,
    'general.type': 'model',
    'general.file_type': uint32(FILE_TYPES[type]),
    'general.quantization_version': uint32(QUANTIZATION_VERSION),
    ...dimensionsOf(architecture, family, tensors),
    ...prompting.metadata,
  }
  const report = (done: number) => onActivity?.({ text: 'Writing tensors', done, total: tensors.length })
  return { pieces: ggufPieces(metadata, tensors, report), stops: prompting.stops }
}

function ownArchitecture(name: string, config: Record<string, unknown>) {
  try {
    return architectureOf(name, config)
  } catch (error) {
    if (!(error instanceof BeyondEngines)) throw error
    throw new UserError(
      `${error.why}, so Reins cannot write it as GGUF. Export a folder with --merged, and give that to llama.cpp's convert_hf_to_gguf.py.`,
    )
  }
}
