/** LoRA adapters in PEFT's format: adapter_config.json beside adapter_model.safetensors. */
import { existsSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { z } from 'zod'
import type { OnActivity } from '../../base/activity.ts'
import { prefixed, type Weights } from '../../base/arrays.ts'
import { UserError } from '../../base/errors.ts'
import { resolvePath } from '../../base/paths.ts'
import type { ModelSource } from '../../contracts/index.ts'
import { readSafetensors, writeSafetensors } from '../../formats/safetensors.ts'
import { openRepository } from '../../hub/repository.ts'
import type { Architecture } from '../architectures/architecture.ts'
import { type Adaptable, type Adapter, type Lora, SCORE_HEAD, sizesOf } from './adapter.ts'
import { readJsonObject } from './network.ts'

const CONFIG = 'adapter_config.json'
const WEIGHTS = 'adapter_model.safetensors'
const PREFIX = 'base_model.model.'
const TEXT_PART = 'language_model.'
const MERGE_IT = "Merge it with PEFT's merge_and_unload, and use the merged model."

/** Settings that change nothing once an adapter is trained, or whose effect shows in which tensors it has. */
const HARMLESS = [
  ...['auto_mapping', 'peft_version', 'inference_mode', 'lora_dropout', 'fan_in_fan_out', 'eva_config'],
  ...['target_modules', 'exclude_modules', 'modules_to_save', 'layers_to_transform', 'layers_pattern'],
  ...['megatron_core', 'qalora_group_size', 'runtime_config'],
]

const Switch = z.union([z.null(), z.literal(false), z.tuple([]), z.strictObject({})])

/** Any other setting has to be off. PEFT gains variants of LoRA in each release, and most keep the same tensors. */
const Config = z
  .object({
    ...Object.fromEntries(HARMLESS.map((name) => [name, z.unknown().optional()])),
    peft_type: z.literal('LORA'),
    task_type: z.literal('CAUSAL_LM').nullish(),
    base_model_name_or_path: z.string().nullish(),
    revision: z.string().nullish(),
    r: z.int().positive().default(8),
    lora_alpha: z.number().default(8),
    use_rslora: z.boolean().default(false),
    bias: z.literal('none').optional(),
    // The other ways to start an adapter also change the base's weights.
    init_lora_weights: z.union([z.boolean(), z.enum(['gaussian', 'eva', 'orthogonal'])]).optional(),
  })
  .catchall(Switch)

export function isAdapter(folder: string): boolean {
  return existsSync(join(folder, CONFIG))
}

/** Where `source` names an adapter, the model that it was trained on with the adapter over it. Otherwise `source`. */
export async function overBase(source: ModelSource, onActivity?: OnActivity): Promise<ModelSource> {
  if (source.adapterPath) return source
  const repository = await openRepository(source.base, { revision: source.revision, onActivity })
  const file = !(await repository.optionalFile('config.json')) && (await repository.optionalFile(CONFIG))
  if (!file) return source
  const { base_model_name_or_path: base, revision } = readConfig(dirname(file))
  if (!base) throw new UserError(`${file} does not name its model. Set base_model_name_or_path in it.`)
  await repository.file(WEIGHTS)
  return {
    ...source,
    base: existsSync(resolvePath(base)) ? resolvePath(base) : base,
    revision: revision ?? undefined,
    adapterPath: dirname(file),
    version: repository.revision,
  }
}

/**
 * Of a model that also sees, transformers may load the text part alone, under shorter names, where vLLM loads the whole.
 * Each skips the other's names in silence, so an adapter has every tensor under both.
 */
export function namesToExport(name: string, { text_config, architectures }: Record<string, unknown>): string[] {
  const isWhole = text_config && String(architectures).endsWith('ForConditionalGeneration')
  return [name, ...(isWhole && name.startsWith('model.layers.') ? [name.replace('.', `.${TEXT_PART}`)] : [])]
}

export function readAdapter(folder: string, network: Adaptable): Adapter {
  const { name: base, architecture } = network
  const { r: rank, lora_alpha: alpha, use_rslora: stabilised } = readConfig(folder)
  const weights: Weights = {}
  for (const [stored, array] of Object.entries(readSafetensors(join(folder, WEIGHTS)))) {
    const [, whole = '', side] = /^base_model\.model\.(.+)\.lora_([AB])\.weight$/.exec(stored) ?? []
    const layer = architecture.linears.includes(whole) ? whole : whole.replace(TEXT_PART, '')
    if (!architecture.linears.includes(layer))
      throw new UserError(`The adapter ${folder} has the tensor ${stored}, which Reins cannot apply. ${MERGE_IT}`)
    const [outputs, inputs] = sizesOf(network, layer)
    if (String(array.shape) !== String(side === 'A' ? [rank, inputs] : [outputs, rank]))
      throw new UserError(`${stored} in ${folder} does not fit ${base} at rank ${rank}. Check ${CONFIG}.`)
    weights[`${layer}.lora_${side}.weight`] = array
  }
  const half = architecture.linears.find(
    (layer) => !weights[`${layer}.lora_A.weight`] !== !weights[`${layer}.lora_B.weight`],
  )
  if (half || Object.keys(weights).length === 0)
    throw new UserError(`The adapter ${folder} lacks tensors for ${half ?? 'every layer'}. Get it again.`)
  // rsLoRA scales by alpha / √rank.
  return { weights, lora: { rank, alpha: stabilised ? alpha * Math.sqrt(rank) : alpha } }
}

function readConfig(folder: string): z.infer<typeof Config> {
  const json = readJsonObject(join(folder, CONFIG))
  const { data, error } = Config.safeParse(json)
  if (data) return data
  const setting = String(error.issues[0].path[0])
  const remedy = setting === 'task_type' ? "Choose a language model's adapter." : MERGE_IT
  throw new UserError(
    `The adapter ${folder} has ${setting} ${JSON.stringify(json[setting])}, which Reins cannot apply. ${remedy}`,
  )
}

/** `weights` are LoRA matrices and, for a reward model, its `score` head. With no architecture, each layer is named in full. */
export function writeAdapter(
  folder: string,
  { base, revision, architecture }: Pick<ModelSource, 'base' | 'revision'> & { architecture?: Architecture },
  weights: Weights,
  { rank, alpha }: Lora,
): void {
  const adapted = Object.keys(weights).flatMap((name) => /^(.+)\.lora_A\.weight$/.exec(name)?.[1] ?? [])
  const lastPart = (layer: string) => layer.slice(layer.lastIndexOf('.') + 1)
  const kinds = [...new Set(adapted.map(lastPart))]
  const everywhere = architecture?.linears.filter((layer) => kinds.includes(lastPart(layer))).length === adapted.length
  const config = {
    peft_type: 'LORA',
    task_type: weights[SCORE_HEAD] ? 'SEQ_CLS' : 'CAUSAL_LM',
    base_model_name_or_path: base,
    revision: revision ?? null,
    r: rank,
    lora_alpha: alpha,
    target_modules: everywhere ? kinds : adapted,
    modules_to_save: weights[SCORE_HEAD] ? ['score'] : null,
    fan_in_fan_out: architecture?.transposed ?? false,
    inference_mode: true,
  }
  writeSafetensors(join(folder, WEIGHTS), prefixed(PREFIX, weights))
  writeFileSync(join(folder, CONFIG), `${JSON.stringify(config, null, 2)}\n`)
}
